"""Corrects drift from the last applied revision while the current spec is blocked."""

from dataclasses import replace

from kustodian.controllers.build.caches.renders import Render
from kustodian.controllers.build.context import ReconcileContext
from kustodian.controllers.build.steps.apply import apply_steps, report_throttled_corrections
from kustodian.controllers.build.steps.plan import migrate_inventory, refresh_plan, stabilize_render
from kustodian.delivery.model.plan import Plan
from kustodian.delivery.planning.hook_events import select_hooks
from kustodian.delivery.planning.revisions import select_applied_objects
from kustodian.runtime.requeue import Requeue


async def correct_drift(context: ReconcileContext) -> tuple[Plan | None, Requeue]:
    """Restore the objects that were already applied, and apply nothing new. Return the plan, if any."""
    if not (render := await _load_active_render(context)):
        return None, Requeue()
    render = replace(render, desired=select_applied_objects(render.desired, context.inventory))
    plan, _, requeue = await refresh_plan(context, render.desired, context.state.drift_cache)
    requeue |= report_throttled_corrections(context, plan)
    corrections = [step for step in plan.ready_steps if step.is_drift_correction]
    failures = await apply_steps(context, render, corrections, context.state.drift_cache)
    requeue |= Requeue(with_backoff=bool(failures or plan.nonblocking_failures))
    return plan, requeue


async def _load_active_render(context: ReconcileContext) -> Render | None:
    """Return the render of the inventory's current revision. After a restart, start it in the background."""
    renders, revision = context.state.renders, context.inventory.record.current_revision
    if not revision:
        return None
    if not renders.active_render:
        render = await renders.get_render(context.build, revision.spec, timeout_seconds=0)
        if isinstance(render, Render):
            migrate_inventory(context, render)
            render = stabilize_render(context, render)
            desired = select_hooks(render.desired, context.inventory.record.hook_event)
            renders.activate_render(replace(render, desired=desired))
    return renders.active_render
