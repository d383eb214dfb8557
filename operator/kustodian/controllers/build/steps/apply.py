"""Applies the ready steps of a plan, one stage at a time, and records the writes."""

import time
from collections import Counter
from collections.abc import Collection
from itertools import groupby
from operator import attrgetter

from kustodian.api.events import EventReason
from kustodian.concurrency.tasks import run_concurrently
from kustodian.controllers.build.caches.renders import Render
from kustodian.controllers.build.context import ReconcileContext
from kustodian.delivery.execute.apply import apply_object
from kustodian.delivery.model.api_failure import ApiFailure
from kustodian.delivery.model.api_warnings import describe_warnings
from kustodian.delivery.model.formatting import format_truncated_list
from kustodian.delivery.model.plan import ApplyStep, Plan
from kustodian.delivery.observe.observer import ObservationCache
from kustodian.delivery.planning import inventory_updates
from kustodian.kube.object_ref import ObjectRef
from kustodian.runtime.requeue import Requeue

_DRIFT_EVENT_INTERVAL_SECONDS = 600


async def apply_steps(
    context: ReconcileContext, render: Render, steps: Collection[ApplyStep], cache: ObservationCache
) -> dict[ObjectRef, ApiFailure]:
    """Save the intent, apply `steps` of `render`, evict their dry runs from `cache`, and return failures.

    A failure stops the later stages, which may need the object that failed.
    """
    target, inventory = context.target, context.inventory
    applied_steps: list[ApplyStep] = []
    failures: dict[ObjectRef, ApiFailure] = {}
    warnings: list[tuple[ApplyStep, str]] = []

    async def apply_step(step: ApplyStep) -> None:
        if context.cancellation.is_superseded:
            return
        cache.dry_runs.invalidate(step.ref)
        response = await apply_object(
            target, context.policy, render.desired, step, lambda warning: warnings.append((step, warning))
        )
        if isinstance(response, ApiFailure):
            failures[step.ref] = response
        elif response and (live := target.metadata_reader.record_response(step.ref, response["metadata"])):
            inventory_updates.record_applied_object(inventory, step.desired, live)
            context.state.rollout_cache.health.record_response(step.ref, response)
            applied_steps.append(step)

    inventory_updates.record_recreation_intents(inventory, steps)
    if inventory.has_unsaved_intent:
        await context.inventories.save_inventory(inventory)
    for _, stage_steps in groupby(sorted(steps, key=attrgetter("stage")), attrgetter("stage")):
        with context.metrics.time_phase("apply"):
            await run_concurrently(list(stage_steps), apply_step)
        if failures:
            cache.dry_runs.clear()
            break
    _update_timers(context, applied_steps)
    _report_applied_steps(
        context, render.revision.commit, [step for step in applied_steps if step.is_visible]
    )
    for message in describe_warnings(warnings, render.desired.secrets):
        context.events.record_warning(EventReason.API_WARNING, message)
    context.cancellation.raise_if_superseded()
    return failures


def report_throttled_corrections(context: ReconcileContext, plan: Plan) -> Requeue:
    """Warn about each drift correction of `plan` that is in backoff, and return when the first is due."""
    for ref in plan.throttled:
        message = f"{ref}: {plan.drifted[ref].reason}"
        context.events.record_warning(EventReason.DRIFT_CORRECTION_THROTTLED, message)
    return Requeue(min(plan.throttled.values(), default=None))


def _update_timers(context: ReconcileContext, applied_steps: list[ApplyStep]) -> None:
    state, now = context.state, time.monotonic()
    state.recent_writes.record_writes(
        (step.desired for step in applied_steps if not step.is_drift_correction or not step.dry_run.live), now
    )
    for step in applied_steps:
        if step.is_drift_correction:
            state.drift_backoff.record_correction(step.ref, step.dry_run.conflicting_manager, now)
        else:
            state.health_timer.reset()


def _report_applied_steps(context: ReconcileContext, commit: str, steps: list[ApplyStep]) -> None:
    for action, object_count in Counter(step.action for step in steps).items():
        context.metrics.count_objects(action, object_count)
    if changes := [f"{step.ref} {step.action}" for step in steps if not step.is_drift_correction]:
        context.events.add_applied_changes(commit, changes)
    corrections = [
        f"{step.ref} ({format_truncated_list(step.changed_fields) or 'deleted'})"
        for step in steps
        if step.is_drift_correction
    ]
    if corrections:
        context.metrics.count_drift_corrections(context.build.key, len(corrections))
        context.events.record_normal(
            EventReason.DRIFT_CORRECTED,
            f"Corrected the drift of {format_truncated_list(corrections)}",
            deduplication_key=str(time.time() // _DRIFT_EVENT_INTERVAL_SECONDS),
        )
