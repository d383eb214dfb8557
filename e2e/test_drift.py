"""Drift is corrected, except in fields that another field manager legitimately owns."""

from devcluster.api_proxy import ApiProxy
from devcluster.manifests import (
    get_main_container,
    make_config_map,
    make_deployment,
    make_object,
    make_persistent_volume,
    make_pvc,
    make_role,
    make_service,
    merge_metadata,
)
from devcluster.polling import assert_remains_true, wait_until


def get_replica_count(tenant):
    return tenant.get("Deployment", "web")["spec"]["replicas"]


def make_autoscaler():
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    spec = {"scaleTargetRef": target, "maxReplicas": 9}
    return make_object("autoscaling/v2", "HorizontalPodAutoscaler", "web", spec=spec)


def scale_as_autoscaler(tenant, replica_count):
    scale = {"spec": {"replicas": replica_count}}
    tenant.patch("Deployment", "web", scale, manager="kube-controller-manager", subresource="scale")


def test_edited_removed_and_added_fields_and_deleted_objects_are_corrected_while_git_is_down(
    tenant, repo, git_server
):
    repo.commit({"all.yaml": [make_config_map("a", one="1", two="2"), make_deployment("web")]})
    build = tenant.deploy(repo, wait=False).wait_until_ready()
    git_server.fail_requests()
    request_count = len(git_server.requests)

    for change in ({"one": "edited"}, {"two": None}, {"three": "added"}):
        tenant.patch("ConfigMap", "a", {"data": change})
        wait_until(
            lambda: tenant.get_config_map_data("a") == {"one": "1", "two": "2"}, f"the correction of {change}"
        )
    tenant.delete("ConfigMap", "a")
    wait_until(lambda: tenant.get_config_map_data("a") == {"one": "1", "two": "2"})
    tenant.run_kubectl("set", "env", "deployment/web", "DEBUG=1")
    wait_until(lambda: "env" not in get_main_container(tenant.get("Deployment", "web")))
    tenant.run_kubectl("set", "image", "deployment/web", "main=app:hotfix")
    wait_until(lambda: tenant.get_deployment_image("web") == "app:1")

    assert len(git_server.requests) == request_count
    build.wait_until_ready()


def test_drift_is_corrected_while_a_newer_commit_cannot_be_fetched_or_built(tenant, repo, git_server):
    repo.commit({"a.yaml": make_config_map("a")})
    build = tenant.deploy(repo).wait_until_ready()

    def assert_drift_is_corrected():
        tenant.patch("ConfigMap", "a", {"data": {"key": "tampered"}})
        wait_until(lambda: tenant.get_config_map_data("a") == {"key": "value"})

    build.push({"a.yaml": "a: ["}).wait_for_reason("BuildFailed")
    assert_drift_is_corrected()

    git_server.fail_requests()
    build.push({"a.yaml": make_config_map("a", key="new")}).wait_for_reason("FetchFailed")
    assert_drift_is_corrected()


def test_drift_is_corrected_after_a_restart_while_git_is_down(tenant, repo, git_server, operator):
    repo.commit({"a.yaml": make_config_map("a")})
    tenant.deploy(repo).wait_until_ready()
    git_server.stop()
    operator.restart()

    tenant.delete("ConfigMap", "a")

    tenant.wait_until_exists("ConfigMap", "a")


def test_report_mode_lists_drift_and_writes_nothing(tenant, repo, operator):
    repo.commit({"all.yaml": [make_config_map(name) for name in ("edited", "deleted", "untouched")]})
    build = tenant.deploy(repo, drift="Report").wait_until_ready()
    audit = operator.start_audit(tenant.name)

    tenant.patch("ConfigMap", "edited", {"data": {"key": "tampered"}})
    tenant.delete("ConfigMap", "deleted")

    wait_until(lambda: build.get_status_entries("drifted") == {"ConfigMap/edited", "ConfigMap/deleted"})
    assert "data.key" in str(build.status["drifted"])
    assert not audit.get_managed_writes()

    build.update(drift="Correct").wait_until_ready()
    wait_until(
        lambda: (
            tenant.get_config_map_data("edited") == tenant.get_config_map_data("deleted") == {"key": "value"}
        )
    )
    wait_until(lambda: not build.get_status_entries("drifted"))


