"""Deleting a build, its Namespace or the CRDs always completes, and deletes only what the policy allows."""

import pytest

from devcluster import ROOT
from devcluster.manifests import (
    add_directives,
    make_config_map,
    make_deployment,
    make_job,
    make_pvc,
    make_service_account,
    merge_metadata,
)
from devcluster.polling import wait_until


def test_build_deletion_needs_no_approval_and_retains_protected_objects(tenant, repo, kubelet):
    config_maps = [make_config_map(f"item-{index}") for index in range(12)]
    protected = [make_pvc("data"), add_directives(make_config_map("protected"), prune="disabled")]
    repo.commit({"all.yaml": [*config_maps, *protected, make_deployment("web"), make_job("migrate")]})
    build = tenant.deploy(repo, approval="Manual", wait=False).approve().wait_until_ready()
    wait_until(lambda: len(tenant.list("Pod")) == 2)

    build.delete()

    assert tenant.list_names("ConfigMap") == {"protected"}
    assert tenant.is_intact("PersistentVolumeClaim", "data")
    wait_until(lambda: not tenant.list("Pod"), "the pods of the Job and the Deployment to be deleted")
    assert not build.list_inventories()


@pytest.mark.parametrize(
    "spec", [{"deletionPolicy": "Orphan"}, {"suspend": True}, {"prune": "None"}], ids=str
)
def test_orphaned_objects_remain_and_can_be_adopted_by_another_build(tenant, repo, spec):
    repo.commit({"a.yaml": make_config_map("a")})
    build = tenant.deploy(repo).wait_until_ready()
    uid = tenant.get_uid("ConfigMap", "a")

    build.update(**spec).delete()

    assert not build.list_inventories()
    tenant.deploy(repo, "new-owner").wait_until_ready()
    assert tenant.get_uid("ConfigMap", "a") == uid


def test_build_deletion_completes_while_git_is_down_and_the_commit_is_invalid(tenant, repo, git_server):
    repo.commit({"a.yaml": make_config_map("a")})
    build = tenant.deploy(repo).wait_until_ready()
    git_server.block_requests()
    build.push({"a.yaml": "a: ["})

    build.delete()

    assert not tenant.list_names("ConfigMap")


def test_build_deletion_without_permissions_completes_and_reports_orphaned_objects(tenant, repo, operator):
    repo.commit({"a.yaml": make_config_map("orphaned-settings")})
    build = tenant.deploy(repo).wait_until_ready()
    tenant.delete("RoleBinding", "deployer")
    tenant.wait_until_allowed("delete", "configmaps", False)
    audit = operator.start_audit(tenant.name)

    build.delete()

    assert tenant.list_names("ConfigMap") == {"orphaned-settings"}
    wait_until(
        lambda: any("orphaned-settings" in event["message"] for event in list_warning_events(build)),
        "a warning",
    )
    assert all(
        request.impersonated_user
        for request in audit.get_requests()
        if request.resource == "configmaps" and request.name
    )


def test_build_deletion_removes_its_own_role_binding_last(tenant, repo):
    repo.commit(
        {
            "all.yaml": [
                tenant.make_deployer_binding("admin"),
                make_config_map("a"),
                make_service_account("web"),
            ]
        }
    )
    build = tenant.deploy(repo).wait_until_ready()

    build.delete()

    assert not tenant.list_names("ConfigMap") and not tenant.list_names("RoleBinding")
    assert "web" not in tenant.list_names("ServiceAccount")


def test_build_that_never_applied_leaves_no_inventory(tenant, repo):
    repo.commit({"a.yaml": "a: ["})
    build = tenant.deploy(repo, ignore=[{"paths": ["/spec/replicas"]}])
    build.wait_for_reason("BuildFailed")

    build.delete()

    assert not build.list_inventories()


def list_warning_events(build):
    return [event for event in build.list_events() if event["type"] == "Warning"]


def test_namespace_deletion_completes_after_its_build_lost_permissions(tenant, new_tenant, repo):
    other_tenant = new_tenant()
    other_tenant.apply(tenant.make_deployer_binding("admin", name="guest"))
    other_tenant.wait_until_allowed("create", "configmaps", subject_tenant=tenant)
    repo.commit(
        {
            "all.yaml": [
                make_config_map("local"),
                merge_metadata(make_config_map("remote"), namespace=other_tenant.name),
            ]
        }
    )
    tenant.deploy(repo).wait_until_ready()
    other_tenant.delete("RoleBinding", "guest")
    other_tenant.wait_until_allowed("create", "configmaps", False, subject_tenant=tenant)

    tenant.delete("Namespace", tenant.name)

    tenant.wait_until_deleted("Namespace", tenant.name)
    assert other_tenant.list_names("ConfigMap") == {"remote"}


@pytest.mark.own_cluster
def test_crd_deletion_completes_and_leaves_all_workloads_running(tenant, repo, kubelet, operator):
    repo.commit(
        {f"{name}/all.yaml": [make_deployment(name), make_config_map(name)] for name in ("web", "db")}
    )
    for name in ("web", "db"):
        tenant.deploy(repo, name, path=name, prune="All").wait_until_ready()
    pod_names = tenant.list_names("Pod")
    audit = operator.start_audit()

    # The worst order: the operator must remove its finalizers after the inventory CRD is deleted.
    tenant.run_kubectl("delete", "--timeout=90s", "crd/kustomizeinventories.kustodian.dev")
    operator.restart()
    tenant.run_kubectl("delete", "--timeout=90s", "--ignore-not-found", "-k", ROOT / "crds")

    assert not audit.get_managed_writes()
    assert tenant.list_names("Deployment") == tenant.list_names("ConfigMap") == {"web", "db"}
    assert tenant.list_names("Pod") == pod_names
