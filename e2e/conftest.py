"""Fixtures for the end-to-end tests.

All tests share one control plane, on which each test process runs its own operator as a shard. A test may
therefore restart its operator, but must use only its own namespaces and name cluster-scoped objects after
`tenant.name`. A test marked `own_cluster` gets a new control plane and an unsharded operator instead.

With DEVCLUSTER=.demo, tests use the control plane that `make cluster` runs.
"""

import os
import re
import secrets
import tempfile
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

import pytest

from devcluster import ROOT
from devcluster.cluster import ClusterClient
from devcluster.control_plane import ControlPlane
from devcluster.encryption import AgeKey
from devcluster.kubelet import Kubelet
from devcluster.operator_process import KUSTODIAN_EXECUTABLE, SHARD_LABEL, OperatorProcess
from devcluster.tenant import Tenant

LOG_OFFSETS = pytest.StashKey[dict[OperatorProcess, int]]()


def pytest_configure(config):
    config.addinivalue_line("markers", "own_cluster: has cluster-wide effects, so gets a dedicated cluster")


def ensure_shared_control_plane(config):
    """Start the shared control plane unless it is running, and return its directory."""
    if "DEVCLUSTER" not in os.environ:
        stack = ExitStack()
        config.add_cleanup(stack.close)
        directory = stack.enter_context(tempfile.TemporaryDirectory(prefix="devcluster-"))
        stack.enter_context(ControlPlane(Path(directory))).install()
        os.environ["DEVCLUSTER"] = directory
    return Path(os.environ["DEVCLUSTER"]).resolve()


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes(config):
    ensure_shared_control_plane(config)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.failed and call.when == "call":
        for operator, offset in item.stash.get(LOG_OFFSETS, {}).items():
            lines = operator.read_log()[offset:].splitlines()
            report.sections.append((f"log of {operator.directory.name}", "\n".join(lines[-40:])))
    return report


@contextmanager
def check_operator_log(request, operator):
    """Attach the log of `operator` to a failure report, and fail the test if it logs a traceback."""
    offset = request.node.stash.setdefault(LOG_OFFSETS, {})[operator] = len(operator.read_log())
    yield operator
    traceback = re.search(r'(?:Traceback|"traceback").*', operator.read_log()[offset:], re.DOTALL)
    assert not traceback, traceback[0][:6000]


@pytest.fixture
def is_isolated(request):
    return request.node.get_closest_marker("own_cluster") is not None


@pytest.fixture(scope="session")
def shared_cluster(pytestconfig):
    return ClusterClient(ensure_shared_control_plane(pytestconfig) / "kubeconfig")


@pytest.fixture(scope="session")
def shard():
    return secrets.token_hex(4)


@pytest.fixture(scope="session")
def shard_operator(shared_cluster, shard, tmp_path_factory):
    operator = OperatorProcess(shared_cluster, tmp_path_factory.mktemp("operator"))
    yield operator
    operator.kill()


@pytest.fixture
def control_plane(is_isolated, tmp_path):
    """The dedicated control plane of a test marked `own_cluster`."""
    assert is_isolated, "only a test marked own_cluster may use the control plane"
    with ControlPlane(tmp_path / "control-plane") as control_plane:
        control_plane.install()
        yield control_plane


@pytest.fixture
def cluster(request, is_isolated):
    """An administrator's client."""
    if is_isolated:
        return request.getfixturevalue("control_plane").cluster
    return request.getfixturevalue("shared_cluster")


@pytest.fixture
def operator(request, is_isolated, cluster, shard, tmp_path):
    """The running operator. A test may stop it, or restart it with other `flags` or `env`."""
    if is_isolated:
        with (
            OperatorProcess(cluster, tmp_path / "operator") as operator,
            check_operator_log(request, operator),
        ):
            yield operator
        return
    operator = request.getfixturevalue("shard_operator")
    default_config = [KUSTODIAN_EXECUTABLE], [f"--shard-selector={SHARD_LABEL}={shard}"], {}
    if not operator.is_running or (operator.command, operator.flags, operator.env) != default_config:
        operator.crash()
        operator.command, operator.flags, operator.env = default_config
        operator.start()
    with check_operator_log(request, operator):
        yield operator


@pytest.fixture
def new_operator(request, cluster, tmp_path):
    """Return a factory that starts an additional operator for the builds labelled with `shard`."""
    indexes = count()

    def start_operator(shard, *flags, **options):
        directory = tmp_path / f"operator-{next(indexes)}"
        operator = OperatorProcess(
            cluster, directory, f"--shard-selector={SHARD_LABEL}={shard}", *flags, **options
        )
        stack.enter_context(operator)
        return stack.enter_context(check_operator_log(request, operator))

    with ExitStack() as stack:
        yield start_operator


@pytest.fixture
def unserved_tenant(cluster):
    """A tenant whose builds are in a shard named after it, which no operator serves yet."""
    name = f"t-{secrets.token_hex(4)}"
    tenant = Tenant(cluster, name, {SHARD_LABEL: name})
    yield tenant
    tenant.force_delete_builds()


@pytest.fixture
def new_tenant(is_isolated, cluster, operator, shard):
    """Return a factory that creates a tenant whose builds `operator` reconciles."""
    tenants = []

    def create_tenant(name=None):
        tenants.append(Tenant(cluster, name or f"t-{secrets.token_hex(4)}", {SHARD_LABEL: shard}))
        return tenants[-1]

    yield create_tenant
    if not is_isolated:
        for tenant in tenants:
            tenant.force_delete_builds()


@pytest.fixture
def tenant(new_tenant):
    return new_tenant()


@pytest.fixture
def admin_tenant(tenant):
    """`tenant`, with its deployer bound to cluster-admin."""
    tenant.grant_cluster_admin()
    return tenant


@pytest.fixture
def kubelet(tenant):
    with Kubelet(tenant, tenant.name) as kubelet:
        yield kubelet


@pytest.fixture
def age_key(operator, tenant):
    """An age key that is mounted in the operator for the namespace of `tenant`."""
    key = AgeKey()
    (operator.keys_dir / f"{tenant.name}.agekey").write_text(key.identity)
    return key


@pytest.fixture
def corpus():
    """The directory of the conformance corpus's real repositories."""
    repositories = ROOT.parent / "shared/conformance/repos"
    if not repositories.is_dir():
        pytest.skip("the conformance corpus is not beside this checkout")
    return repositories
