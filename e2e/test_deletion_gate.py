"""Nothing that is protected or in use is deleted, and nothing else waits for an unhealthy object."""

from devcluster.build import BUILD_KIND
from devcluster.manifests import (
    add_annotations,
    add_directives,
    add_owner_reference,
    make_config_map,
    make_crd,
    make_deployment,
    make_job,
    make_namespace,
    make_object,
    make_pvc,
    make_role_binding,
    make_secret,
    make_service,
    merge_metadata,
)
from devcluster.polling import wait_until

KEPT = make_config_map("kept")


def make_consumer(config_map_name, image="app:1", name="web"):
    return make_deployment(name, image, {"envFrom": [{"configMapRef": {"name": config_map_name}}]})


def get_pending_deletions(build):
    return {entry["name"]: entry.get("reason") for entry in build.status.get("pendingDeletions", ())}


def test_prune_retains_what_would_cascade_to_a_protected_object(admin_tenant, repo):
    tenant, group, namespace = admin_tenant, f"{admin_tenant.name}.example.com", f"{admin_tenant.name}-new"
    tenant.apply(make_crd(group))
    widgets = [
        make_object(f"{group}/v1", "Widget", name) for name in ("of-secret", "of-rendered", "of-nothing")
    ]
    repo.commit({"all.yaml": [KEPT, make_config_map("hook"), make_namespace(namespace), *widgets]})
    build = tenant.deploy(repo, wait=False, prune="All").wait_until_ready()
    secret = add_directives(make_secret("certificate", {"key": "value"}), prune="disabled")
    tenant.create(add_owner_reference(secret, tenant.get(f"Widget.{group}", "of-secret")))
    tenant.create(merge_metadata(add_directives(make_pvc("data"), prune="disabled"), namespace=namespace))
    owned = add_owner_reference(KEPT, tenant.get(f"Widget.{group}", "of-rendered"))
    tenant.patch("ConfigMap", "kept", {"metadata": owned["metadata"]}, manager="widget-controller")

    build.push(
        {"all.yaml": [KEPT, add_annotations(make_config_map("hook"), {"argocd.argoproj.io/hook": "Skip"})]}
    )

    tenant.wait_until_deleted(f"Widget.{group}", "of-nothing")
    expected = {"Widget/of-secret", "Widget/of-rendered", f"Namespace/{namespace}", "ConfigMap/hook"}
    assert build.wait_until_ready().get_status_entries("retained") == expected
    assert tenant.is_intact("Namespace", namespace) and tenant.is_intact("ConfigMap", "hook")


def test_unhealthy_build_deletes_all_but_what_its_old_pods_may_need(tenant, repo, kubelet):
    stale = [make_config_map("old"), make_config_map("unused"), make_service("database")]
    bindings = [
        make_role_binding(name, "view", name, tenant.name, role_kind="ClusterRole")
        for name in ("ci", "default")
    ]
    web = make_consumer("old")
    web["spec"]["template"]["spec"]["serviceAccountName"] = "default"
    repo.commit({"all.yaml": [web, *stale, *bindings]})
    build = tenant.deploy(repo).wait_until_ready()

    build.push({"all.yaml": [make_consumer("new", "app:slow"), make_config_map("new")]})

    tenant.wait_until_deleted("RoleBinding", "ci")
    wait_until(lambda: get_pending_deletions(build).keys() == {"old", "database", "default"})
    assert get_pending_deletions(build)["old"] == "a Pod still references it"
    kubelet.release("app:slow")
    wait_until(lambda: not get_pending_deletions(build.wait_until_ready()))
    assert tenant.list_names("ConfigMap") == {"new"}


def test_config_map_of_a_paused_workload_outlives_its_commit_and_its_build(tenant, repo):
    repo.commit({"all.yaml": [make_consumer("old"), make_config_map("old")]})
    build = tenant.deploy(repo, wait=False).wait_until_ready()
    tenant.run_kubectl("annotate", "deployment", "web", "kustodian.dev/apply=paused")

    build.push({"all.yaml": [make_consumer("new"), make_config_map("new")]})

    expected = {"old": f"Deployment {tenant.name}/web still references it"}
    wait_until(lambda: get_pending_deletions(build) == expected)
    build.delete()
    assert tenant.list_names("ConfigMap") == {"old"}


