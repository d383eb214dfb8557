"""With `rollback: true`, the last healthy revision replaces a failed commit until the spec changes."""

from devcluster.manifests import make_config_map, make_deployment, make_job
from devcluster.polling import assert_remains_true, wait_until


def test_failed_commit_is_rolled_back_until_the_spec_changes(tenant, repo, kubelet, operator):
    healthy_commit = repo.commit({"web.yaml": make_deployment("web"), "old.yaml": make_config_map("old")})
    build = tenant.deploy(repo, rollback=True).wait_until_ready()
    uid = tenant.get_uid("ConfigMap", "old")

    failing_manifests = [make_config_map("new"), make_job("check", "task:broken")]
    message = build.push(
        {"web.yaml": make_deployment("web", "app:2"), "old.yaml": None, "new.yaml": failing_manifests}
    ).wait_for_reason("RolledBack")

    assert "check" in message
    wait_until(lambda: build.get_inventory_entries() == {"Deployment/web", "ConfigMap/old"})
    assert (tenant.get_deployment_image("web"), tenant.get_uid("ConfigMap", "old")) == ("app:1", uid)
    status = build.status
    assert (status["attemptedCommit"], status["appliedCommit"]) == (repo.head, healthy_commit)
    assert status["healthyCommit"] == healthy_commit
    assert build.get_condition("Ready")["status"] == "False"

    operator.restart()
    tenant.patch("ConfigMap", "old", {"data": {"key": "tampered"}})
    wait_until(lambda: tenant.get_config_map_data("old") == {"key": "value"})
    assert_remains_true(
        lambda: build.reason == "RolledBack" and tenant.get_deployment_image("web") == "app:1"
    )

    build.push({"new.yaml": None}).wait_until_ready()
    assert tenant.get_deployment_image("web") == "app:2"


def test_rollback_survives_a_crash_and_restores_the_overlay(tenant, repo, kubelet, operator):
    def make_overlay(tag):
        return {"images": [{"name": "app", "newTag": tag}]}

    repo.commit({"web.yaml": make_deployment("web")})
    build = tenant.deploy(repo, overlay=make_overlay("2"), rollback=True).wait_until_ready()
    build.update(overlay=make_overlay("slow")).wait_for_reason("Progressing", "web")

    operator.crash()
    operator.clear_cache()
    build.update(timeout="3s")
    operator.start()

    build.wait_for_reason("RolledBack", "web")
    wait_until(lambda: tenant.get_deployment_image("web") == "app:2")


def test_failed_first_commit_is_not_rolled_back(tenant, repo, kubelet):
    repo.commit({"all.yaml": [make_config_map("a"), make_job("check", "task:broken")]})

    tenant.deploy(repo, rollback=True).wait_for_reason("Unhealthy", "check")

    assert tenant.list_names("ConfigMap") == {"a"}


def test_failed_commit_stays_applied_when_rollback_is_disabled(tenant, repo, kubelet):
    repo.commit({"a.yaml": make_config_map("a")})
    build = tenant.deploy(repo).wait_until_ready()

    build.push(
        {"a.yaml": [make_config_map("a", key="new"), make_job("check", "task:broken")]}
    ).wait_for_reason("Unhealthy")

    assert_remains_true(lambda: tenant.get_config_map_data("a") == {"key": "new"})
