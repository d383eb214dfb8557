"""The builds that `make cluster` shows in the dashboard: healthy, failing, waiting, suspended and drifted."""

import os
import secrets
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from devcluster import manifests
from devcluster.cluster import ClusterClient, KubeObjects
from devcluster.dashboard_process import run_dashboard
from devcluster.git_server import GitServer
from devcluster.log_server import LogServer
from devcluster.polling import wait_until
from devcluster.tenant import Tenant

_IMAGE_PREFIX = "registry.example.com/acme"
# The namespace, name, image tag and dependencies of each application.
_APPLICATIONS = (
    ("platform", "postgres", "18.1", ()),
    ("platform", "kafka", "4.1.0", ()),
    ("platform", "gateway", "1.6.2", ()),
    ("payments", "checkout", "2.13.4", ("platform/postgres",)),
    ("payments", "ledger", "5.2.0", ("platform/postgres",)),
    ("payments", "invoices", "1.8.1", ("payments/ledger",)),
    ("storefront", "catalog", "3.4.0", ("platform/postgres", "platform/kafka")),
    ("storefront", "search", "0.19.2", ("platform/kafka",)),
    ("storefront", "web", "7.1.3", ("platform/gateway",)),
)
_STARTUP_LOG = """\
level=info msg="starting {name}"
level=info msg="connecting to postgres.platform:5432"
"""


@contextmanager
def serve_fleet(cluster: ClusterClient, git_server: GitServer, directory: Path) -> Iterator[None]:
    """Deploy the fleet, and run a dashboard with its files in `directory`. On a terminal, open it."""
    flags = [f"--kubeconfig={cluster.kubeconfig}", *(["--open"] if sys.stdout.isatty() else [])]
    with LogServer(cluster, "devcluster", directory / "node") as log_server:
        deploy_fleet(cluster, git_server, log_server)
        with run_dashboard(directory / "dashboard.log", os.environ, *flags) as dashboard:
            print(f"\nThe dashboard is at {dashboard.url}", flush=True)
            yield


def deploy_fleet(cluster: ClusterClient, git_server: GitServer, log_server: LogServer) -> None:
    """Deploy the fleet to `cluster` from a repository of `git_server`, with its logs in `log_server`."""
    repository = git_server.create_repository("fleet")
    tenants = {namespace: Tenant(cluster, namespace) for namespace in {row[0] for row in _APPLICATIONS}}
    passwords = {name: secrets.token_urlsafe(12) for _, name, _, _ in _APPLICATIONS}

    def make_files(name: str, tag: str, replicas: int = 2, **settings: str) -> Mapping[str, KubeObjects]:
        log_server.logs[name] = _STARTUP_LOG.format(name=name) + 'level=info msg="listening on :8080"\n'
        container = {
            "name": name,
            "envFrom": [{"configMapRef": {"name": name}}, {"secretRef": {"name": name}}],
        }
        deployment = manifests.make_deployment(
            name, f"{_IMAGE_PREFIX}/{name}:{tag}", container, replicas=replicas
        )
        objects = [
            log_server.assign_to_node(deployment),
            manifests.make_service(name),
            manifests.make_config_map(name, **{"LOG_LEVEL": "info"} | settings),
            manifests.make_secret(name, {"DATABASE_PASSWORD": passwords[name]}),
        ]
        return {f"{name}/{name}.yaml": objects}

    platform, source = tenants["platform"], {"ref": "main"}
    builds, children = {}, []
    for namespace, name, tag, dependencies in _APPLICATIONS:
        repository.commit(make_files(name, tag), f"Add {name} {tag}")
        depends_on = [dict(zip(("namespace", "name"), key.split("/"), strict=True)) for key in dependencies]
        manifest = tenants[namespace].make_build_manifest(
            repository, name, name, source=source, dependsOn=depends_on
        )
        if namespace == platform.name:
            children.append(manifest)
        else:
            tenants[namespace].apply(manifest)
        builds[name] = tenants[namespace].get_build(name)
    repository.commit({"platform/builds.yaml": children}, "Add the platform's builds")
    platform.deploy(repository, "platform", "platform", source=source).wait_until_ready()
    for build in builds.values():
        build.wait_until_ready()

    builds["checkout"].pin(
        repository.commit(make_files("checkout", "oom-2.14.0"), "Cache exchange rates in memory")
    )
    log_server.logs["checkout"] = log_server.previous_logs["checkout"] = (
        _STARTUP_LOG.format(name="checkout") + 'level=info msg="loading exchange rates" rows=48210933\n'
    )
    commit = repository.commit(make_files("search", "missing-0.20.0"), "Upgrade search to 0.20.0")
    builds["search"].update(source={"commit": commit}, timeout="2s")
    passwords["ledger"] = secrets.token_urlsafe(12)
    files = make_files("ledger", "5.3.0", replicas=3, SETTLEMENT_WINDOW="15m")
    commit = repository.commit(files, "Settle every 15 minutes, and rotate the password")
    builds["ledger"].update(source={"commit": commit}, approval="Manual").wait_for_reason("AwaitingApproval")
    builds["invoices"].pin(
        repository.commit(make_files("invoices", "1.9.0"), "Read settlements from the ledger")
    )
    builds["web"].suspend()
    builds["catalog"].update(drift="Report").wait_until_ready()
    tenants["storefront"].patch("ConfigMap", "catalog", {"data": {"LOG_LEVEL": "debug"}})

    builds["checkout"].wait_for_reason("Unhealthy")
    builds["search"].wait_for_reason("Unhealthy")
    builds["invoices"].wait_for_reason("DependencyNotReady")
    wait_until(lambda: builds["catalog"].status.get("drifted"), "the drift of catalog")