def test_preserved_fields_keep_their_live_values_across_corrections_and_commits(tenant, repo, operator):
    def make_revision(image):
        return {
            "all.yaml": [
                make_deployment("web", image, replicas=1),
                make_service("web"),
                make_config_map("a", tuned="0"),
            ]
        }

    repo.commit(make_revision("app:1"))
    ignore = [{"target": {"kind": "ConfigMap"}, "paths": ["/data/tuned"]}]
    build = tenant.deploy(repo, wait=False, ignore=ignore).wait_until_ready()
    cluster_ip = tenant.get("Service", "web")["spec"]["clusterIP"]
    audit = operator.start_audit(tenant.name)

    tenant.patch("ConfigMap", "a", {"data": {"tuned": "7"}})
    tenant.patch("Deployment", "web", {"metadata": {"labels": {"mesh": "on"}}}, manager="mesh-injector")
    tenant.run_kubectl("rollout", "restart", "deployment/web")
    tenant.create(make_autoscaler())
    scale_as_autoscaler(tenant, 3)

    def has_live_values():
        web = tenant.get("Deployment", "web")
        assert (web["metadata"]["labels"]["mesh"], web["spec"]["replicas"]) == ("on", 3)
        assert "kubectl.kubernetes.io/restartedAt" in web["spec"]["template"]["metadata"]["annotations"]
        assert tenant.get("Service", "web")["spec"]["clusterIP"] == cluster_ip
        return tenant.get_config_map_data("a") == {"tuned": "7"}

    build.reconcile().wait_until_ready()
    operator.wait_until_idle(tenant.name)
    assert has_live_values() and not audit.get_managed_writes() and not build.get_status_entries("drifted")
    tenant.run_kubectl("set", "image", "deployment/web", "main=app:hotfix")
    wait_until(lambda: tenant.get_deployment_image("web") == "app:1")
    assert has_live_values()
    build.push(make_revision("app:2")).wait_until_ready().reconcile().wait_until_ready()
    assert has_live_values() and tenant.get_deployment_image("web") == "app:2"


def test_transferring_replicas_to_an_autoscaler_never_scales_down(tenant, repo):
    repo.commit({"web.yaml": make_deployment("web", replicas=4)})
    build = tenant.deploy(repo, wait=False).wait_until_ready()

    build.push({"web.yaml": [make_deployment("web"), make_autoscaler()]}).wait_until_ready()

    assert get_replica_count(tenant) == 4


def test_autoscaler_write_between_dry_run_and_apply_is_preserved(unserved_tenant, new_operator, repo):
    def scale_before_apply(method, path):
        if method == "PATCH" and "/deployments/" in path and "dryRun" not in path:
            scale_as_autoscaler(unserved_tenant, 3)

    with ApiProxy(unserved_tenant) as proxy:
        new_operator(unserved_tenant.name, server=proxy.url)
        repo.commit({"web.yaml": make_deployment("web", replicas=1)})
        build = unserved_tenant.deploy(repo, wait=False).wait_until_ready()
        unserved_tenant.create(make_autoscaler())
        proxy.reject_request = scale_before_apply

        build.push({"web.yaml": make_deployment("web", "app:2", replicas=1)}).wait_until_ready()

    assert (unserved_tenant.get_deployment_image("web"), get_replica_count(unserved_tenant)) == ("app:2", 3)