def test_rollback_keeps_an_adopted_object(tenant, repo, kubelet):
    tenant.apply(make_config_map("adopted"))
    repo.commit({"kept.yaml": KEPT})
    build = tenant.deploy(repo, rollback=True).wait_until_ready()

    build.push(
        {"new.yaml": [*map(make_config_map, ("adopted", "created")), make_job("check", "task:broken")]}
    )

    build.wait_for_reason("RolledBack")
    tenant.wait_until_deleted("ConfigMap", "created")
    assert build.get_status_entries("retained") == {"ConfigMap/adopted"}
    assert tenant.is_intact("ConfigMap", "adopted")


def test_revert_after_a_failed_job_is_ready_and_runs_no_job(tenant, repo, kubelet):
    def make_release(image):
        return {"all.yaml": [KEPT, add_directives(make_job("migrate", image), recreate="enabled", wave="-1")]}

    healthy_commit = repo.commit(make_release("task:1"))
    build = tenant.deploy(repo).wait_until_ready()
    build.push(make_release("task:broken")).wait_for_reason("Unhealthy", "migrate")

    build.pin(healthy_commit).wait_until_ready()

    assert build.get_status_entries("skipped") == {"Job/migrate"}
    assert kubelet.count_started_pods("task:1") == 1


def test_build_deleted_with_cascade_orphan_keeps_its_objects(tenant, repo):
    repo.commit({"kept.yaml": KEPT})
    build = tenant.deploy(repo).wait_until_ready()

    tenant.run_kubectl("delete", BUILD_KIND, build.name, "--cascade=orphan", "--wait=false")

    wait_until(lambda: not build.list_inventories())
    assert tenant.is_intact("ConfigMap", "kept")


def test_upgrade_and_lost_inventory_change_nothing_without_approval(tenant, repo, kubelet, operator):
    repo.commit({"upgraded/a.yaml": make_config_map("a"), "lost/job.yaml": make_job("seed")})
    upgraded, lost = (tenant.deploy(repo, name, name).wait_until_ready() for name in ("upgraded", "lost"))
    operator.stop()
    # This is the state that a version which rendered another value has left.
    tenant.patch("ConfigMap", "a", {"data": {"key": "old render"}})
    (shard,) = upgraded.list_inventories()
    record = {"operatorVersion": "0.0.1", "begun": {"objects": "old"}}
    entries = [entry | {"digest": "old"} for entry in shard["objects"]]
    tenant.patch("KustomizeInventory", shard["metadata"]["name"], {"record": record, "objects": entries})
    tenant.delete("KustomizeInventory", "lost.0")
    tenant.delete("Job", "seed")
    tenant.wait_until_deleted("Job", "seed")

    operator.start()

    upgraded.wait_for_reason("AwaitingApproval", "the operator was upgraded")
    lost.wait_for_reason("AwaitingApproval", "seed may have run already")
    assert (tenant.get_config_map_data("a"), tenant.list_names("Job")) == ({"key": "old render"}, set())
    for build in (upgraded, lost):
        build.approve().wait_until_ready()
    assert (tenant.get_config_map_data("a"), tenant.list_names("Job")) == ({"key": "value"}, {"seed"})


def test_revert_deletes_the_quota_that_rejects_its_writes(admin_tenant, repo):
    quota = make_object("v1", "ResourceQuota", "limits", spec={"hard": {"services": "0"}})
    repo.commit({"all.yaml": [KEPT, quota]})
    build = admin_tenant.deploy(repo).wait_until_ready()
    wait_until(lambda: admin_tenant.get("ResourceQuota", "limits")["status"].get("used"))

    build.push({"all.yaml": [KEPT, make_service("web")]}).wait_until_ready()

    assert (admin_tenant.list_names("ResourceQuota"), admin_tenant.list_names("Service")) == (set(), {"web"})
