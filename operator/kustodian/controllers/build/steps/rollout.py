"""Rolls a render out as far as is possible now: plan, apply wave by wave, check health, and prune."""

import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from kustodian.api import names
from kustodian.api.build import KustomizeBuild
from kustodian.api.events import EventReason
from kustodian.api.status import Reason
from kustodian.controllers.build.caches.renders import Render
from kustodian.controllers.build.context import ReconcileContext
from kustodian.controllers.build.result import ReconcileResult
from kustodian.controllers.build.steps.apply import apply_steps, report_throttled_corrections
from kustodian.controllers.build.steps.finalize import add_finalizer
from kustodian.controllers.build.steps.plan import migrate_inventory, refresh_plan, stabilize_render
from kustodian.controllers.build.steps.prune import prune_unneeded_objects
from kustodian.controllers.build.steps.secret_digests import record_secret_digests
from kustodian.delivery.model.formatting import format_truncated_list
from kustodian.delivery.model.health import DELETING, Health, HealthStatus
from kustodian.delivery.model.observation import Observation
from kustodian.delivery.model.plan import Plan
from kustodian.delivery.observe.observer import resolve_hook_event
from kustodian.delivery.planning import inventory_updates
from kustodian.delivery.planning.hook_events import select_hooks
from kustodian.delivery.planning.job_history import find_restored_jobs
from kustodian.delivery.planning.revisions import is_changed_by_upgrade, is_reverting
from kustodian.kube.object_ref import ObjectRef
from kustodian.runtime.requeue import Requeue

# An apply that fails although its dry run passed is attempted once more, after a new dry run.
_MAX_APPLY_ATTEMPTS = 2
# A rollout that is healthy within this time costs no request for Pods.
_FIRST_POD_READ_DELAY_SECONDS = 1.0


async def roll_out_render(
    context: ReconcileContext, render: Render, *, is_preapproved: bool = False
) -> ReconcileResult:
    """Plan and apply `render` until no step is ready. A rollback `is_preapproved`."""
    inventory, state = context.inventory, context.state
    await add_finalizer(context)
    migrate_inventory(context, render)
    render = stabilize_render(context, render)
    previous_render, previous_record = state.renders.active_render, inventory.record
    hook_event = await resolve_hook_event(context.target, render.desired, render.revision, inventory.record)
    render = replace(render, desired=select_hooks(render.desired, hook_event))
    failure_counts: Counter[ObjectRef] = Counter()
    while True:
        plan, observation, requeue = await refresh_plan(
            context,
            render.desired,
            state.rollout_cache,
            is_preapproved=is_preapproved,
            is_upgrade=is_changed_by_upgrade(render.revision, inventory.record),
        )
        if state.had_finalizer and (jobs := find_restored_jobs(inventory, plan)):
            inventory_updates.assume_jobs_completed(inventory, jobs)
            job_names = format_truncated_list([job.ref for job in jobs])
            message = f"Assumed that {job_names} completed before the restore"
            context.events.record_normal(EventReason.JOBS_NOT_RERUN, message)
            continue
        if result := _find_blocker(context.build, plan):
            should_release = bool(plan.conflicts) or not context.policy.requires_approval
            inventory_updates.record_blocked_plan(inventory, plan, render.desired, release=should_release)
            return result.add_requeue(requeue)

        inventory_updates.record_intent(inventory, plan, render.desired, observation, render.revision)
        inventory_updates.record_chart_context(inventory, hook_event, render.capabilities_digest)
        _activate_plan(context, render, plan)
        requeue |= report_throttled_corrections(context, plan)
        if plan.ready_steps:
            # Saved with the intent, since a newer spec or a crash may end the reconcile after any apply.
            record_secret_digests(context, previous_render, previous_record)
            failures = await apply_steps(context, render, plan.ready_steps, state.rollout_cache)
            failure_counts.update(failures.keys())
            if all(failure_counts[ref] < _MAX_APPLY_ATTEMPTS for ref in failures):
                continue
            result = ReconcileResult.from_failures(failures)
        else:
            result = await _check_health(context, render, plan)
        return (await _prune_objects(context, render, plan, observation, result)).add_requeue(requeue)


def _find_blocker(build: KustomizeBuild, plan: Plan) -> ReconcileResult | None:
    """Return why no step of `plan` may be applied: a conflict, a failed dry run, or a missing approval."""
    if plan.conflicts:
        return ReconcileResult.from_conflicts(plan.conflicts)
    if plan.blocking_failures:
        failures = {**plan.nonblocking_failures, **plan.blocking_failures}
        return ReconcileResult.from_failures(failures, is_blocked=True)
    if plan.approval_reasons and build.metadata.annotations.get(names.APPROVE) != plan.id:
        return ReconcileResult.from_pending_plan(plan, build.key)
    return None


