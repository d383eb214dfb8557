"""Pure functions that schedule delivery attempts, and record their outcome in the status of a notifier."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from kustodian.api.notifier import (
    DeliveryState,
    KustomizeNotifier,
    NotificationEvent,
    NotifierReason,
    NotifierStatus,
    PostedStatus,
)
from kustodian.api.status import Condition
from kustodian.concurrency.backoff import compute_backoff_delay
from kustodian.controllers.notifier.commit_statuses import merge_posted_statuses

_QUIET_SECONDS = 3.0
_QUIET_SECONDS_DURING_ROLLOUT = 10.0
_MAX_BATCH_SECONDS = 60.0
_HOLD_SECONDS = 90.0
_INITIAL_RETRY_SECONDS = 1.0
_MAX_RETRY_SECONDS = 300.0


@dataclass(frozen=True)
class AttemptOutcome:
    """What an attempt delivered, and why it failed if it did."""

    events: Sequence[NotificationEvent] = ()
    statuses: Sequence[PostedStatus] = ()
    reason: NotifierReason = NotifierReason.SUCCEEDED
    message: str = ""
    retry_after_seconds: float | None = None


def format_time(seconds: float) -> str:
    """Return the Unix time `seconds` in RFC 3339, with milliseconds."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def compute_batch_deadline(events: Sequence[NotificationEvent], *, is_rollout_active: bool) -> float:
    """Return the Unix time at which to send `events`. More are likely to follow if `is_rollout_active`."""
    quiet_seconds = _QUIET_SECONDS_DURING_ROLLOUT if is_rollout_active else _QUIET_SECONDS
    return min(_parse_time(events[-1].time) + quiet_seconds, _parse_time(events[0].time) + _MAX_BATCH_SECONDS)


def compute_attempt_time(
    status: NotifierStatus, work_due_at: float | None, inputs_version: str, shard: str
) -> float | None:
    """Return the Unix time of the next attempt by `shard`, or None if none is needed.

    `work_due_at` is None if there is nothing to send. A new `inputs_version` ends a backoff, and has the
    configuration validated. It does not end the wait for a rate limit.
    """
    delivery = status.delivery
    has_new_inputs = delivery.inputs_version != inputs_version
    if work_due_at is None and not has_new_inputs and not delivery.failure_count and not delivery.holder:
        return None
    times = [work_due_at or 0.0]
    is_rate_limited = any(item.reason == NotifierReason.RATE_LIMITED for item in status.conditions)
    if delivery.retry_time and (is_rate_limited or not has_new_inputs):
        times.append(_parse_time(delivery.retry_time))
    # The previous leader of this shard has stopped, so its hold need not expire first.
    if delivery.hold_expiry_time and delivery.holder != shard:
        times.append(_parse_time(delivery.hold_expiry_time))
    return max(times)


def record_hold(status: NotifierStatus, shard: str, now: float) -> NotifierStatus:
    """Return `status` with the exclusive right of `shard` to send, from the Unix time `now`."""
    hold = {"holder": shard, "hold_expiry_time": format_time(now + _HOLD_SECONDS)}
    return status.model_copy(update={"delivery": status.delivery.model_copy(update=hold)})


def record_outcome(
    notifier: KustomizeNotifier, outcome: AttemptOutcome, inputs_version: str, now: float
) -> NotifierStatus:
    """Return the status of `notifier` with the `outcome` at `now` of an attempt with `inputs_version`."""
    status = notifier.status
    delivery = DeliveryState(inputs_version=inputs_version)
    is_ready = outcome.reason is NotifierReason.SUCCEEDED
    if not is_ready:
        failure_count = status.delivery.failure_count
        backoff_seconds = compute_backoff_delay(_INITIAL_RETRY_SECONDS, _MAX_RETRY_SECONDS, failure_count)
        retry_time = format_time(now + max(outcome.retry_after_seconds or 0, backoff_seconds))
        delivery = delivery.model_copy(update={"failure_count": failure_count + 1, "retry_time": retry_time})
    timestamp = f"{datetime.fromtimestamp(now, UTC):%FT%TZ}"
    old_times = {item.status: item.last_transition_time for item in status.conditions}
    condition = Condition(
        type="Ready",
        status=str(is_ready),
        reason=outcome.reason,
        message=outcome.message,
        observed_generation=notifier.metadata.generation,
        last_transition_time=old_times.get(str(is_ready), timestamp),
    )
    delivered = set(map(_identify_event, outcome.events))
    return status.model_copy(
        update={
            "conditions": [condition],
            "delivery": delivery,
            "last_delivery_time": timestamp if delivered or outcome.statuses else status.last_delivery_time,
            "pending_events": [
                item for item in status.pending_events if _identify_event(item) not in delivered
            ],
            "commit_statuses": merge_posted_statuses(status, notifier.spec.context, outcome.statuses),
        }
    )


def _identify_event(event: NotificationEvent) -> NotificationEvent:
    """Return `event` without its message, which may be truncated further while it is being sent."""
    return event.model_copy(update={"message": ""})


def _parse_time(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()
