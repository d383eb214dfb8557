"""With `rollback: true`, the last healthy revision replaces a failed spec until the spec changes."""

from dataclasses import replace
from hashlib import sha256

from kustodian.api.inventory import InventoryRecord, Rollback
from kustodian.api.spec import BuildSpec
from kustodian.api.status import Reason
from kustodian.controllers.build.context import ReconcileContext
from kustodian.controllers.build.result import ReconcileResult
from kustodian.delivery.model.digest import encode_canonical_json
from kustodian.delivery.planning import inventory_updates

_MAX_STORED_MESSAGE_LENGTH = 2000


def is_rolled_back(record: InventoryRecord) -> bool:
    """Return whether `record` holds the build at its healthy revision."""
    return record.rollback is not None and record.healthy_revision is not None


def should_roll_back(spec: BuildSpec, record: InventoryRecord, result: ReconcileResult) -> bool:
    """Return whether `result` is a failure of `spec` with writes to undo. A failed dry run has none."""
    healthy, current = record.healthy_revision, record.current_revision
    return bool(
        spec.rollback and result.is_spec_failure and healthy and current and current.spec != healthy.spec
    )


def start_rollback(context: ReconcileContext, result: ReconcileResult) -> None:
    """Record in the inventory that the current spec failed with `result`."""
    message = context.state.redactor.redact_text(result.message)[:_MAX_STORED_MESSAGE_LENGTH]
    rollback = Rollback(spec_digest=_compute_spec_digest(context.build.spec), message=message)
    inventory_updates.record_rollback(context.inventory, rollback)


def clear_outdated_rollback(context: ReconcileContext) -> None:
    """End a rollback if the spec has changed since it failed."""
    rollback = context.inventory.record.rollback
    if rollback and rollback.spec_digest != _compute_spec_digest(context.build.spec):
        inventory_updates.clear_rollback(context.inventory)


def build_rollback_result(
    spec: BuildSpec, record: InventoryRecord, result: ReconcileResult
) -> ReconcileResult:
    """Combine the failure of `spec` in `record` with `result`, that of deploying the healthy revision."""
    healthy, current = record.healthy_revision, record.current_revision
    assert record.rollback and healthy
    if not result.reason:
        return result
    failure = f"{spec.source.commit} failed: {record.rollback.message}"
    if not record.is_fully_applied or current is None or current.spec != healthy.spec:
        return replace(result, message=f"{failure}\nRolling back to {healthy.commit}: {result.message}")
    suffix = "" if result.reason is Reason.SUCCEEDED else f"\n{result.message}"
    message = f"{failure}\nRolled back to {healthy.commit} until the spec changes{suffix}"
    return replace(result, reason=Reason.ROLLED_BACK, message=message, is_stalled=True)


def _compute_spec_digest(spec: BuildSpec) -> str:
    """Hash `spec` without a key, so that the digest outlives a lost key. The spec is no secret."""
    fields = spec.model_dump(mode="json", exclude={"suspend"}, exclude_defaults=True)
    return sha256(encode_canonical_json(fields)).hexdigest()[:20]