def _activate_plan(context: ReconcileContext, render: Render, plan: Plan) -> None:
    """Make `render` the baseline for drift, start the grace period of deletions, and record its warnings."""
    context.state.renders.activate_render(render)
    context.state.prune_grace_timer.track_deletions(plan.deletions, time.monotonic())
    duplicates = [
        f"{ref} ({', '.join(entries)})" for ref, entries in render.desired.duplicate_entries.items()
    ]
    if duplicates:
        message = f"Kept only the effective entry of each duplicate in {format_truncated_list(duplicates)}"
        context.events.record_warning(EventReason.DUPLICATE_ENTRY, message)
    if plan.nondeterministic_refs:
        object_names = format_truncated_list(plan.nondeterministic_refs)
        message = f"Values that differ with each render keep their live value in {object_names}"
        context.events.record_warning(EventReason.UNSTABLE_RENDER, message)


async def _check_health(context: ReconcileContext, render: Render, plan: Plan) -> ReconcileResult:
    """Judge a rollout in which each step of `plan` is applied or waits for something."""
    commit, health_timer = render.revision.commit, context.state.health_timer
    if any(ref in render.desired.objects for ref in plan.nonblocking_failures):
        return ReconcileResult.from_failures(plan.nonblocking_failures)
    terminating = {ref: health for ref, health in plan.unhealthy.items() if health == DELETING}
    if not plan.rollout_steps and not terminating:
        inventory_updates.record_fully_applied(context.inventory, commit)
    if unhealthy := plan.unhealthy if context.policy.wait or plan.rollout_steps else terminating:
        return await _check_unhealthy_objects(context, unhealthy)
    context.state.rollout_cache.health.causes.clear()
    if deferred_refs := [
        step.ref for step in plan.steps if not step.is_drift_correction or step.dry_run.failure
    ]:
        message = f"Waiting for the API server to accept {format_truncated_list(deferred_refs)}"
        return ReconcileResult(Reason.PROGRESSING, message)

    if (waited_seconds := health_timer.get_elapsed_seconds(time.monotonic())) is not None:
        context.metrics.observe_phase("health", waited_seconds)
    health_timer.reset()
    inventory_updates.record_healthy_revision(context.inventory, render.revision)
    return ReconcileResult(Reason.SUCCEEDED, f"Applied {commit}")


async def _prune_objects(
    context: ReconcileContext, render: Render, plan: Plan, observation: Observation, result: ReconcileResult
) -> ReconcileResult:
    """Execute the deletions of `plan` that the `result` of rolling out `render` permits, and update it."""
    has_succeeded = result.reason is Reason.SUCCEEDED
    # A revert that does not become healthy may be held up by any object that the reverted commit added.
    is_stuck_revert = (
        result.reason is Reason.UNHEALTHY
        and not plan.rollout_steps
        and is_reverting(render.desired, context.inventory.record)
    )
    outcome = await prune_unneeded_objects(
        context, plan, observation, is_rolling_out=not has_succeeded and not is_stuck_revert
    )
    if has_succeeded and (failures := {**plan.nonblocking_failures, **outcome.failures}):
        result = replace(ReconcileResult.from_failures(failures), is_spec_failure=False)
    result = replace(result, active_plan=replace(plan, deletion_delays=outcome.delays))
    return result.add_requeue(outcome.requeue | Requeue(with_backoff=bool(outcome.failures)))


async def _check_unhealthy_objects(
    context: ReconcileContext, unhealthy: Mapping[ObjectRef, Health]
) -> ReconcileResult:
    """Report the `unhealthy` objects with the causes that their Pods show, and schedule the next check."""
    cache, timer, now = context.state.rollout_cache.health, context.state.health_timer, time.monotonic()
    timer.start(now)
    unhealthy, poll_seconds = await cache.causes.add_causes(
        context.target.client,
        unhealthy,
        cache.get_unhealthy_workloads(),
        first_read_delay_seconds=timer.get_remaining_seconds(_FIRST_POD_READ_DELAY_SECONDS, now),
    )
    return _check_health_timeout(context, unhealthy).add_requeue(Requeue(poll_seconds, cache.needs_polling))


def _check_health_timeout(
    context: ReconcileContext, unhealthy: Mapping[ObjectRef, Health]
) -> ReconcileResult:
    """Keep waiting for the `unhealthy` objects, unless one has failed or `spec.timeout` has expired."""
    if failed := {ref: health for ref, health in unhealthy.items() if health.status is HealthStatus.FAILED}:
        return ReconcileResult.from_failed_objects(failed)
    spec, timer, now = context.build.spec, context.state.health_timer, time.monotonic()
    if remaining_seconds := timer.get_remaining_seconds(spec.timeout_seconds, now):
        return ReconcileResult.from_progressing_objects(unhealthy).add_requeue(Requeue(remaining_seconds))
    return ReconcileResult.from_failed_objects(unhealthy, f"Not healthy after {spec.timeout}: ")
