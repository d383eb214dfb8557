"""An object has one owner, and is transferred between builds without being deleted."""

import json
import time

import pytest

from devcluster.manifests import add_directives, make_config_map, make_deployment, merge_metadata
from devcluster.polling import assert_remains_true, wait_until


def get_owner_name(tenant, name):
    return tenant.get("ConfigMap", name)["metadata"]["annotations"]["kustodian.dev/owner"].split("/")[1]


def test_second_build_reports_the_conflict_writes_nothing_and_takes_over_after_release(
    tenant, repo, operator
):
    repo.commit(
        {
            "first/own.yaml": make_config_map("first"),
            "first/shared.yaml": make_config_map("shared", by="first", only="first"),
            "second/all.yaml": [make_config_map("second"), make_config_map("shared", by="second")],
        }
    )
    first_build = tenant.deploy(repo, "first", path="first").wait_until_ready()
    uid = tenant.get_uid("ConfigMap", "shared")
    audit = operator.start_audit(tenant.name)

    second_build = tenant.deploy(repo, "second", path="second")
    message = second_build.wait_for_reason("OwnershipConflict")
    assert "shared" in message and f"{tenant.name}/first" in message
    assert not audit.get_managed_writes()
    assert first_build.reason == "Succeeded"

    first_build.push({"first/shared.yaml": None}).wait_until_ready()
    second_build.wait_until_ready()
    assert tenant.get_uid("ConfigMap", "shared") == uid
    assert tenant.get("ConfigMap", "shared")["data"] == {"by": "second"}


def test_object_is_transferred_when_its_owner_is_deleted(tenant, repo):
    repo.commit({"a.yaml": make_config_map("shared")})
    first_build = tenant.deploy(repo, "first").wait_until_ready()
    uid = tenant.get_uid("ConfigMap", "shared")
    second_build = tenant.deploy(repo, "second")
    second_build.wait_for_reason("OwnershipConflict")

    first_build.delete()

    second_build.wait_until_ready()
    assert (tenant.get_uid("ConfigMap", "shared"), get_owner_name(tenant, "shared")) == (uid, "second")


def test_build_deleted_while_its_successor_is_applied_transfers_its_objects(tenant, repo):
    repo.commit({"a.yaml": make_config_map("a")})
    old_build = tenant.deploy(repo, "old").wait_until_ready()
    uid = tenant.get_uid("ConfigMap", "a")
    repo.commit({"b.yaml": make_config_map("b")})

    new_build = tenant.deploy(repo, "new")
    old_build.delete()

    assert new_build.wait_until_ready().get_inventory_entries() == {"ConfigMap/a", "ConfigMap/b"}
    assert tenant.get_uid("ConfigMap", "a") == uid


def test_deleting_a_conflicting_build_keeps_the_object(tenant, repo):
    repo.commit({"a.yaml": make_config_map("shared")})
    tenant.deploy(repo, "first").wait_until_ready()
    original = tenant.get("ConfigMap", "shared")
    second_build = tenant.deploy(repo, "second")
    second_build.wait_for_reason("OwnershipConflict")

    second_build.delete()

    assert tenant.get("ConfigMap", "shared") == original


def test_exactly_one_of_several_racing_builds_owns_a_new_object(tenant, repo):
    names = ["one", "two", "three"]
    repo.commit({f"{name}/a.yaml": make_config_map("shared", by=name) for name in names})

    builds = [tenant.deploy(repo, name, path=name) for name in names]

    expected_reasons = ["OwnershipConflict", "OwnershipConflict", "Succeeded"]
    wait_until(lambda: sorted(str(build.reason) for build in builds) == expected_reasons)
    (owner_name,) = (build.name for build in builds if build.reason == "Succeeded")
    assert_remains_true(lambda: tenant.get("ConfigMap", "shared")["data"] == {"by": owner_name})


def test_builds_with_the_same_name_in_two_namespaces_are_distinct_owners(admin_tenant, new_tenant, repo):
    other_tenant = new_tenant()
    repo.commit({"a.yaml": merge_metadata(make_config_map("shared"), namespace=other_tenant.name)})
    admin_tenant.deploy(repo).wait_until_ready()

    other_tenant.deploy(repo).wait_for_reason("OwnershipConflict", f"{admin_tenant.name}/app")


