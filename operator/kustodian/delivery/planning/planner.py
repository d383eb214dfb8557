"""Computes a `Plan` as a pure function of the policy, the desired state, the inventory and an observation."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from kustodian.api.inventory import OWNED, InventoryEntry
from kustodian.delivery.model.api_failure import ApiFailure
from kustodian.delivery.model.desired import DesiredObject, DesiredState
from kustodian.delivery.model.dry_run_result import DryRunResult
from kustodian.delivery.model.formatting import format_truncated_list
from kustodian.delivery.model.health import MISSING
from kustodian.delivery.model.inventory import Inventory
from kustodian.delivery.model.observation import Observation
from kustodian.delivery.model.plan import Action, ApplyStep, Drift, Plan
from kustodian.delivery.model.policy import DeliveryPolicy
from kustodian.delivery.planning.approval import compute_plan_id, find_approval_reasons, is_adoption
from kustodian.delivery.planning.build_order import exclude_dependent_builds
from kustodian.delivery.planning.deferral import classify_failures
from kustodian.delivery.planning.deletion_gate import DeletionGate
from kustodian.kube.object_ref import ObjectRef


def create_plan(
    policy: DeliveryPolicy,
    desired: DesiredState,
    inventory: Inventory,
    observation: Observation,
    *,
    recent_writes: Collection[DesiredObject] = (),
    recent_deletions: Collection[ObjectRef] = (),
    is_preapproved: bool = False,
    is_upgrade: bool = False,
    backoff_delays: Mapping[ObjectRef, float] | None = None,
) -> Plan:
    """Plan the changes that take the cluster from `observation` to `desired`.

    The API server's caches may not reflect `recent_writes` and `recent_deletions` yet. A plan that
    `is_preapproved`, such as a rollback, is exempt from `approval: Manual` and from the deletion budget.
    `is_upgrade` is whether `desired` differs from the last render only because the operator was upgraded.
    `backoff_delays` has the remaining seconds of each object whose drift correction is in backoff.
    """
    gate = DeletionGate(policy, desired, inventory, observation)
    plan = _plan_writes(policy, gate, desired, inventory, observation)
    plan = _add_deletions(plan, gate, inventory, observation)
    plan = classify_failures(plan, policy, desired, observation, recent_writes, recent_deletions)
    plan = replace(plan, ready_steps=_select_ready_steps(plan, desired))
    if reasons := find_approval_reasons(
        plan, policy, desired, inventory, observation, is_preapproved=is_preapproved, is_upgrade=is_upgrade
    ):
        plan_id = compute_plan_id(plan, policy, inventory.record.approval_count)
        plan = replace(plan, approval_reasons=reasons, id=plan_id)
    return _throttle_corrections(plan, backoff_delays) if backoff_delays else plan


def _plan_writes(
    policy: DeliveryPolicy,
    gate: DeletionGate,
    desired: DesiredState,
    inventory: Inventory,
    observation: Observation,
) -> Plan:
    """Return a plan in which each dry run of `observation` is a step, or has a reason not to be one."""
    steps, unchanged_steps, conflicts = [], [], {}
    drifted = _find_deployment_tool_drift(inventory, observation)
    skipped = {
        hook.ref: f"it is a {hook.directives.unsupported_hook} hook" for hook in desired.unsupported_hooks
    }
    skipped |= {ref: reason for ref, reason in observation.skipped.items() if reason}
    for ref, dry_run in observation.dry_runs.items():
        if ref in observation.conflicting_owners and not (dry_run.failure and dry_run.failure.is_forbidden):
            conflicts[ref] = observation.conflicting_owners[ref]
            continue
        if dry_run.is_suspended:
            skipped[ref] = "it is suspended"
            continue
        item, entry = desired.objects[ref], inventory.entries.get(ref)
        step = _build_step(gate, item, entry, dry_run, observation)
        if dry_run.live and not dry_run.needs_write:
            unchanged_steps.append(step)
        elif not policy.corrects_drift and _is_applied(item, entry) and step.is_visible:
            reason = "it was changed" if dry_run.live else "it was deleted"
            drifted[ref] = Drift(step.changed_fields, dry_run.conflicting_manager, reason)
        else:
            steps.append(step)
    # The health of an object is obsolete if new content is about to be applied to it.
    excluded_refs = {step.ref for step in steps if not step.is_drift_correction} | skipped.keys()
    return Plan(
        steps=steps,
        unchanged_steps=unchanged_steps,
        skipped=skipped,
        nondeterministic_refs=desired.nondeterministic_refs,
        drifted=drifted,
        conflicts=conflicts,
        nonblocking_failures=dict(observation.read_failures),
        unhealthy={ref: health for ref, health in observation.unhealthy.items() if ref not in excluded_refs},
    )


def _build_step(
    gate: DeletionGate,
    item: DesiredObject,
    entry: InventoryEntry | None,
    dry_run: DryRunResult,
    observation: Observation,
) -> ApplyStep:
    if not (live := dry_run.live):
        # Recreating a bound PersistentVolumeClaim loses data, so it must pass the approval gate.
        is_correction = _is_applied(item, entry) and not (entry and entry.is_bound)
        return ApplyStep(Action.CREATE, item, dry_run, is_correction)
    if dry_run.needs_recreation:
        action = Action.RECREATE
        if reason := gate.get_recreation_blocker(item, live):
            message = f"an immutable field changes, and the object is not recreated because {reason}"
            dry_run = replace(dry_run, failure=ApiFailure(message, is_invalid=True))
    else:
        action = Action.ADOPT if is_adoption(item.ref, entry, live, observation) else Action.CHANGE
    return ApplyStep(action, item, dry_run, _is_applied(item, entry))


def _is_applied(item: DesiredObject, entry: InventoryEntry | None) -> bool:
    """Return whether `entry` records that `item` was applied, and that no other content is pending."""
    if not entry or entry.state != OWNED:
        return False
    return entry.digest == item.digest and entry.pending_digest in (None, item.digest)


def _find_deployment_tool_drift(inventory: Inventory, observation: Observation) -> dict[ObjectRef, Drift]:
    """Return a drift entry for each owned object of which another deployment tool owns fields."""
    drifted = {}
    for ref, live in observation.live_objects.items():
        if not live.deployment_tools or not live.has_owner_annotation or ref in observation.skipped:
            continue
        if (entry := inventory.entries.get(ref)) and entry.state == OWNED:
            tool = live.deployment_tools[0]
            drifted[ref] = Drift([], tool, f"{tool} still writes to it; stop managing it with that tool")
    return drifted


def _add_deletions(plan: Plan, gate: DeletionGate, inventory: Inventory, observation: Observation) -> Plan:
    """Return `plan` with each stale object of `observation` deleted, retained or untracked."""
    deletions, retained, untracked_refs = {}, {}, []
    for ref in observation.stale_refs:
        if ref in observation.read_failures:
            continue
        entry, live = inventory.entries[ref], observation.live_objects.get(ref)
        if not live or live.is_foreign or (not live.has_owner_annotation and live.uid != entry.uid):
            untracked_refs.append(ref)
        elif reason := gate.get_prune_blocker(ref, live):
            retained[ref] = reason
        else:
            deletions[ref] = live
    retained |= gate.get_container_blockers(deletions, retained)
    deletions = {ref: live for ref, live in deletions.items() if ref not in retained}
    return replace(plan, deletions=deletions, retained=retained, untracked_refs=untracked_refs)


def _select_ready_steps(plan: Plan, desired: DesiredState) -> list[ApplyStep]:
    """Return the valid steps of `plan` that correct drift or belong to the earliest unfinished wave."""
    valid_steps = [step for step in plan.steps if not step.dry_run.failure]
    if not (rollout_steps := plan.rollout_steps):
        return valid_steps
    unfinished = [
        desired.objects[ref]
        for ref in (*plan.unhealthy, *plan.nonblocking_failures)
        if ref in desired.objects
    ]
    # The correction of an existing object may be throttled, which must not block other objects.
    unfinished += (
        step.desired for step in plan.steps if not step.is_drift_correction or not step.dry_run.live
    )
    current_wave = min(item.wave for item in unfinished)
    wave_steps = [
        step for step in valid_steps if not step.is_drift_correction and step.desired.wave == current_wave
    ]
    wave_steps = exclude_dependent_builds(wave_steps, plan, desired)
    if wave_steps and any(step.dry_run.failure for step in rollout_steps):
        # Apply one stage at a time, so that deferred steps are validated as early as possible.
        first_stage = min(step.stage for step in wave_steps)
        wave_steps = [step for step in wave_steps if step.stage == first_stage]
    return [*(step for step in valid_steps if step.is_drift_correction), *wave_steps]


def _throttle_corrections(plan: Plan, backoff_delays: Mapping[ObjectRef, float]) -> Plan:
    """Return `plan` with the drift corrections in `backoff_delays` reported as drift, and no longer ready."""
    ready_steps, throttled, drifted, unhealthy = [], {}, dict(plan.drifted), dict(plan.unhealthy)
    for step in plan.ready_steps:
        if not step.is_drift_correction or step.ref not in backoff_delays:
            ready_steps.append(step)
            continue
        throttled[step.ref] = backoff_delays[step.ref]
        if not step.dry_run.live:
            unhealthy[step.ref] = MISSING
        fields, manager = step.changed_fields, step.dry_run.conflicting_manager
        reason = (
            f"{manager or 'another client'} keeps changing {format_truncated_list(fields) or 'the object'}, "
            "so drift correction is throttled; stop that client, or use spec.ignore"
        )
        drifted[step.ref] = Drift(fields, manager, reason)
    return replace(plan, ready_steps=ready_steps, throttled=throttled, drifted=drifted, unhealthy=unhealthy)
