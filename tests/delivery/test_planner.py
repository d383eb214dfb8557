"""The plan as a pure function of the policy, the desired state, the inventory and an observation."""

from copy import deepcopy
from dataclasses import FrozenInstanceError, replace

import pytest

from devcluster.manifests import (
    add_directives,
    make_config_map,
    make_crd,
    make_deployment,
    make_job,
    make_namespace,
    make_object,
    make_pvc,
    make_role,
    make_role_binding,
    merge_metadata,
)
from kustodian.api.inventory import Revision
from kustodian.api.names import NamespacedName
from kustodian.api.spec import BuildSpec
from kustodian.delivery.model.api_failure import ApiFailure
from kustodian.delivery.model.desired import build_desired_state
from kustodian.delivery.model.digest import KeyedHasher
from kustodian.delivery.model.dry_run_result import DryRunResult
from kustodian.delivery.model.health import MISSING
from kustodian.delivery.model.inventory import Inventory
from kustodian.delivery.model.live_metadata import LiveMetadata
from kustodian.delivery.model.observation import Observation
from kustodian.delivery.model.plan import Action
from kustodian.delivery.model.policy import DeliveryPolicy
from kustodian.delivery.planning.inventory_updates import (
    record_applied_object,
    record_intent,
    record_observation,
)
from kustodian.delivery.planning.job_history import find_restored_jobs
from kustodian.delivery.planning.planner import create_plan
from kustodian.kube.object_ref import NAMESPACE

BUILD_KEY = NamespacedName("team", "app")
OTHER_BUILD_KEY = NamespacedName("team", "other")
HASHER = KeyedHasher(b"key", BUILD_KEY)
SOURCE = {"url": "https://example.com", "commit": "0" * 40}
REVISION = Revision(spec={}, inputs_digest="", objects_digest="")


class Scenario:
    """The planner's inputs for a build that has applied `before` and now renders `after`.

    The methods identify objects by name.
    """

    def __init__(self, before, after, *, base_names=None, **spec):
        applied, self.desired = (
            build_desired_state(
                deepcopy(documents), BUILD_KEY, HASHER, {NAMESPACE: False}, base_names or {}, frozenset()
            )
            for documents in (before, after)
        )
        build_spec = BuildSpec(source=SOURCE, service_account_name="deployer", **spec)
        self.policy = DeliveryPolicy.from_spec(BUILD_KEY, build_spec, HASHER)
        self.refs = {ref.name: ref for ref in (*applied.objects, *self.desired.objects)}
        self.inventory = Inventory(BUILD_KEY)
        self.observation = Observation(
            stale_refs=[ref for ref in applied.objects if ref not in self.desired.objects]
        )
        for ref, item in applied.objects.items():
            metadata = item.decode_document()["metadata"] | {"uid": ref.name}
            self.observation.live_objects[ref] = LiveMetadata.from_metadata(metadata, BUILD_KEY, HASHER)
            record_applied_object(self.inventory, item, self.observation.live_objects[ref])
        for ref, item in self.desired.objects.items():
            if item != applied.objects.get(ref):
                self.set_dry_run(ref.name)

    def set_dry_run(self, name, **fields):
        live = self.observation.live_objects.get(self.refs[name])
        self.observation.dry_runs[self.refs[name]] = DryRunResult(live, changed_paths=(("spec",),), **fields)
        return self

    def set_unhealthy(self, name):
        self.observation.unhealthy[self.refs[name]] = MISSING
        return self

    def set_live_metadata(self, name, metadata):
        self.observation.live_objects[self.refs[name]] = LiveMetadata.from_metadata(
            metadata, BUILD_KEY, HASHER
        )
        return self

    def delete_live_object(self, name):
        del self.observation.live_objects[self.refs[name]]
        return self.set_dry_run(name) if self.refs[name] in self.desired.objects else self

    def create_plan(self, **options):
        return create_plan(self.policy, self.desired, self.inventory, self.observation, **options)


def get_names(refs_or_steps):
    return {getattr(item, "ref", item).name for item in refs_or_steps}


