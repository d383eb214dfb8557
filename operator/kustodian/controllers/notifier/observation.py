"""Pure functions that record the selected builds in the status of a notifier."""

from collections.abc import Callable, Mapping, Sequence

from kustodian.api.build import KustomizeBuild
from kustodian.api.names import NamespacedName
from kustodian.api.notifier import (
    EventType,
    KustomizeNotifier,
    NotificationEvent,
    NotifierStatus,
    ReportedState,
)
from kustodian.controllers.head_verdicts import HeadVerdict
from kustodian.controllers.notifier.commit_results import (
    carry_abandoned_commits,
    compute_commit_result,
    compute_foreign_result,
)
from kustodian.controllers.notifier.transitions import detect_events

# These limits keep a notifier under etcd's 1.5 MiB.
MAX_SELECTED_BUILDS = 2000
_MAX_PENDING_EVENTS = 2000
_MAX_MESSAGE_BYTES = 1000
_MAX_TOTAL_MESSAGE_BYTES = 250_000

BuildVersions = Mapping[NamespacedName, Sequence[KustomizeBuild]]
"""The versions of each selected build since the last reconcile, oldest first. Other shards' have none."""


def record_events(
    notifier: KustomizeNotifier,
    builds: BuildVersions,
    timestamp: str,
    corrections: Sequence[NotificationEvent] = (),
) -> NotifierStatus:
    """Return the status of `notifier` with drift `corrections` and the events of `builds` at `timestamp`."""
    status = notifier.status
    reported, events = {}, list(status.pending_events)
    if EventType.DRIFTED in notifier.spec.events:
        events += [
            event
            for event in corrections
            if (event.namespace, event.name) in builds and event not in status.pending_events
        ]
    for key, versions in builds.items():
        state = status.reported.get(str(key))
        for build in versions:
            event_types = set(notifier.spec.events)
            if state is None and _predates_notifier(build, notifier):
                event_types.discard(EventType.DEPLOYED)
            state, new_events = detect_events(build, state or ReportedState(), event_types, timestamp)
            events += new_events
        if state is not None:
            reported[str(key)] = state
    dropped_count = (status.dropped_events or 0) + max(len(events) - _MAX_PENDING_EVENTS, 0)
    return status.model_copy(
        update={
            "reported": reported,
            "pending_events": _truncate_messages(events[-_MAX_PENDING_EVENTS:]),
            "dropped_events": dropped_count or None,
            "results": {},
            "commit_statuses": [],
        }
    )


def record_results(
    notifier: KustomizeNotifier,
    builds: BuildVersions,
    get_verdict: Callable[[NamespacedName], HeadVerdict | None],
) -> NotifierStatus:
    """Return the status of `notifier` with the results of `builds`, using the tracker's `get_verdict`."""
    results = {}
    for key, versions in builds.items():
        result = notifier.status.results.get(str(key))
        is_foreign = key.namespace != notifier.key.namespace
        compute_result = compute_foreign_result if is_foreign else compute_commit_result
        for build in versions:
            if new_result := compute_result(build, get_verdict(key), result):
                result = carry_abandoned_commits(new_result, result)
        if result:
            results[str(key)] = result
    active_commits = {result.commit for result in results.values()}
    for name, result in results.items():
        if result.abandoned:
            abandoned = {
                commit: state for commit, state in result.abandoned.items() if commit in active_commits
            }
            results[name] = result.model_copy(update={"abandoned": abandoned or None})
    return notifier.status.model_copy(update={"results": results, "reported": {}, "pending_events": []})


def _predates_notifier(build: KustomizeBuild, notifier: KustomizeNotifier) -> bool:
    """Return whether `build` reached its state before `notifier` selected it."""
    changed_at = build.status.history[0].time if build.status.history else ""
    created_at = notifier.metadata.creation_timestamp or ""
    if notifier.status.observed_generation == notifier.metadata.generation:
        return changed_at < created_at
    return changed_at <= created_at or notifier.metadata.generation > 1


def _truncate_messages(events: Sequence[NotificationEvent]) -> list[NotificationEvent]:
    max_bytes = min(_MAX_MESSAGE_BYTES, _MAX_TOTAL_MESSAGE_BYTES // max(len(events), 1))
    ellipsis = "…"
    return [
        event
        if len(message := event.message.encode()) <= max_bytes
        else event.model_copy(
            update={
                "message": message[: max_bytes - len(ellipsis.encode())].decode(errors="ignore") + ellipsis
            }
        )
        for event in events
    ]
