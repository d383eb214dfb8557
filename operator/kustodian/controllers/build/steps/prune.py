"""Decides when the deletions of a plan are executed."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from kustodian.api.events import EventReason
from kustodian.controllers.build.context import ReconcileContext
from kustodian.delivery.execute.prune import prune_objects
from kustodian.delivery.model.api_failure import API_ERRORS, ApiFailure
from kustodian.delivery.model.live_metadata import LiveMetadata
from kustodian.delivery.model.observation import Observation
from kustodian.delivery.model.plan import Plan
from kustodian.delivery.observe.usage import observe_usage
from kustodian.delivery.planning import inventory_updates
from kustodian.delivery.planning.deletion_delay import (
    ROLLOUT_REASON,
    find_usage_delays,
    is_admission_restriction,
    select_rollout_delays,
)
from kustodian.kube.object_ref import SERVICE_ACCOUNT, ObjectRef
from kustodian.runtime.requeue import Requeue

# How long the finalizer of a custom resource delays the deletion of workloads that may be its controller.
_FINALIZER_TIMEOUT_SECONDS = 20.0
_CONFLICT_RETRY_SECONDS = 0.05


class PruneOutcome(NamedTuple):
    """The deletions of a plan that failed, those that wait with the reason, and when to continue."""

    failures: dict[ObjectRef, ApiFailure]
    delays: dict[ObjectRef, str]
    requeue: Requeue


async def prune_unneeded_objects(
    context: ReconcileContext, plan: Plan, observation: Observation, *, is_rolling_out: bool
) -> PruneOutcome:
    """Delete the objects of `plan` whose grace period has ended, and that no Pod needs.

    While the build `is_rolling_out`, the objects that its old Pods may need wait too.
    """
    if not plan.deletions:
        context.state.prune_timer.reset()
        return PruneOutcome({}, {}, Requeue())
    grace_timer, now = context.state.prune_grace_timer, time.monotonic()
    may_roll_back = context.build.spec.rollback and not context.inventory.record.rollback
    waiting_refs = select_rollout_delays(plan, may_roll_back=may_roll_back) if is_rolling_out else set()
    due = {
        ref: live
        for ref, live in plan.deletions.items()
        if ref not in waiting_refs and grace_timer.is_expired(ref, now)
    }
    # Pods are not watched, so an object that one of them needs is polled.
    for ref, reason in (await _check_usage(context, due, observation, is_rolling_out=is_rolling_out)).items():
        grace_timer.postpone(ref, reason, now)
        del due[ref]
    deletions = await exclude_requested_objects(context, due)
    failures, requeue = await delete_objects(context, deletions, observation)
    if restrictions := [
        ref for ref in deletions if is_admission_restriction(ref) and ref not in context.inventory.entries
    ]:
        # The writes that they rejected are validated again.
        context.state.recent_deletions.record_writes(restrictions, time.monotonic())
        requeue |= Requeue(_CONFLICT_RETRY_SECONDS)
    delays = {
        **{ref: "it is terminating" for ref, live in plan.deletions.items() if live.is_deleting},
        **dict.fromkeys(due.keys() - deletions.keys(), "another build waits to take it over"),
        **dict.fromkeys(waiting_refs, ROLLOUT_REASON),
        **grace_timer.get_reasons(now),
        **{ref: failure.message for ref, failure in failures.items()},
    }
    return PruneOutcome(failures, delays, requeue | Requeue(grace_timer.get_next_delay(now)))


async def _check_usage(
    context: ReconcileContext,
    due: Mapping[ObjectRef, LiveMetadata],
    observation: Observation,
    *,
    is_rolling_out: bool,
) -> dict[ObjectRef, str]:
    """Return the objects of `due` that are still in use, each with the reason."""
    if not (refs := [ref for ref, live in due.items() if not live.is_deleting]):
        return {}
    remaining_refs = context.inventory.entries.keys() - due.keys()
    try:
        async with context.cancellation.allow_interruption():
            usage = await observe_usage(
                context.target, refs, remaining_refs, observation.resources, is_rolling_out=is_rolling_out
            )
    except API_ERRORS as error:
        return dict.fromkeys(
            refs, f"cannot determine whether it is in use: {ApiFailure.from_error(error).message}"
        )
    deployer = ObjectRef(*SERVICE_ACCOUNT, context.build.key.namespace, context.policy.service_account_name)
    return find_usage_delays(refs, usage, deployer, is_rolling_out=is_rolling_out)


async def exclude_requested_objects(
    context: ReconcileContext, deletions: Mapping[ObjectRef, LiveMetadata]
) -> Mapping[ObjectRef, LiveMetadata]:
    """Return the `deletions` that no other build waits to take over."""
    if not deletions or not context.inventories.has_pending_transfers:
        return deletions
    requested_refs = await context.target.ownership_resolver.find_requested_refs(deletions)
    return {ref: live for ref, live in deletions.items() if ref not in requested_refs}


async def delete_objects(
    context: ReconcileContext, deletions: Mapping[ObjectRef, LiveMetadata], observation: Observation
) -> tuple[dict[ObjectRef, ApiFailure], Requeue]:
    """Execute `deletions` now. Return the failures, and when to continue with objects that remain."""
    if not deletions:
        return {}, Requeue()
    timer, now = context.state.prune_timer, time.monotonic()
    timer.start(now)
    finalizer_seconds = timer.get_remaining_seconds(_FINALIZER_TIMEOUT_SECONDS, now)
    async with context.cancellation.allow_interruption():
        result = await prune_objects(
            context.target, deletions, observation.resources, wait_for_finalizers=finalizer_seconds > 0
        )
    inventory_updates.record_deleted_objects(context.inventory, result.removed_refs)
    context.metrics.count_objects("deleted", len(result.requested_refs))
    context.events.record_writes(EventReason.PRUNED, "Deleted", sorted(result.requested_refs))
    failures = {
        ref: replace(failure, message=f"cannot be deleted: {failure.message}")
        for ref, failure in result.failures.items()
        if not failure.is_conflict
    }
    if len(failures) < len(result.failures):
        return failures, Requeue(_CONFLICT_RETRY_SECONDS)
    is_waiting = finalizer_seconds > 0 and len(result.removed_refs) < len(deletions)
    return failures, Requeue(finalizer_seconds if is_waiting else None)