def make_config_maps(count, name_template="item-{}"):
    return [make_config_map(name_template.format(index)) for index in range(count)]


def test_planning_modifies_no_input_and_returns_frozen_plan():
    scenario = Scenario([make_config_map("stale"), make_pvc("data")], [make_config_map("new")])
    inputs_before = deepcopy((vars(scenario.inventory), scenario.observation))
    plan = scenario.create_plan()
    assert (vars(scenario.inventory), scenario.observation) == inputs_before
    assert plan == scenario.create_plan()
    with pytest.raises(FrozenInstanceError):
        plan.id = "other"


@pytest.mark.parametrize(
    ("count_before", "count_after", "requires_approval"),
    [(11, 1, False), (12, 1, True), (22, 11, False), (21, 10, True), (1, 0, True), (0, 0, False)],
)
def test_deletion_requires_approval_above_ten_and_half_or_for_empty_render(
    count_before, count_after, requires_approval
):
    scenario = Scenario(make_config_maps(count_before), make_config_maps(count_after))
    assert bool(scenario.create_plan().approval_reasons) is requires_approval
    assert not scenario.create_plan(is_preapproved=True).approval_reasons


def test_deletion_budget_excludes_only_replaced_generated_objects():
    renders = make_config_maps(12, "item{}-5g7d9t2k4b"), make_config_maps(12, "item{}-7h4c9m2k8t")
    base_names = {index: f"item{index}" for index in range(12)}
    assert Scenario(*renders).create_plan().approval_reasons
    assert not Scenario(*renders, base_names=base_names).create_plan().approval_reasons


def test_plan_id_depends_on_changes_and_not_on_their_order():
    def get_plan_id(stale_count, after):
        return Scenario(make_config_maps(stale_count), after).create_plan().id

    first, second = make_config_map("a", key="1"), make_config_map("b")
    plan_id = get_plan_id(20, [first, second])
    assert plan_id == get_plan_id(20, [second, first])
    assert plan_id != get_plan_id(20, [make_config_map("a", key="2"), second])
    assert plan_id != get_plan_id(21, [first, second])


def test_started_plan_requires_no_second_approval():
    kept = make_config_map("kept")
    scenario = Scenario([kept, make_config_map("stale")], [kept, make_config_map("new")], approval="Manual")
    plan = scenario.create_plan()
    assert plan.approval_reasons == ["spec.approval is Manual"]
    record_intent(scenario.inventory, plan, scenario.desired, scenario.observation, REVISION)
    assert not scenario.create_plan().approval_reasons
    assert scenario.inventory.record.approval_count == 1
    assert scenario.inventory.has_unsaved_intent


@pytest.mark.parametrize("modifies_live_values", [True, False])
def test_adoption_requires_approval_only_if_it_modifies_live_values(modifies_live_values):
    scenario = Scenario([], [make_config_map("a")]).set_live_metadata("a", {"uid": "a"})
    plan = scenario.set_dry_run("a", modifies_live_values=modifies_live_values).create_plan(
        is_preapproved=True
    )
    assert [step.action for step in plan.steps] == [Action.ADOPT]
    assert bool(plan.approval_reasons) is modifies_live_values


@pytest.mark.parametrize("is_bound", [True, False])
def test_deleted_pvc_is_recreated_without_approval_only_if_never_bound(is_bound):
    scenario = Scenario([make_pvc("data")], [make_pvc("data")])
    observation = Observation(bound_pvc_refs=[scenario.refs["data"]] if is_bound else [])
    record_observation(scenario.inventory, scenario.desired, observation)
    plan = scenario.delete_live_object("data").create_plan()
    assert bool(plan.approval_reasons) is is_bound
    assert [step.is_drift_correction for step in plan.steps] == [not is_bound]


def test_object_of_other_build_is_conflict_and_not_step():
    scenario = Scenario([], [make_config_map("a")])
    scenario.observation.conflicting_owners[scenario.refs["a"]] = OTHER_BUILD_KEY
    plan = scenario.create_plan()
    assert plan.conflicts == {scenario.refs["a"]: OTHER_BUILD_KEY}
    assert not plan.steps


