"""A destructive plan awaits approval, and an approval applies to exactly one plan."""

from devcluster.manifests import make_config_map
from devcluster.polling import assert_remains_true, wait_until


def make_config_maps(count):
    return [make_config_map(f"item-{index}") for index in range(count)]


def test_empty_render_awaits_approval(tenant, repo):
    repo.commit({"kustomization.yaml": {"resources": ["a.yaml"]}, "a.yaml": make_config_map("a")})
    build = tenant.deploy(repo).wait_until_ready()

    build.push({"a.yaml": "# Nothing is left.\n"}).wait_for_reason("AwaitingApproval")
    assert build.get_status_entries("plan.delete") == {"ConfigMap/a"}
    assert tenant.list_names("ConfigMap") == {"a"}

    build.approve().wait_until_ready()
    tenant.wait_until_deleted("ConfigMap", "a")
    assert "plan" not in build.status


def test_plan_that_deletes_more_than_ten_and_more_than_half_blocks_all_its_changes(tenant, repo, operator):
    repo.commit({"items.yaml": make_config_maps(20), "a.yaml": make_config_map("a")})
    build = tenant.deploy(repo).wait_until_ready()
    audit = operator.start_audit(tenant.name)

    build.push(
        {"items.yaml": make_config_maps(9), "a.yaml": make_config_map("a", key="new")}
    ).wait_for_reason("AwaitingApproval")

    assert len(build.get_status_entries("plan.delete")) == 11
    assert build.get_status_entries("plan.change") == {"ConfigMap/a"}
    assert_remains_true(lambda: not audit.get_managed_writes(), duration_seconds=6)
    build.approve().wait_until_ready()
    wait_until(lambda: len(tenant.list_names("ConfigMap")) == 10)


def test_plans_that_delete_exactly_half_or_exactly_ten_need_no_approval(tenant, repo):
    repo.commit({"items.yaml": make_config_maps(22)})
    build = tenant.deploy(repo).wait_until_ready()

    for remaining_count in (11, 1):
        build.push({"items.yaml": make_config_maps(remaining_count)}).wait_until_ready()
        wait_until(
            lambda remaining_count=remaining_count: (
                len(build.get_inventory_entries()) == len(tenant.list_names("ConfigMap")) == remaining_count
            )
        )


def test_generated_objects_replaced_by_a_new_hash_do_not_count_as_deleted(tenant, repo):
    def make_revision(version):
        generators = [{"name": f"settings-{index}", "literals": [f"V={version}"]} for index in range(12)]
        return {"kustomization.yaml": {"configMapGenerator": generators}}

    repo.commit(make_revision(1))
    build = tenant.deploy(repo).wait_until_ready()
    old_names = tenant.list_names("ConfigMap")

    build.push(make_revision(2)).wait_until_ready()

    wait_until(lambda: tenant.list_names("ConfigMap").isdisjoint(old_names))
    assert len(tenant.list_names("ConfigMap")) == 12


def test_approval_applies_only_to_its_plan(tenant, repo):
    repo.commit({"a.yaml": make_config_map("a"), "b.yaml": make_config_map("b")})
    build = tenant.deploy(repo, approval="Manual")
    build.wait_for_reason("AwaitingApproval")
    assert build.get_status_entries("plan.create") == {"ConfigMap/a", "ConfigMap/b"}
    assert not tenant.list_names("ConfigMap")
    build.approve().wait_until_ready()

    build.push({"a.yaml": make_config_map("a", key="reviewed")}).wait_for_reason("AwaitingApproval")
    reviewed_plan_id = build.status["plan"]["id"]
    build.push({"a.yaml": make_config_map("a", key="unreviewed")}).wait_for_reason("AwaitingApproval")
    assert build.status["plan"]["id"] != reviewed_plan_id

    build.annotate("approve", reviewed_plan_id).reconcile().wait_for_reason("AwaitingApproval")
    assert tenant.get_config_map_data("a") == {"key": "value"}

    build.approve().wait_until_ready()
    assert tenant.get_config_map_data("a") == {"key": "unreviewed"}


def test_approval_cannot_be_reused(tenant, repo):
    first_commit = repo.commit({"a.yaml": make_config_map("a")})
    build = tenant.deploy(repo, approval="Manual").approve().wait_until_ready()
    second_commit = repo.commit({"a.yaml": make_config_map("a", key="new")})
    build.pin(second_commit).approve().wait_until_ready()

    build.update(approval="Auto", source={"commit": first_commit}).wait_until_ready()
    build.update(approval="Manual", source={"commit": second_commit}).wait_for_reason("AwaitingApproval")

    assert tenant.get_config_map_data("a") == {"key": "value"}


def test_plan_id_is_stable_across_a_restart(tenant, repo, operator):
    repo.commit({"a.yaml": make_config_map("a")})
    build = tenant.deploy(repo, approval="Manual")
    build.wait_for_reason("AwaitingApproval")

    operator.stop()
    build.approve()
    operator.start()

    build.wait_until_ready()


def test_manual_approval_blocks_neither_drift_correction_nor_a_no_op_commit(tenant, repo):
    repo.commit({"a.yaml": make_config_map("a")})
    build = tenant.deploy(repo, approval="Manual").approve().wait_until_ready()

    build.push({"README.md": "No object changes.\n"}).wait_until_ready()
    tenant.patch("ConfigMap", "a", {"data": {"key": "tampered"}})

    wait_until(lambda: tenant.get_config_map_data("a") == {"key": "value"})
