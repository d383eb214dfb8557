"""Reports the result of a reconcile in the status, and as an event if it is a new failure or success."""

from kustodian.api.events import EventReason
from kustodian.api.readiness import has_current_reason
from kustodian.api.status import Reason
from kustodian.controllers.build.context import ReconcileContext
from kustodian.controllers.build.result import ReconcileResult
from kustodian.controllers.build.status import compute_detail_update
from kustodian.delivery.model.api_failure import ApiFailure
from kustodian.kube.errors import ApiError
from kustodian.runtime.requeue import Requeue

_REASONS_WITHOUT_EVENT = (Reason.SUCCEEDED, Reason.PROGRESSING, Reason.DEPENDENCY_NOT_READY)


async def report_result(context: ReconcileContext, result: ReconcileResult) -> Requeue:
    """Write `result` to the status. Return when to retry a write that was rate-limited."""
    build, state = context.build, context.state
    if build.spec.suspend and not build.metadata.deletion_timestamp:
        return await state.status_writer.write_status(build, result)
    if not (reason := result.reason):
        return Requeue()
    details = compute_detail_update(result, context.inventory, state.last_handled_request)
    requeue = await state.status_writer.write_status(build, result, details)
    failure_id = state.outage_tracker.record_reason(reason)
    if reason is Reason.SUCCEEDED:
        _record_success(context, failure_id)
    elif result.pending_plan:
        context.events.record_normal(reason, result.message)
    elif reason not in _REASONS_WITHOUT_EVENT and not has_current_reason(build, reason):
        context.events.record_warning(reason, result.message)
    return requeue


def _record_success(context: ReconcileContext, failure_id: str | None) -> None:
    """Record that the build recovered from the failure `failure_id`, or that it became Ready at a commit."""
    commit, old_status = context.build.spec.source.commit, context.build.status
    message = f"Commit {commit[:12]} is Ready"
    if failure_id:
        context.events.record_normal(EventReason.RECOVERED, message, failure_id)
    elif old_status.healthy_commit != commit:
        context.events.record_normal(Reason.SUCCEEDED, message)


async def report_api_error(context: ReconcileContext, error: ApiError) -> None:
    """Report the `error` of a request by the operator itself, such as an inventory that exceeds a quota."""
    failure = ApiFailure.from_error(error)
    if not failure.is_transient:
        message = f"The operator cannot store its state: {failure.message}"
        await context.state.status_writer.write_status(
            context.build, ReconcileResult(Reason.APPLY_FAILED, message)
        )
