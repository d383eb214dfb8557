"""Blocks a rollout until the builds in `spec.dependsOn` are Ready."""

from kustodian.api.names import NamespacedName
from kustodian.api.readiness import is_ready_as_dependency
from kustodian.api.status import Reason
from kustodian.controllers.build.caches.renders import Render
from kustodian.controllers.build.context import ReconcileContext
from kustodian.controllers.build.result import ReconcileResult
from kustodian.controllers.build.steps.finalize import add_finalizer
from kustodian.controllers.build.steps.plan import refresh_plan
from kustodian.delivery.model.formatting import format_truncated_list
from kustodian.delivery.model.plan import Plan
from kustodian.delivery.observe.observer import select_foreign_objects
from kustodian.delivery.planning import inventory_updates
from kustodian.delivery.planning.revisions import get_render_inputs
from kustodian.runtime.requeue import Requeue


async def check_dependencies(context: ReconcileContext) -> ReconcileResult | None:
    """Return which dependencies the build waits for, or None if all are Ready."""
    # The event of a dependency's new spec may be processed after that of the dependent's.
    revision = context.inventory.record.current_revision
    is_new_spec = not revision or revision.spec != get_render_inputs(context.build.spec)
    get_build = context.dependencies.read_build if is_new_spec else context.dependencies.get_build
    blockers = []
    for key in context.build.dependencies:
        if (dependency := await get_build(key)) and is_ready_as_dependency(dependency):
            continue
        if key.namespace != context.build.key.namespace:
            # The readers of this build may have no permission to know which builds exist there.
            blockers.append(f"{key}, which does not exist or is not Ready")
        else:
            blockers.append(f"{key}, which {'is not Ready' if dependency else 'does not exist'}")
    if not blockers:
        return None
    if cycle := await _find_cycle(context):
        message = f"spec.dependsOn has a cycle: {' -> '.join(map(str, cycle))}; remove one of its entries"
        return ReconcileResult(Reason.DEPENDENCY_NOT_READY, message, is_stalled=True, is_blocked=True)
    message = f"Waiting for the build {format_truncated_list(blockers, '; ')}"
    return ReconcileResult(Reason.DEPENDENCY_NOT_READY, message, is_blocked=True)


async def record_ownership_requests(context: ReconcileContext, render: Render) -> Requeue:
    """Record which objects `render` takes from other builds and which it releases, while the build waits.

    Otherwise an object that moves to this build would be pruned, and one that moves from it to a dependency
    would deadlock both.
    """
    foreign_objects = await select_foreign_objects(context.target, render.desired)
    plan, requeue = Plan(), Requeue()
    if foreign_objects.objects:
        await add_finalizer(context)
        plan, _, requeue = await refresh_plan(context, foreign_objects, context.state.rollout_cache)
    inventory_updates.record_blocked_plan(context.inventory, plan, render.desired, release=True)
    return requeue


async def _find_cycle(context: ReconcileContext) -> list[NamespacedName]:
    """Return the shortest dependency path from the build to itself, by breadth-first search."""
    start_key = context.build.key
    queue, predecessors = [start_key], {}
    for current_key in queue:
        build = await context.dependencies.get_build(current_key)
        for key in build.dependencies if build else ():
            if key not in predecessors:
                predecessors[key] = current_key
                queue.append(key)
        if start_key in predecessors:
            path = [start_key, current_key]
            while path[-1] != start_key:
                path.append(predecessors[path[-1]])
            return path[::-1]
    return []
