"""The operator tolerates an overloaded or restarting API server."""

import random
import time

import pytest

from devcluster.api_proxy import ApiProxy
from devcluster.manifests import make_config_map, make_object, make_pod_spec
from devcluster.polling import wait_until


@pytest.fixture
def proxy(unserved_tenant, new_operator):
    """A proxy between the API server and the operator of `unserved_tenant`."""
    with ApiProxy(unserved_tenant) as proxy:
        operator = new_operator(unserved_tenant.name, server=proxy.url)
        yield proxy
        assert operator.is_running
        assert "Traceback" not in operator.read_log(), operator.read_log()[-6000:]


def make_config_map_files(indexes, version):
    return {"all.yaml": [make_config_map(f"c-{index}", version=version) for index in indexes]}


def get_versions(tenant):
    versions = {item["metadata"]["name"]: item["data"].get("version") for item in tenant.list("ConfigMap")}
    return {int(name[2:]): version for name, version in versions.items() if version}


@pytest.mark.parametrize(
    ("hook_name", "status_codes"),
    [("reject_request", [429, 500, 502, 503, 504]), ("drop_response", [502, 504])],
)
def test_build_lifecycle_completes_while_a_quarter_of_requests_fail(
    unserved_tenant, repo, proxy, hook_name, status_codes
):
    rng = random.Random(7)
    setattr(proxy, hook_name, lambda method, path: rng.choice(status_codes) if rng.random() < 0.25 else None)

    repo.commit(make_config_map_files(range(20), "1"))
    build = unserved_tenant.deploy(repo).wait_until_ready()
    build.push(make_config_map_files(range(5, 25), "2")).wait_until_ready()
    wait_until(lambda: get_versions(unserved_tenant) == dict.fromkeys(range(5, 25), "2"))
    build.delete()

    assert not get_versions(unserved_tenant)
    wait_until(lambda: not build.list_inventories())
    assert proxy.fault_count > 10


def test_changes_during_expired_watches_are_reconciled(unserved_tenant, repo, proxy):
    repo.commit({"kept/a.yaml": make_config_map("a", version="1"), "deleted/b.yaml": make_config_map("b")})
    kept_build = unserved_tenant.deploy(repo, "kept", "kept").wait_until_ready()
    deleted_build = unserved_tenant.deploy(repo, "deleted", "deleted").wait_until_ready()

    proxy.disconnect()
    unserved_tenant.delete("ConfigMap", "a")
    unserved_tenant.patch("KustomizeBuild", deleted_build.name, {"metadata": {"finalizers": None}})
    deleted_build.delete()
    repo.commit({"new/c.yaml": make_config_map("c")})
    new_build = unserved_tenant.deploy(repo, "new", "new")
    proxy.expire_watches()
    proxy.reconnect()

    new_build.wait_until_ready()
    unserved_tenant.wait_until_exists("ConfigMap", "a")
    unserved_tenant.delete("ConfigMap", "b")
    kept_build.reconcile().wait_until_ready()
    assert unserved_tenant.list_names("ConfigMap") == {"a", "c"}


@pytest.mark.own_cluster
def test_api_server_restart_rewrites_nothing_and_watches_resume(tenant, repo, operator, control_plane):
    repo.commit({"a.yaml": make_config_map("a")})
    build = tenant.deploy(repo).wait_until_ready()
    audit = operator.start_audit()

    control_plane.restart_api_server()
    build.push({"b.yaml": make_config_map("b")}).wait_until_ready()
    assert [request.name for request in audit.get_managed_writes()] == ["b"]
    tenant.delete("ConfigMap", "a")
    tenant.wait_until_exists("ConfigMap", "a")
    assert operator.http_get("/healthz").status == 200
    assert "Traceback" not in operator.read_log()


def test_throttled_watch_resumes_after_retry_after_without_a_list(unserved_tenant, proxy, repo):
    watch_times, list_times = [], []

    def throttle_two_watches(method, path):
        if path.startswith("/api/v1/podtemplates?"):
            (watch_times if "watch=true" in path else list_times).append(time.monotonic())
            return 429 if "watch=true" in path and len(watch_times) <= 2 else None
        return None

    unserved_tenant.grant_cluster_admin()
    proxy.reject_request = throttle_two_watches
    repo.commit({"a.yaml": make_object("v1", "PodTemplate", "a", template={"spec": make_pod_spec()})})
    unserved_tenant.deploy(repo).wait_until_ready()
    unserved_tenant.delete("PodTemplate", "a")

    wait_until(lambda: len(watch_times) == 3)
    unserved_tenant.wait_until_exists("PodTemplate", "a")
    assert watch_times[2] - watch_times[0] >= 2 and len(list_times) == 1
