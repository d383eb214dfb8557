"""Pure functions that compute the next status of a build."""

from collections.abc import Iterable
from typing import TypedDict

from kustodian.api.build import KustomizeBuild
from kustodian.api.inventory import PENDING_DELETION
from kustodian.api.status import (
    MAX_STATUS_ENTRIES,
    BuildStatus,
    Condition,
    HistoryEntry,
    ObjectStatusEntry,
    PendingPlan,
    Reason,
    UsedPlugin,
)
from kustodian.api.tracking import UP_TO_DATE
from kustodian.controllers.build.result import ReconcileResult
from kustodian.delivery.model.formatting import truncate_words
from kustodian.delivery.model.inventory import Inventory
from kustodian.delivery.model.plan import Action, Plan
from kustodian.kube.object_ref import ObjectRef

_MAX_MESSAGE_LENGTH = 16_000
_MAX_HISTORY_LENGTH = 10
_MAX_FIELD_COUNT = 20
_MAX_FIELD_LENGTH = 200


class StatusUpdate(TypedDict, total=False):
    """The fields of `BuildStatus` to change. Those that are left out keep their value."""

    observed_generation: int
    conditions: list[Condition]
    attempted_commit: str
    applied_commit: str | None
    healthy_commit: str | None
    last_handled_request: str | None
    object_count: int
    plan: PendingPlan | None
    pending_deletions: list[ObjectStatusEntry] | None
    omitted_pending_deletion_count: int | None
    retained: list[ObjectStatusEntry] | None
    omitted_retained_count: int | None
    drifted: list[ObjectStatusEntry] | None
    omitted_drifted_count: int | None
    skipped: list[ObjectStatusEntry] | None
    omitted_skipped_count: int | None
    plugins: list[UsedPlugin] | None
    history: list[HistoryEntry]


def compute_condition_update(
    build: KustomizeBuild, old_status: BuildStatus, result: ReconcileResult, timestamp: str
) -> StatusUpdate:
    """Return the conditions, history and pending plan that `result` gives `build` at `timestamp`."""
    generation, commit, reason = build.metadata.generation, build.spec.source.commit, result.reason
    tracking = old_status.get_condition(UP_TO_DATE) if build.spec.track else None
    tracker_conditions = [tracking] if tracking else []
    if not reason:
        conditions = [
            condition.model_copy(update={"observed_generation": generation})
            for condition in old_status.conditions
            if condition.type != UP_TO_DATE
        ]
        return StatusUpdate(observed_generation=generation, conditions=conditions + tracker_conditions)

    def build_condition(condition_type: str, status: str) -> Condition:
        old = old_status.get_condition(condition_type)
        return Condition(
            type=condition_type,
            status=status,
            reason=reason,
            message=truncate_words(result.message, _MAX_MESSAGE_LENGTH),
            observed_generation=generation,
            last_transition_time=old.last_transition_time if old and old.status == status else timestamp,
        )

    if reason is Reason.SUCCEEDED:
        conditions = [build_condition("Ready", "True")]
    else:
        abnormal_type = "Stalled" if result.is_stalled else "Reconciling"
        conditions = [build_condition("Ready", "False"), build_condition(abnormal_type, "True")]
    conditions += tracker_conditions
    if not commit:
        return StatusUpdate(observed_generation=generation, conditions=conditions, plan=None)
    history = old_status.history or []
    if not history or (history[0].commit, history[0].reason) != (commit, reason):
        older_entries = history[1:] if history and history[0].commit == commit else history
        pins = [pin.to_api_dict() for pin in build.spec.source.pins]
        pins = pins if len(pins) <= MAX_STATUS_ENTRIES else []
        history = [HistoryEntry(commit=commit, reason=reason, time=timestamp, pins=pins or None)]
        history += (_supersede_entry(entry, timestamp) for entry in older_entries)
    return StatusUpdate(
        observed_generation=generation,
        conditions=conditions,
        attempted_commit=commit,
        history=history[:_MAX_HISTORY_LENGTH],
        plan=_build_pending_plan(result.pending_plan) if result.pending_plan else None,
    )


