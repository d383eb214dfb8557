"""A suspended build applies nothing, prunes nothing and corrects no drift."""

from kustodian.api.status import Reason
from kustodian.controllers.build.context import ReconcileContext
from kustodian.controllers.build.result import ReconcileResult
from kustodian.delivery.planning.revisions import get_render_inputs


def suspend_build(context: ReconcileContext) -> ReconcileResult:
    """Stop watching and rendering. Ready stays unchanged, unless it would be True for an unapplied spec."""
    context.state.stop_background_work()
    ready, revision = context.build.status.get_condition("Ready"), context.inventory.record.current_revision
    is_unapplied = revision is not None and revision.spec != get_render_inputs(context.build.spec)
    if not ready or (ready.status == "True" and is_unapplied):
        return ReconcileResult(
            Reason.PROGRESSING, "The build is suspended; `kustodian resume` applies its spec"
        )
    return ReconcileResult()
