"""Fixtures that run deploy/ on a cluster with a real kubelet, which `provider` starts."""

import json
import os
import secrets

import pytest

from devcluster import ROOT, kind, node
from devcluster.git_server import GitServer
from devcluster.operator_pods import ALLOW_TEST_SERVERS_PATCH, OperatorPods
from devcluster.tenant import Tenant

PROVIDERS = {"node": node, "kind": kind}


def pytest_addoption(parser):
    parser.addoption("--cluster", choices=PROVIDERS, default="node", help="the cluster provider")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.failed and (cluster := item.funcargs.get("cluster")):
        report.sections.append(("operator pods", OperatorPods(cluster).describe()))
    return report


def pytest_collection_modifyitems(items):
    # The first test's fixtures build images and start a cluster, whose duration depends on the network.
    for item in items:
        item.add_marker(pytest.mark.timeout(600, func_only=True))


@pytest.fixture(scope="session")
def provider(pytestconfig):
    return PROVIDERS[pytestconfig.getoption("cluster")]


@pytest.fixture(scope="session")
def cluster(provider, tmp_path_factory):
    with provider.run_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
def operator(cluster, tmp_path_factory):
    """The operator's pods. Applies deploy/ again, because an earlier test may have changed or removed it."""
    overlay = tmp_path_factory.mktemp("install")
    kustomization = {
        "resources": [os.path.relpath(ROOT / "deploy", overlay)],
        "patches": [ALLOW_TEST_SERVERS_PATCH],
    }
    (overlay / "kustomization.yaml").write_text(json.dumps(kustomization))
    assert "PodSecurity" not in cluster.run_kubectl("apply", "-k", overlay).stderr
    pods = OperatorPods(cluster)
    pods.wait_until_rolled_out()
    return pods


@pytest.fixture
def tenant(cluster, operator):
    tenant = Tenant(cluster, f"t-{secrets.token_hex(4)}")
    yield tenant
    cluster.delete("Namespace", tenant.name)


@pytest.fixture
def git_server(provider, cluster, tmp_path):
    with GitServer(tmp_path / "git", address=provider.get_host_address()) as server:
        yield server


@pytest.fixture
def repo(git_server):
    return git_server.create_repository()
