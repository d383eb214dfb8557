"""After a restore, UIDs are new and the inventory is stale or missing. A build still finds its objects."""

import pytest

from devcluster import backup
from devcluster.build import BUILD_KIND
from devcluster.manifests import (
    make_config_map,
    make_deployment,
    make_job,
    make_persistent_volume,
    make_pvc,
    make_service,
)
from devcluster.polling import assert_remains_true, wait_until

WORKLOAD_KINDS = ("ConfigMap", "Service", "Deployment")
INVENTORY_KIND = "KustomizeInventory"


def simulate_data_loss(tenant, *kinds):
    tenant.force_delete_builds()
    for kind in (*kinds, INVENTORY_KIND):
        for name in tenant.list_names(kind):
            tenant.delete(kind, name)
            tenant.wait_until_deleted(kind, name)


@pytest.mark.parametrize(
    ("inventory", "managed_fields"), [("stale", False), ("current", True), ("missing", False)]
)
def test_restored_build_deletes_and_restarts_nothing_and_accepts_new_commits(
    tenant, repo, operator, inventory, managed_fields
):
    repo.commit(
        {
            "web.yaml": [make_deployment("web"), make_service("web")],
            "a.yaml": make_config_map("a", one="1", two="2"),
        }
    )
    build = tenant.deploy(repo, wait=False).wait_until_ready()
    inventories = {"stale": build.list_inventories(), "missing": []}
    build.push({"b.yaml": make_config_map("b")}).wait_until_ready()
    operator.stop()
    inventories["current"] = build.list_inventories()
    backup_objects = backup.back_up_objects(tenant, (*WORKLOAD_KINDS, BUILD_KIND))
    simulate_data_loss(tenant, *WORKLOAD_KINDS)

    backup.restore_objects(tenant, backup_objects + inventories[inventory], managed_fields=managed_fields)
    web = tenant.get("Deployment", "web")
    audit = operator.start_audit(tenant.name)
    operator.start()

    build.wait_until_ready()
    assert build.get_inventory_entries() == {"Deployment/web", "Service/web", "ConfigMap/a", "ConfigMap/b"}
    assert tenant.get("Deployment", "web")["spec"] == web["spec"]
    assert not [
        request
        for request in audit.get_managed_writes()
        if request.verb == "delete" or request.status_code == 201
    ]

    build.push({"a.yaml": make_config_map("a", one="1"), "b.yaml": None}).wait_until_ready()
    assert tenant.get_config_map_data("a") == {"one": "1"}
    tenant.wait_until_deleted("ConfigMap", "b")


def test_job_excluded_from_the_backup_does_not_rerun_without_an_inventory(tenant, repo, operator, kubelet):
    repo.commit({"a.yaml": make_config_map("a"), "job.yaml": make_job("migrate", "migrate:1")})
    build = tenant.deploy(repo).wait_until_ready()
    operator.stop()
    backup_objects = backup.back_up_objects(tenant, ("ConfigMap", BUILD_KIND))
    simulate_data_loss(tenant, "ConfigMap", "Job")

    backup.restore_objects(tenant, backup_objects)
    operator.start()

    build.wait_until_ready().push({"job.yaml": make_job("migrate", "migrate:2")}).wait_until_ready()
    assert (kubelet.count_started_pods("migrate:1"), kubelet.count_started_pods("migrate:2")) == (1, 1)


def test_inventory_newer_than_the_restored_build_prunes_no_unmanaged_object(tenant, repo, operator):
    repo.commit({"a.yaml": make_config_map("a")})
    build = tenant.deploy(repo).wait_until_ready()
    backup_objects = backup.back_up_objects(tenant, ("ConfigMap", BUILD_KIND))
    build.push({"b.yaml": make_config_map("b")}).wait_until_ready()
    operator.stop()
    backup_objects += build.list_inventories()
    simulate_data_loss(tenant, "ConfigMap")

    backup.restore_objects(tenant, [*backup_objects, make_config_map("b", by="another user")])
    operator.start()

    wait_until(lambda: build.wait_until_ready().get_inventory_entries() == {"ConfigMap/a"})
    assert tenant.get_config_map_data("b") == {"by": "another user"}


def test_deleted_bound_pvc_is_not_recreated_without_approval(tenant, repo):
    tenant.apply(make_persistent_volume(tenant.name, storageClassName=tenant.name))
    repo.commit({"all.yaml": [make_pvc("data", storageClassName=tenant.name), make_config_map("a")]})
    build = tenant.deploy(repo).wait_until_ready()

    tenant.delete("PersistentVolumeClaim", "data")

    build.wait_for_reason("AwaitingApproval")
    assert build.get_status_entries("plan.create") == {"PersistentVolumeClaim/data"}
    assert_remains_true(lambda: not tenant.list_names("PersistentVolumeClaim"))
    build.approve()
    tenant.wait_until_exists("PersistentVolumeClaim", "data")


def test_bound_pvc_excluded_from_the_restore_is_not_recreated_without_approval(tenant, repo, operator):
    tenant.apply(make_persistent_volume(tenant.name, storageClassName=tenant.name))
    repo.commit({"all.yaml": [make_pvc("data", storageClassName=tenant.name), make_config_map("a")]})
    build = tenant.deploy(repo).wait_until_ready()
    operator.stop()
    backup_objects = backup.back_up_objects(tenant, ("ConfigMap", BUILD_KIND, INVENTORY_KIND))
    simulate_data_loss(tenant, "ConfigMap", "PersistentVolumeClaim")

    backup.restore_objects(tenant, backup_objects)
    operator.start()

    build.wait_for_reason("AwaitingApproval", "data")
    assert not tenant.list_names("PersistentVolumeClaim")