def test_stale_objects_are_deleted_retained_or_untracked():
    stale = [*map(make_config_map, ("pruned", "deleted", "transferred", "copied")), make_pvc("data")]
    scenario = Scenario(stale, [make_config_map("new")]).delete_live_object("deleted")
    for name, uid, owner in (
        ("transferred", "transferred", OTHER_BUILD_KEY),
        ("copied", "new-uid", BUILD_KEY),
    ):
        scenario.set_live_metadata(name, {"uid": uid, "annotations": {"kustodian.dev/owner": str(owner)}})
    plan = scenario.create_plan()
    assert get_names(plan.deletions) == {"pruned"}
    assert get_names(plan.retained) == {"copied", "data"}
    assert get_names(plan.untracked_refs) == {"deleted", "transferred"}


def test_namespace_is_retained_while_it_contains_desired_object():
    config_map = merge_metadata(make_config_map("a"), namespace="used")
    before = [make_namespace("used"), make_namespace("unused"), config_map]
    plan = Scenario(before, [config_map], prune="All").create_plan()
    assert (get_names(plan.retained), get_names(plan.deletions)) == ({"used"}, {"unused"})


def test_recreation_of_protected_object_blocks_plan():
    scenario = Scenario([make_pvc("data")], [make_pvc("data", storageClassName="fast")])
    (failure,) = scenario.set_dry_run("data", needs_recreation=True).create_plan().blocking_failures.values()
    assert "not recreated because it may hold data" in failure.message


def test_only_earliest_unfinished_wave_is_ready():
    first, second = add_directives(make_deployment("first"), wave="-1"), make_config_map("second")
    assert get_names(Scenario([], [first, second]).create_plan().ready_steps) == {"first"}
    assert not Scenario([first], [first, second]).set_unhealthy("first").create_plan().ready_steps
    assert get_names(Scenario([first], [first, second]).create_plan().ready_steps) == {"second"}


def test_drift_correction_neither_waits_for_nor_blocks_a_wave():
    early = add_directives(make_deployment("early"), wave="-1")
    late = add_directives(make_config_map("late"), wave="1")
    waiting = Scenario([early, late], [early, late, make_config_map("new")]).set_unhealthy("early")
    assert get_names(waiting.set_dry_run("late").create_plan().ready_steps) == {"late"}
    drifted = Scenario([early], [early, late]).set_dry_run("early")
    assert get_names(drifted.create_plan().ready_steps) == {"early", "late"}


def test_object_with_pending_drift_correction_stays_unhealthy():
    web = make_deployment("web")
    assert get_names(
        Scenario([web], [web]).set_dry_run("web").set_unhealthy("web").create_plan().unhealthy
    ) == {"web"}


def test_drift_report_mode_lists_drift_and_plans_no_step():
    web = make_deployment("web")
    plan = (
        Scenario([web], [web], drift="Report").set_dry_run("web", conflicting_manager="kubectl").create_plan()
    )
    assert list(plan.drifted.values()) == [(["spec"], "kubectl", "it was changed")]
    assert not plan.steps


def test_backoff_throttles_drift_correction_and_not_new_content():
    unchanged = [make_config_map("throttled"), make_config_map("corrected")]
    scenario = Scenario(
        [*unchanged, make_config_map("updated")], [*unchanged, make_config_map("updated", key="2")]
    )
    scenario.set_dry_run("throttled", conflicting_manager="other-operator").set_dry_run("corrected")
    throttled_ref = scenario.refs["throttled"]
    plan = scenario.create_plan(backoff_delays={throttled_ref: 3.0, scenario.refs["updated"]: 5.0})
    assert get_names(plan.ready_steps) == {"corrected", "updated"}
    assert plan.throttled == {throttled_ref: 3.0}
    assert plan.drifted[throttled_ref].reason.startswith("other-operator keeps changing spec")
    assert not plan.unhealthy


