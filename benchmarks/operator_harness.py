"""The harness of the operator benchmarks: a control plane, a git server, and resource measurements."""

import asyncio
import os
import re
import secrets
import tempfile
import time
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from benchmarks import inputs
from devcluster.cluster import ClusterClient, KubeObject
from devcluster.control_plane import ControlPlane
from devcluster.git_server import GitServer
from devcluster.operator_process import SHARD_LABEL, OperatorProcess
from devcluster.polling import wait_until
from devcluster.repository import Repository
from devcluster.tenant import Tenant
from kustodian.kube.api_resource import BUILDS
from kustodian.kube.client import Client
from kustodian.kube.cluster import connect_cluster
from kustodian.kube.informer import watch_objects

# No controller that reacts to Deployments: its load is equal for every compared tool, and only adds noise.
CONTROLLERS = "clusterrole-aggregation"


def change_one_line(repository: Repository) -> None:
    """Commit a new image for the first application."""
    file = "apps/app-0/app.yaml"
    content = (repository.path / file).read_text()
    repository.commit({file: re.sub("server:.*", f"server:{secrets.token_hex(4)}", content)})


@dataclass
class Harness:
    """Creates the repositories, tenants and operators of a benchmark."""

    cluster: ClusterClient
    client: Client
    git_server: GitServer
    directory: Path

    def create_repository(self, app_count: int) -> Repository:
        """Commit `app_count` apps in `apps/app-N`, and an `overlay` that renames and labels them all."""
        repository = self.git_server.create_repository(secrets.token_hex(4))
        overlay = inputs.write_apps(repository.path, app_count) / "kustomization.yaml"
        overlay.write_text(re.sub("namespace: .*\n", "", overlay.read_text()))
        repository.commit()
        return repository

    def create_tenant(self, operator: OperatorProcess | None = None) -> Tenant:
        """Create a tenant in the shard of `operator`, or in a shard that no operator serves."""
        shard = operator.flags[0].rpartition("=")[2] if operator else ""
        return Tenant(self.cluster, f"t-{secrets.token_hex(4)}", {SHARD_LABEL: shard})

    def create_operator(self, *flags: str, standby_for: OperatorProcess | None = None) -> OperatorProcess:
        """Return an operator with an empty cache, in a new shard or in the shard of `standby_for`."""
        name = secrets.token_hex(4)
        selector = standby_for.flags[0] if standby_for else f"--shard-selector={SHARD_LABEL}={name}"
        return OperatorProcess(self.cluster, self.directory / name, selector, *flags)

    async def deploy(self, builds: Sequence[KubeObject]) -> float:
        """Apply `builds`, and return the seconds until all are Ready at their commits."""
        pending_commits = {_get_build_key(build): build["spec"]["source"]["commit"] for build in builds}
        namespaces = {namespace for namespace, _ in pending_commits}
        events = watch_objects(self.client, BUILDS, namespaces.pop() if len(namespaces) == 1 else None)
        started_at = time.perf_counter()
        async with asyncio.timeout(900), asyncio.TaskGroup() as tasks, aclosing(events):
            for build in builds:
                tasks.create_task(self.client.apply(BUILDS, build, manager="benchmark"))
            async for event in events:
                key = _get_build_key(event.object)
                if key in pending_commits and _is_ready(event.object, pending_commits[key]):
                    del pending_commits[key]
                    if not pending_commits:
                        break
        return time.perf_counter() - started_at


def make_overlay_builds(tenant: Tenant, repository: Repository) -> list[KubeObject]:
    """Return a list of the one build that deploys all apps of `repository`."""
    return [tenant.make_build_manifest(repository, path="overlay", wait=False)]


def _get_build_key(build: KubeObject) -> tuple[str, str]:
    return build["metadata"]["namespace"], build["metadata"]["name"]


def _is_ready(build: KubeObject, commit: str) -> bool:
    status = build["status"]
    ready = next(
        (condition for condition in status.get("conditions", []) if condition["type"] == "Ready"), None
    )
    if ready and ready["reason"] not in ("Succeeded", "Progressing"):
        raise RuntimeError(f"{build['metadata']['name']}: {ready['message']}")
    return bool(ready and ready["status"] == "True" and status.get("appliedCommit") == commit)


@asynccontextmanager
async def open_harness() -> AsyncIterator[Harness]:
    """Start a control plane and a git server in a temporary directory."""
    with (
        tempfile.TemporaryDirectory(prefix="benchmark-") as directory,
        ControlPlane(Path(directory, "cluster"), controllers=CONTROLLERS) as control_plane,
        GitServer(Path(directory, "git")) as git_server,
    ):
        control_plane.install()
        async with connect_cluster(kubeconfig=str(control_plane.kubeconfig)) as client:
            yield Harness(control_plane.cluster, client, git_server, Path(directory))


def wait_until_drained(operator: OperatorProcess) -> None:
    """Wait until `operator` is the leader, is idle, and has no waiting or running reconcile."""
    wait_until(lambda: operator.get_metric_value("kustodian_leader"), "the operator to become leader")
    operator.wait_until_idle(idle_seconds=0.5)
    queue_metrics = ("kustodian_queue_depth", "kustodian_active_reconciles")
    wait_until(lambda: not any(map(operator.get_metric_value, queue_metrics)), "the work queue to drain")


def get_memory_mebibytes(operator: OperatorProcess, field: str = "VmHWM") -> float:
    """Return the memory of the process tree of `operator`: peak, or current if `field` is VmRSS."""
    return (
        sum(_read_memory_kibibytes(pid, field) for pid in _iterate_process_tree(operator.process.pid)) / 1024
    )


def get_cpu_seconds(operator: OperatorProcess) -> float:
    """Return the CPU time of the process tree of `operator`, which excludes the API server's."""
    stats = (Path(f"/proc/{pid}/stat").read_text() for pid in _iterate_process_tree(operator.process.pid))
    ticks = sum(int(field) for stat in stats for field in stat.rpartition(")")[2].split()[11:15])
    return ticks / os.sysconf("SC_CLK_TCK")


def _iterate_process_tree(pid: int) -> Iterable[int]:
    yield pid
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            for child in children.read_text().split():
                yield from _iterate_process_tree(int(child))


def _read_memory_kibibytes(pid: int, field: str) -> int:
    with suppress(OSError, IndexError):  # The process has exited.
        return int(Path(f"/proc/{pid}/status").read_text().partition(f"{field}:")[2].split()[0])
    return 0