@pytest.mark.parametrize(
    "order", [("previous-owner", "new-owner"), ("new-owner", "previous-owner")], ids="-then-".join
)
def test_object_moved_between_builds_keeps_its_uid(tenant, repo, order):
    own_files = {f"{name}/own.yaml": make_config_map(name) for name in order}
    repo.commit(
        own_files
        | {
            "previous-owner/moving.yaml": make_config_map("moving"),
            "previous-owner/dropped.yaml": make_config_map("dropped"),
        }
    )
    builds = [tenant.deploy(repo, name, path=name).wait_until_ready() for name in order]
    uid = tenant.get_uid("ConfigMap", "moving")

    repo.commit(
        {
            "previous-owner/moving.yaml": None,
            "previous-owner/dropped.yaml": None,
            "new-owner/moving.yaml": make_config_map("moving"),
        }
    )
    combined_manifests = "\n---\n".join(
        json.dumps(tenant.make_build_manifest(repo, name, path=name)) for name in order
    )
    tenant.run_kubectl("apply", "--server-side", "--force-conflicts", "-f", "-", input=combined_manifests)

    for build in builds:
        build.wait_until_ready()
    tenant.wait_until_deleted("ConfigMap", "dropped")
    wait_until(
        lambda: tenant.get_build("previous-owner").get_inventory_entries() == {"ConfigMap/previous-owner"}
    )
    assert (tenant.get_uid("ConfigMap", "moving"), get_owner_name(tenant, "moving")) == (uid, "new-owner")


def test_object_moves_to_a_dependency_of_its_owner(tenant, repo):
    repo.commit({f"{name}/own.yaml": make_config_map(name) for name in ("base", "apps")})
    repo.commit({"apps/moving.yaml": make_config_map("moving")})
    base = tenant.deploy(repo, "base", path="base")
    apps = tenant.deploy(repo, "apps", path="apps", dependsOn=[{"name": "base"}]).wait_until_ready()
    uid = tenant.get_uid("ConfigMap", "moving")

    base.push({"apps/moving.yaml": None, "base/moving.yaml": make_config_map("moving")}).wait_for_reason(
        "OwnershipConflict"
    )
    apps.pin(repo.head).wait_until_ready()

    assert (tenant.get_uid("ConfigMap", "moving"), get_owner_name(tenant, "moving")) == (uid, "base")


def test_object_moving_to_a_blocked_build_is_not_pruned(tenant, repo, kubelet):
    repo.commit(
        {f"previous-owner/{name}.yaml": make_config_map(name) for name in ("own", "moving", "dropped")}
    )
    previous_owner = tenant.deploy(repo, "previous-owner", path="previous-owner").wait_until_ready()
    uid = tenant.get_uid("ConfigMap", "moving")
    repo.commit({"previous-owner/moving.yaml": None, "previous-owner/dropped.yaml": None})
    repo.commit(
        {"new-owner/moving.yaml": make_config_map("moving"), "db/db.yaml": make_deployment("db", "db:slow")}
    )

    tenant.deploy(repo, "db", path="db")
    new_owner = tenant.deploy(repo, "new-owner", path="new-owner", dependsOn=[{"name": "db"}])
    new_owner.wait_for_reason("DependencyNotReady")
    previous_owner.pin(repo.head)
    tenant.wait_until_deleted("ConfigMap", "dropped")
    kubelet.release("db:slow")

    new_owner.wait_until_ready()
    assert (tenant.get_uid("ConfigMap", "moving"), get_owner_name(tenant, "moving")) == (uid, "new-owner")


def test_apply_once_object_keeps_its_live_values_across_a_transfer(tenant, repo):
    seed = add_directives(make_config_map("seed", key="in git"), apply="once")
    tenant.apply(make_config_map("seed", key="live"), "kustomize-controller")
    repo.commit({"first/own.yaml": make_config_map("own"), "first/seed.yaml": seed, "second/seed.yaml": seed})
    first_build = tenant.deploy(repo, "first", path="first").wait_until_ready()
    uid = tenant.get_uid("ConfigMap", "seed")
    assert "ConfigMap/seed" in first_build.get_inventory_entries()
    assert not first_build.get_status_entries("drifted")
    second_build = tenant.deploy(repo, "second", path="second")
    second_build.wait_for_reason("OwnershipConflict", "first")

    first_build.push({"first/seed.yaml": None})

    second_build.wait_until_ready()
    wait_until(lambda: first_build.get_inventory_entries() == {"ConfigMap/own"})
    assert (tenant.get_uid("ConfigMap", "seed"), tenant.get_config_map_data("seed")) == (uid, {"key": "live"})
    second_build.delete()
    assert tenant.list_names("ConfigMap") == {"own"}


def test_prune_grace_period_does_not_delay_ready(tenant, repo, operator):
    repo.commit({"a.yaml": make_config_map("a"), "b.yaml": make_config_map("b")})
    build = tenant.deploy(repo).wait_until_ready()
    audit = operator.start_audit(tenant.name)

    build.push({"b.yaml": None}).wait_until_ready()
    ready_time = time.time()
    tenant.wait_until_deleted("ConfigMap", "b")

    (deletion,) = wait_until(
        lambda: [request for request in audit.get_managed_writes() if request.verb == "delete"]
    )
    assert deletion.time > ready_time
