"""Pure functions that turn the status of a build into events, by comparing it with what was last reported."""

import re
from collections.abc import Collection
from typing import NamedTuple

from kustodian.api.build import KustomizeBuild
from kustodian.api.notifier import EventType, NotificationEvent, ReportedState
from kustodian.api.readiness import BuildPhase, BuildSummary, summarize_build
from kustodian.api.status import Condition, Reason
from kustodian.api.tracking import FAILURE_REASONS, get_tracking_condition
from kustodian.delivery.model.formatting import format_truncated_list

_COMMIT_PATTERN = re.compile(r"\b(?:[0-9a-f]{64}|[0-9a-f]{40})\b")
# Stands for the commit of a failure that has none, such as an unreachable repository.
_NO_COMMIT = "none"


class _Transition(NamedTuple):
    types: tuple[EventType, ...]
    """The event types that describe the transition, most specific first."""
    commit: str
    reason: str
    message: str


def detect_events(
    build: KustomizeBuild, reported: ReportedState, subscribed_types: Collection[EventType], timestamp: str
) -> tuple[ReportedState, list[NotificationEvent]]:
    """Return the new state of `build`, and its events of `subscribed_types` since `reported`."""
    if build.spec.suspend or build.metadata.deletion_timestamp:
        return reported, []
    summary = summarize_build(build)
    head_failure = _get_head_failure(build)
    reported, ready_transition = _detect_ready_transition(
        build, summary, reported, is_head_failing=bool(head_failure)
    )
    reported, head_transition = _detect_head_failure(head_failure, summary, reported)
    reported, drift_transition = _detect_drift(build, reported)
    events = [
        NotificationEvent(
            type=event_types[0],
            namespace=build.metadata.namespace,
            name=build.metadata.name,
            commit=commit,
            reason=reason,
            message=message,
            time=timestamp,
        )
        for types, commit, reason, message in filter(
            None, (ready_transition, head_transition, drift_transition)
        )
        if (event_types := [event_type for event_type in types if event_type in subscribed_types])
    ]
    return reported, events


def _detect_ready_transition(
    build: KustomizeBuild, summary: BuildSummary, old: ReportedState, *, is_head_failing: bool
) -> tuple[ReportedState, _Transition | None]:
    commit = build.spec.source.commit
    types: tuple[EventType, ...] = ()
    new = old
    if summary.phase is BuildPhase.READY:
        failed_head = old.failed_head if is_head_failing else None
        if old.failed or old.failed_head != failed_head:
            types += (EventType.RECOVERED,)
        if old.deployed != commit:
            types += (EventType.DEPLOYED,)
        new = ReportedState(deployed=commit, failed_head=failed_head, drifted=old.drifted)
    elif summary.phase is BuildPhase.FAILED:
        update = {"failed": commit or _NO_COMMIT}
        if summary.reason == Reason.ROLLED_BACK and old.rolled_back != commit:
            types += (EventType.ROLLED_BACK,)
            update["rolled_back"] = commit
        # A tracked build that has no commit yet reports the failure of its head in both conditions.
        if old.failed != update["failed"] and (commit or not old.failed_head):
            types += (EventType.FAILED,)
        new = old.model_copy(update=update)
    elif summary.phase is BuildPhase.PAUSED and (plan := build.status.plan) and plan.id != old.plan:
        types = (EventType.AWAITING_APPROVAL,)
        new = old.model_copy(update={"plan": plan.id})
    return new, _Transition(types, commit, summary.reason, summary.message)


def _get_head_failure(build: KustomizeBuild) -> Condition | None:
    condition = get_tracking_condition(build)
    return condition if condition and condition.reason in FAILURE_REASONS else None


def _detect_head_failure(
    failure: Condition | None, summary: BuildSummary, old: ReportedState
) -> tuple[ReportedState, _Transition | None]:
    if not failure:
        return old, None
    match = _COMMIT_PATTERN.search(failure.message)
    commit = match[0] if match else ""
    # An unreachable repository adds nothing to a failure that is already reported.
    if old.failed_head == commit or (old.failed_head and not commit):
        return old, None
    new = old.model_copy(update={"failed_head": commit or _NO_COMMIT})
    if (
        summary.phase is BuildPhase.FAILED
        and summary.reason == failure.reason
        and old.failed in (commit, _NO_COMMIT)
    ):
        return new, None
    return new, _Transition((EventType.FAILED,), commit, failure.reason, failure.message)


def _detect_drift(build: KustomizeBuild, old: ReportedState) -> tuple[ReportedState, _Transition | None]:
    entries = build.status.drifted
    if bool(entries) == bool(old.drifted):
        return old, None
    new = old.model_copy(update={"drifted": True if entries else None})
    if not entries:
        return new, None
    message = f"These objects differ from git: {format_truncated_list(entries)}"
    return new, _Transition((EventType.DRIFTED,), build.spec.source.commit, "Drifted", message)