def test_empty_fields_populated_by_controllers_are_not_drift(admin_tenant, repo, operator):
    name, api_version = admin_tenant.name, "rbac.authorization.k8s.io/v1"
    aggregation_rule = {"clusterRoleSelectors": [{"matchLabels": {"part-of": name}}]}
    aggregated_role = make_object(
        api_version, "ClusterRole", f"{name}-part", rules=make_role("", "pods")["rules"]
    )
    objects = [
        make_object(api_version, "ClusterRole", name, aggregationRule=aggregation_rule, rules=[]),
        merge_metadata(aggregated_role, labels={"part-of": name}),
        make_persistent_volume(name, storageClassName=name),
        make_pvc("data", storageClassName=name, volumeName=""),
    ]
    repo.commit({"all.yaml": objects})

    build = admin_tenant.deploy(repo).wait_until_ready()

    wait_until(lambda: admin_tenant.get("ClusterRole", name)["rules"])
    build.reconcile().wait_until_ready()
    assert not build.get_status_entries("drifted") and not build.list_events("DriftCorrected")


def test_replicas_follow_git_once_no_autoscaler_targets_the_object(tenant, repo, operator):
    repo.commit({"web.yaml": [make_deployment("web", replicas=2), make_autoscaler()]})
    build = tenant.deploy(repo, wait=False).wait_until_ready()
    build.push({"web.yaml": [make_deployment("web", replicas=4), make_autoscaler()]}).wait_until_ready()
    assert get_replica_count(tenant) == 2

    build.push({"web.yaml": make_deployment("web", replicas=4)}).wait_until_ready()
    assert get_replica_count(tenant) == 4

    tenant.wait_until_deleted("HorizontalPodAutoscaler", "web")
    tenant.create(make_autoscaler())
    scale_as_autoscaler(tenant, 7)
    build.reconcile().wait_until_ready()
    assert get_replica_count(tenant) == 7

    tenant.delete("HorizontalPodAutoscaler", "web")
    wait_until(lambda: get_replica_count(tenant) == 4)


def test_reordered_list_is_drift(tenant, repo):
    variables = [{"name": "HOST", "value": "db"}, {"name": "URL", "value": "$(HOST):5432"}]
    ports = [{"name": "http", "port": 80}, {"name": "https", "port": 443}]
    repo.commit(
        {"web.yaml": [make_deployment("web", container={"env": variables}), make_service("web", ports=ports)]}
    )
    tenant.deploy(repo, wait=False).wait_until_ready()

    for kind, path in ("Deployment", "/spec/template/spec/containers/0/env"), ("Service", "/spec/ports"):
        tenant.patch(kind, "web", [{"op": "move", "from": f"{path}/1", "path": f"{path}/0"}])

    wait_until(lambda: get_main_container(tenant.get("Deployment", "web"))["env"] == variables)
    wait_until(lambda: tenant.get("Service", "web")["spec"]["ports"][0]["name"] == "http")


def test_kubectl_scale_is_drift(tenant, repo):
    repo.commit({"web.yaml": make_deployment("web", replicas=2)})
    tenant.deploy(repo, wait=False).wait_until_ready()

    tenant.run_kubectl("scale", "deployment/web", "--replicas=5")

    wait_until(lambda: get_replica_count(tenant) == 2)


def test_repeated_drift_throttles_only_that_object_and_names_the_field_and_manager(tenant, repo):
    repo.commit({"all.yaml": [make_config_map("conflicting"), make_config_map("unrelated")]})
    build = tenant.deploy(repo).wait_until_ready()

    def overwrite_and_get_drift():
        tenant.patch("ConfigMap", "conflicting", {"data": {"key": "theirs"}}, manager="other-operator")
        assert_remains_true(
            lambda: tenant.get_config_map_data("conflicting") == {"key": "theirs"}, duration_seconds=2
        )
        return build.status.get("drifted")

    (drift_entry,) = wait_until(overwrite_and_get_drift, "the operator to back off")
    assert (drift_entry["name"], drift_entry["manager"]) == ("conflicting", "other-operator")
    assert "data.key" in drift_entry["fields"]

    tenant.patch("ConfigMap", "unrelated", {"data": {"key": "tampered"}})
    wait_until(lambda: tenant.get_config_map_data("unrelated") == {"key": "value"})
