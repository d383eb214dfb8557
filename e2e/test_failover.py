"""Only the holder of the Lease writes. benchmarks/ measures the failover time."""

import json
import signal
import time

from devcluster.api_proxy import ApiProxy
from devcluster.manifests import make_config_map
from devcluster.operator_process import NAMESPACE, SERVICE_ACCOUNT
from devcluster.polling import assert_remains_true, wait_until

SHORT_LEASE_FLAG = "--lease-duration=3"


def is_leader(operator):
    return operator.get_metric_value("kustodian_leader") == 1


def deploy_ready_build(tenant, repo):
    repo.commit({"a.yaml": make_config_map("a", version="1")})
    return tenant.deploy(repo).wait_until_ready()


def test_standby_writes_nothing_until_the_leader_releases_the_lease(unserved_tenant, repo, new_operator):
    # This Lease outlasts the test, so the standby can acquire it only after a release.
    leader = new_operator(unserved_tenant.name, "--lease-duration=3600")
    wait_until(lambda: is_leader(leader))
    standby = new_operator(unserved_tenant.name, "--lease-duration=3600")
    audit = standby.start_audit()
    build = deploy_ready_build(unserved_tenant, repo)
    wait_until(
        lambda: standby.get_metric_value("kustodian_api_requests_total", method="WATCH"),
        "the standby to watch the Lease",
    )
    assert not is_leader(standby)
    assert not audit.get_writes()

    assert leader.stop() == 0
    build.push({"b.yaml": make_config_map("b")}).wait_until_ready()
    assert [request.name for request in audit.get_managed_writes()] == ["b"]


def test_standby_takes_over_from_a_killed_leader(unserved_tenant, repo, new_operator):
    leader = new_operator(unserved_tenant.name, SHORT_LEASE_FLAG)
    build = deploy_ready_build(unserved_tenant, repo)
    new_operator(unserved_tenant.name, SHORT_LEASE_FLAG)

    leader.kill()
    build.push({"a.yaml": make_config_map("a", version="2")}).wait_until_ready()
    assert unserved_tenant.get("ConfigMap", "a")["data"] == {"version": "2"}


def test_paused_leader_abandons_its_reconcile_after_losing_the_lease(
    unserved_tenant, repo, git_server, new_operator
):
    leader = new_operator(unserved_tenant.name, SHORT_LEASE_FLAG)
    build = deploy_ready_build(unserved_tenant, repo)
    git_server.block_requests()
    git_server.requests.clear()
    build.push({"a.yaml": make_config_map("a", version="stale")})
    wait_until(lambda: git_server.requests, "the leader to start fetching")
    leader.process.send_signal(signal.SIGSTOP)
    git_server.recover()

    standby = new_operator(unserved_tenant.name, SHORT_LEASE_FLAG)
    build.push({"a.yaml": make_config_map("a", version="3")}).wait_until_ready()
    audit = leader.start_audit()
    leader.process.send_signal(signal.SIGCONT)
    wait_until(lambda: "No longer leading" in leader.read_log())
    assert not audit.get_writes()
    assert unserved_tenant.get("ConfigMap", "a")["data"] == {"version": "3"}

    standby.stop()
    build.push({"a.yaml": make_config_map("a", version="4")}).wait_until_ready()


def test_leader_stops_writing_while_lease_renewal_fails(unserved_tenant, repo, new_operator):
    with ApiProxy(unserved_tenant) as proxy:
        leader = new_operator(unserved_tenant.name, SHORT_LEASE_FLAG, server=proxy.url)
        build = deploy_ready_build(unserved_tenant, repo)

        proxy.reject_request = lambda method, path: 503 if "/leases" in path else None
        failure_time, audit = time.time(), leader.start_audit()
        wait_until(lambda: not is_leader(leader))
        build.push({"a.yaml": make_config_map("a", version="2")})
        wait_until(lambda: "Writes are paused" in leader.read_log())
        assert not [
            request
            for request in audit.get_writes()
            if request.time > failure_time + 3 or request.impersonated_user
        ]

        proxy.reject_request = lambda method, path: None
        build.wait_until_ready()


def test_failed_watch_fails_healthz_until_it_recovers(unserved_tenant, new_operator):
    with ApiProxy(unserved_tenant) as proxy:
        operator = new_operator(unserved_tenant.name, "--lease-duration=2", server=proxy.url)
        wait_until(lambda: is_leader(operator))
        assert_remains_true(lambda: operator.http_get("/healthz").status == 200, duration_seconds=0.5)

        proxy.reject_request = lambda method, path: (
            500 if "/kustomizebuilds?" in path and "watch" in path else None
        )
        wait_until(lambda: b"dead watch: kustomizebuilds" in operator.http_get("/healthz").data)
        proxy.reject_request = lambda method, path: None
        wait_until(lambda: is_leader(operator) and operator.http_get("/healthz").status == 200)


def test_operator_reloads_a_rotated_token(unserved_tenant, repo, new_operator, tmp_path):
    bound_secret = unserved_tenant.apply(
        {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": unserved_tenant.name, "namespace": NAMESPACE},
        }
    )
    bound_object_ref = {
        "apiVersion": "v1",
        "kind": "Secret",
        "name": unserved_tenant.name,
        "uid": bound_secret["metadata"]["uid"],
    }
    path = f"{unserved_tenant.build_path('ServiceAccount', SERVICE_ACCOUNT, NAMESPACE)}/token"
    token_file = tmp_path / "token"
    token_file.write_text(
        unserved_tenant.request("POST", path, {"spec": {"boundObjectRef": bound_object_ref}})["status"][
            "token"
        ]
    )
    operator = new_operator(unserved_tenant.name, SHORT_LEASE_FLAG)
    operator.stop()
    kubeconfig = json.loads(operator.kubeconfig.read_text())
    new_token = kubeconfig["users"][0]["user"]["token"]
    kubeconfig["users"][0]["user"] = {"tokenFile": str(token_file)}
    operator.kubeconfig.write_text(json.dumps(kubeconfig))
    operator.start()
    build = deploy_ready_build(unserved_tenant, repo)

    audit = operator.start_audit()
    token_file.write_text(new_token)
    unserved_tenant.delete("Secret", unserved_tenant.name, NAMESPACE)  # Revokes the first token.
    wait_until(audit.get_requests, "a request with the new token")
    build.push({"b.yaml": make_config_map("b")}).wait_until_ready()