def test_deleted_object_in_backoff_is_unhealthy():
    scenario = Scenario([make_config_map("a")], [make_config_map("a")]).delete_live_object("a")
    plan = scenario.create_plan(backoff_delays={scenario.refs["a"]: 1.0})
    assert plan.unhealthy == {scenario.refs["a"]: MISSING}
    assert not plan.ready_steps


NOT_FOUND = ApiFailure('roles.rbac.authorization.k8s.io "reader" not found')
UNKNOWN_KIND = ApiFailure("no such kind", is_unknown_kind=True)
INVALID = ApiFailure("spec.size: Required value", is_invalid=True)
FORBIDDEN = ApiFailure("forbidden", is_forbidden=True)
BINDING = make_role_binding("failed", "reader", "web", "team")
WIDGET = make_object("example.com/v1", "Widget", "failed")


@pytest.mark.parametrize(
    ("other", "failed", "failure", "is_deferred"),
    [
        (make_role("reader", "pods"), BINDING, NOT_FOUND, True),
        (make_role("writer", "pods"), BINDING, NOT_FOUND, False),
        (add_directives(make_role("reader", "pods"), wave="1"), BINDING, NOT_FOUND, False),
        (make_crd("example.com"), WIDGET, UNKNOWN_KIND, True),
        (make_crd("example.com"), WIDGET, INVALID, True),
        (make_crd("example.com", "Gadget"), WIDGET, UNKNOWN_KIND, False),
        (add_directives(make_deployment("installer"), wave="-1"), WIDGET, UNKNOWN_KIND, True),
        (add_directives(make_deployment("installer"), wave="-1"), WIDGET, INVALID, False),
        (make_role_binding("grant", "x", "deployer", "team"), WIDGET, FORBIDDEN, True),
        (make_role_binding("grant", "x", "another", "team"), WIDGET, FORBIDDEN, False),
    ],
)
def test_failure_blocks_plan_unless_another_step_may_resolve_it(other, failed, failure, is_deferred):
    plan = Scenario([], [other, failed]).set_dry_run("failed", failure=failure).create_plan()
    assert get_names(plan.blocking_failures) == (set() if is_deferred else {"failed"})
    assert "failed" not in get_names(plan.ready_steps)


def test_recent_write_defers_failure():
    role = make_role("reader", "pods")
    scenario = Scenario([role], [role, BINDING]).set_dry_run("failed", failure=NOT_FOUND)
    assert scenario.create_plan().blocking_failures
    assert not scenario.create_plan(
        recent_writes=[scenario.desired.objects[scenario.refs["reader"]]]
    ).blocking_failures


def test_unreachable_webhook_blocks_only_later_waves():
    objects = [
        make_config_map("failed"),
        make_config_map("same"),
        add_directives(make_config_map("later"), wave="1"),
    ]
    plan = (
        Scenario([], objects)
        .set_dry_run("failed", failure=ApiFailure("timeout", is_unreachable=True))
        .create_plan()
    )
    assert get_names(plan.nonblocking_failures) == {"failed"}
    assert get_names(plan.ready_steps) == {"same"}
    assert not plan.blocking_failures


def test_quota_failure_names_stale_object_that_uses_quota():
    scenario = Scenario([make_config_map("old")], [make_config_map("new")])
    scenario.set_dry_run("new", failure=ApiFailure("exceeded quota: compute", is_quota_exceeded=True))
    (failure,) = scenario.create_plan().blocking_failures.values()
    assert "it conflicts with ConfigMap team/old" in failure.message


@pytest.mark.parametrize(("changed_paths", "expected"), [((), {"migrate"}), ((("data",),), set())])
def test_missing_job_counts_as_restored_only_if_other_objects_match_render(changed_paths, expected):
    scenario = Scenario([make_config_map("a")], [make_config_map("a"), make_job("migrate")]).set_dry_run("a")
    scenario.inventory = Inventory(BUILD_KEY)
    dry_runs, ref = scenario.observation.dry_runs, scenario.refs["a"]
    dry_runs[ref] = replace(dry_runs[ref], changed_paths=changed_paths)
    assert get_names(find_restored_jobs(scenario.inventory, scenario.create_plan())) == expected
