"""Which plans wait for approval: the deletion budget, operator upgrades, and lost Job results."""

from dataclasses import replace

import pytest

from devcluster.manifests import make_config_map, make_job, make_pvc
from kustodian.api.inventory import InventoryRecord, Revision
from kustodian.delivery.model.plan import Plan
from kustodian.delivery.planning.inventory_updates import record_intent, record_lost_job_history
from kustodian.delivery.planning.revisions import get_operator_version, is_changed_by_upgrade
from tests.delivery.test_planner import REVISION, Scenario, make_config_maps

KEPT = make_config_map("kept")
KEEPS_NONE = ["the render keeps none of the build's objects"]


def start_revision(scenario, desired):
    record_intent(scenario.inventory, Plan(), desired, scenario.observation, REVISION)


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ([make_config_map("a")], [make_config_map("b")], KEEPS_NONE),
        ([make_pvc("a")], [make_config_map("b")], KEEPS_NONE),
        ([make_job("a"), make_config_map("b")], [make_job("c")], KEEPS_NONE),
        ([KEPT, make_config_map("a")], [KEPT, make_config_map("b")], []),
        ([make_job("migrate-1")], [make_job("migrate-2")], []),
        ([make_job("migrate-1")], [], ["the render is empty"]),
    ],
)
def test_plan_that_keeps_no_object_requires_approval(before, after, expected):
    scenario = Scenario(before, after)
    start_revision(scenario, scenario.desired)
    assert list(scenario.create_plan().approval_reasons) == expected


@pytest.mark.parametrize("is_generated", [True, False])
def test_only_object_that_inventory_marks_as_generated_is_replaced(is_generated):
    before = [make_config_map(f"db-bcdfghkmt{suffix}") for suffix in "2456789bcdfg"]
    scenario = Scenario([*before, KEPT], [make_config_map("db-7h4c9m2k8t"), KEPT], base_names={0: "db"})
    applied = Scenario([], before, base_names=dict.fromkeys(range(12), "db") if is_generated else {})
    start_revision(scenario, applied.desired)
    expected = [] if is_generated else ["it would delete 12 of 13 objects"]
    assert list(scenario.create_plan().approval_reasons) == expected


def test_name_prefix_is_no_hash_in_inventory_without_marks():
    before = [*make_config_maps(12, "db-customer{}"), KEPT]
    scenario = Scenario(before, [make_config_map("db-7h4c9m2k8t"), KEPT], base_names={0: "db"})
    assert scenario.create_plan().approval_reasons == ["it would delete 12 of 13 objects"]


@pytest.mark.parametrize(
    ("version", "inputs_digest", "objects_digest", "expected"),
    [
        (None, "", "other", True),
        ("0.0.1", "", "other", True),
        (get_operator_version(), "", "other", False),
        (None, "other", "other", False),
        (None, "", "", False),
    ],
)
def test_upgrade_is_other_version_with_same_inputs_and_other_objects(
    version, inputs_digest, objects_digest, expected
):
    record = InventoryRecord(current_revision=REVISION, operator_version=version)
    revision = Revision(spec={}, inputs_digest=inputs_digest, objects_digest=objects_digest)
    assert is_changed_by_upgrade(revision, record) is expected


@pytest.mark.parametrize(
    "after", [[KEPT], [KEPT, make_config_map("a", key="2")], [KEPT, *map(make_config_map, "ab")]]
)
def test_change_by_upgrade_requires_approval_even_in_rollback(after):
    plan = Scenario([KEPT, make_config_map("a")], after).create_plan(is_upgrade=True, is_preapproved=True)
    (reason,) = plan.approval_reasons
    assert "operator was upgraded" in reason


def test_upgrade_that_changes_no_live_value_requires_no_approval():
    scenario = Scenario([KEPT], [make_config_map("kept", key="2")])
    dry_runs, ref = scenario.observation.dry_runs, scenario.refs["kept"]
    dry_runs[ref] = replace(dry_runs[ref], changed_paths=())
    assert not scenario.create_plan(is_upgrade=True).approval_reasons


def test_job_requires_approval_once_after_its_history_is_lost():
    scenario = Scenario([KEPT], [KEPT, make_job("seed")])
    start_revision(scenario, scenario.desired)
    assert not scenario.create_plan().approval_reasons
    record_lost_job_history(scenario.inventory)
    plan = scenario.create_plan(is_preapproved=True)
    assert "Job team/seed may have run already" in plan.approval_reasons[0]
    record_intent(scenario.inventory, plan, scenario.desired, scenario.observation, REVISION)
    assert not scenario.create_plan().approval_reasons
    assert not scenario.inventory.record.is_job_history_lost
