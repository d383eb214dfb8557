"""Observes the cluster and creates a plan, for the rollout, drift correction and finalization alike."""

import time
from dataclasses import replace
from typing import NamedTuple

from kustodian.controllers.build.caches.renders import Render
from kustodian.controllers.build.context import ReconcileContext
from kustodian.delivery.model.desired import DesiredState
from kustodian.delivery.model.observation import Observation
from kustodian.delivery.model.plan import Plan
from kustodian.delivery.observe.observer import ObservationCache, observe_objects
from kustodian.delivery.planning import inventory_updates
from kustodian.delivery.planning.planner import create_plan
from kustodian.delivery.planning.revisions import is_changed_by_upgrade, select_applied_objects
from kustodian.runtime.requeue import Requeue

# No watch event shows that a write has reached the API server's admission plugins.
_PROPAGATION_POLL_SECONDS = 0.2


class PlanningResult(NamedTuple):
    """A plan, the observation that it rests on, and when it may change without a watch event."""

    plan: Plan
    observation: Observation
    requeue: Requeue


async def refresh_plan(
    context: ReconcileContext,
    desired: DesiredState,
    cache: ObservationCache,
    *,
    is_preapproved: bool = False,
    is_upgrade: bool = False,
) -> PlanningResult:
    """Observe the objects of `desired` through `cache`, plan, and record in the inventory what was observed.

    `is_preapproved` and `is_upgrade` are as for `create_plan`.
    """
    policy, inventory, state = context.policy, context.inventory, context.state
    state.recent_writes.evict_expired(time.monotonic())
    recent_writes = state.recent_writes.list_items()
    state.recent_deletions.evict_expired(time.monotonic())
    recent_deletions = state.recent_deletions.list_items()
    may_skip_dry_run = not policy.requires_approval and not inventory.record.current_revision
    with context.metrics.time_phase("plan"):
        async with context.cancellation.allow_interruption():
            observation = await observe_objects(
                context.target, policy, desired, inventory, cache, may_skip_dry_run=may_skip_dry_run
            )
        inventory_updates.record_observation(inventory, desired, observation)
        now = time.monotonic()
        state.drift_backoff.evict_expired(now)
        plan = create_plan(
            policy,
            desired,
            inventory,
            observation,
            recent_writes=recent_writes,
            recent_deletions=recent_deletions,
            is_preapproved=is_preapproved,
            is_upgrade=is_upgrade,
            backoff_delays=state.drift_backoff.get_remaining_delays(now),
        )
    inventory_updates.record_unchanged_and_untracked(inventory, plan)
    for refs in (
        observation.health_checked_refs,
        observation.stale_refs,
        plan.drifted,
        plan.skipped,
        plan.conflicts,
        plan.blocking_failures,
        [step.ref for step in plan.steps],
    ):
        state.live_objects.watch_status(refs)
    awaits_propagation = (recent_writes or recent_deletions) and any(
        step.dry_run.failure for step in plan.steps
    )
    return PlanningResult(
        plan, observation, Requeue(_PROPAGATION_POLL_SECONDS if awaits_propagation else None)
    )


def migrate_inventory(context: ReconcileContext, render: Render) -> None:
    """Recompute the inventory's digests from `render`, if they were made with another digest key.

    The loss of that key, or of the inventory, is also the loss of the record of which Jobs have run.
    """
    inventory, key_id = context.inventory, context.policy.hasher.key_id
    record = inventory.record
    is_key_lost = record.key_id != key_id and (
        record.job_results or any(entry.job_digest for entry in inventory.entries.values())
    )
    if is_key_lost or (context.state.was_deployed and not record.current_revision):
        inventory_updates.record_lost_job_history(inventory)
    inventory_updates.migrate_digests(inventory, render.desired, render.revision, key_id)


def stabilize_render(context: ReconcileContext, render: Render) -> Render:
    """Return `render`, or the applied objects if a plugin rendered the same inputs differently.

    The cluster's version and API list are inputs too.
    """
    record = context.inventory.record
    applied_revision = record.current_revision if record.is_fully_applied else None
    if (
        render.is_deterministic
        or applied_revision is None
        or applied_revision == render.revision
        or applied_revision.inputs_digest != render.revision.inputs_digest
        or (record.capabilities and record.capabilities.digest != render.capabilities_digest)
        or is_changed_by_upgrade(render.revision, record)
    ):
        return render
    desired = select_applied_objects(render.desired, context.inventory, is_nondeterministic=True)
    return replace(render, desired=desired, revision=applied_revision)