def _supersede_entry(entry: HistoryEntry, timestamp: str) -> HistoryEntry:
    """Return `entry`, which a later commit replaced by `timestamp`, with a final reason."""
    if entry.reason not in (Reason.PROGRESSING, Reason.DEPENDENCY_NOT_READY):
        return entry
    return entry.model_copy(update={"reason": "Superseded", "time": timestamp})


def compute_detail_update(
    result: ReconcileResult, inventory: Inventory, last_handled_request: str | None
) -> StatusUpdate:
    """Return the commits and object count of `inventory`, and the plugins and object lists of `result`."""
    record = inventory.record
    update = StatusUpdate(
        last_handled_request=last_handled_request,
        object_count=len(inventory.owned_refs),
        applied_commit=record.applied_commit,
        healthy_commit=record.healthy_revision.commit if record.healthy_revision else None,
    )
    if result.plugins is not None:
        update["plugins"] = result.plugins or None
    if not (plan := result.active_plan):
        return update
    return update | _compute_object_lists(plan) | _compute_pending_deletions(plan, inventory)


def _compute_pending_deletions(plan: Plan, inventory: Inventory) -> StatusUpdate:
    refs = sorted(ref for ref, entry in inventory.entries.items() if entry.state == PENDING_DELETION)
    entries = [_build_entry(ref, plan.deletion_delays.get(ref)) for ref in refs[:MAX_STATUS_ENTRIES]]
    return StatusUpdate(
        pending_deletions=entries or None, omitted_pending_deletion_count=_count_omitted(len(refs))
    )


def _compute_object_lists(plan: Plan) -> StatusUpdate:
    nondeterministic_reason = "values that differ with each render keep their live value"
    skipped = {**dict.fromkeys(plan.nondeterministic_refs, nondeterministic_reason), **plan.skipped}
    drifted = [
        _build_entry(ref, drift.reason, drift.fields, drift.conflicting_manager)
        for ref, drift in sorted(plan.drifted.items())[:MAX_STATUS_ENTRIES]
    ]
    return StatusUpdate(
        retained=[_build_entry(*item) for item in sorted(plan.retained.items())[:MAX_STATUS_ENTRIES]] or None,
        omitted_retained_count=_count_omitted(len(plan.retained)),
        skipped=[_build_entry(*item) for item in sorted(skipped.items())[:MAX_STATUS_ENTRIES]] or None,
        omitted_skipped_count=_count_omitted(len(skipped)),
        drifted=drifted or None,
        omitted_drifted_count=_count_omitted(len(plan.drifted)),
    )


def _build_pending_plan(plan: Plan) -> PendingPlan:
    # Steps that modify live values come first, in case the list is truncated.
    steps = sorted(
        (step for step in plan.rollout_steps if step.is_visible),
        key=lambda step: (not step.dry_run.modifies_live_values, step.ref),
    )
    creations = [step.ref for step in steps if step.action is Action.CREATE]
    changes = [step for step in steps if step.action is not Action.CREATE]
    change_entries = [
        _build_entry(step.ref, f"it would be {step.action}", step.changed_fields)
        for step in changes[:MAX_STATUS_ENTRIES]
    ]
    return PendingPlan(
        id=plan.id,
        create=[_build_entry(ref) for ref in creations[:MAX_STATUS_ENTRIES]] or None,
        change=change_entries or None,
        delete=[_build_entry(ref) for ref in sorted(plan.deletions)[:MAX_STATUS_ENTRIES]] or None,
        omitted_count=_count_omitted(len(creations), len(changes), len(plan.deletions)),
    )


def _build_entry(
    ref: ObjectRef, reason: str | None = None, fields: Iterable[str] = (), manager: str = ""
) -> ObjectStatusEntry:
    return ObjectStatusEntry(
        kind=ref.kind,
        namespace=ref.namespace or None,
        name=ref.name,
        fields=[field[:_MAX_FIELD_LENGTH] for field in list(fields)[:_MAX_FIELD_COUNT]] or None,
        manager=manager or None,
        reason=reason,
    )


def _count_omitted(*list_lengths: int) -> int | None:
    return sum(max(length - MAX_STATUS_ENTRIES, 0) for length in list_lengths) or None
