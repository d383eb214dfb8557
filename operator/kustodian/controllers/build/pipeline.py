"""One reconcile of one build: spec → render → plan → apply → health → prune.

It is level-triggered and never waits for the cluster. A watch event or the returned requeue delay starts
the next reconcile.
"""

from dataclasses import replace

from kustodian.api.readiness import is_ready_as_dependency
from kustodian.api.tracking import get_tracking_condition
from kustodian.controllers.build.caches.renders import Render
from kustodian.controllers.build.context import ReconcileContext
from kustodian.controllers.build.result import ReconcileResult
from kustodian.controllers.build.steps.dependencies import check_dependencies, record_ownership_requests
from kustodian.controllers.build.steps.drift import correct_drift
from kustodian.controllers.build.steps.finalize import finalize_build
from kustodian.controllers.build.steps.rollback import (
    build_rollback_result,
    clear_outdated_rollback,
    is_rolled_back,
    should_roll_back,
    start_rollback,
)
from kustodian.controllers.build.steps.rollout import roll_out_render
from kustodian.controllers.build.steps.suspend import suspend_build
from kustodian.delivery.planning import inventory_updates
from kustodian.delivery.planning.revisions import get_render_inputs
from kustodian.delivery.ssa.ignore_rules import find_ignore_error
from kustodian.errors import BuildError
from kustodian.manifest.values import JsonObject

# A slower render continues in the background, and drift is corrected in the meantime.
_RENDER_WAIT_SECONDS = 0.4


async def reconcile_build(context: ReconcileContext) -> ReconcileResult:
    """Run the steps that `context.build` needs, and return what to report."""
    build = context.build
    if not build.spec.suspend:
        _invalidate_outdated_state(context)
    if build.metadata.deletion_timestamp:
        return await finalize_build(context)
    if build.spec.suspend:
        return suspend_build(context)
    # Drift is not corrected either, because that could overwrite the fields that the rule should protect.
    if error := find_ignore_error(build.spec.ignore):
        return ReconcileResult.from_render_error(error)
    result = await _deploy_or_roll_back(context)
    if result.is_blocked:
        drift_plan, requeue = await correct_drift(context)
        result = replace(result, active_plan=drift_plan).add_requeue(requeue)
    return result


def _invalidate_outdated_state(context: ReconcileContext) -> None:
    """Discard what a new spec or a requested reconcile makes obsolete."""
    if context.state.is_reconcile_requested(context.build):
        inventory_updates.invalidate_fingerprints(context.inventory)
        inventory_updates.clear_failed_jobs(context.inventory)
    inventory_updates.record_ignore_rules(context.inventory, context.policy)
    context.state.reset_for_new_spec(context.build)


async def _deploy_or_roll_back(context: ReconcileContext) -> ReconcileResult:
    spec, inventory = context.build.spec, context.inventory
    if not spec.source.commit:
        return ReconcileResult.from_missing_commit(get_tracking_condition(context.build))
    if message := await context.target.health_evaluator.find_invalid_expression():
        return ReconcileResult.from_render_error(BuildError(f"spec.{message}"))
    clear_outdated_rollback(context)
    if not is_rolled_back(inventory.record):
        result = await _deploy_revision(context, get_render_inputs(spec))
        if not should_roll_back(spec, inventory.record, result):
            return result
        start_rollback(context, result)
    assert inventory.record.healthy_revision
    result = await _deploy_revision(context, inventory.record.healthy_revision.spec, is_rollback=True)
    return build_rollback_result(spec, inventory.record, result)


async def _deploy_revision(
    context: ReconcileContext, render_inputs: JsonObject, *, is_rollback: bool = False
) -> ReconcileResult:
    """Render the spec fields `render_inputs`, and roll the render out once the dependencies are Ready."""
    render = await context.state.renders.get_render(context.build, render_inputs, _RENDER_WAIT_SECONDS)
    if not isinstance(render, Render):
        return ReconcileResult.from_render_error(render) if render else ReconcileResult(is_blocked=True)
    skips_dependencies = is_rollback or _is_deployed(context, render)
    if not skips_dependencies and (result := await check_dependencies(context)):
        result = result.add_requeue(await record_ownership_requests(context, render))
    else:
        result = await roll_out_render(context, render, is_preapproved=is_rollback)
    return replace(result, plugins=render.plugins)


def _is_deployed(context: ReconcileContext, render: Render) -> bool:
    """Return whether the build is Ready at `render`, which a dependency that fails later does not undo."""
    current_revision = context.inventory.record.current_revision
    return (
        is_ready_as_dependency(context.build)
        and current_revision is not None
        and current_revision.inputs_digest == render.revision.inputs_digest
    )
