"""What a reconciler returns to the work queue: when to reconcile the same key again."""

from dataclasses import dataclass

from kustodian.concurrency.backoff import ExponentialBackoff


@dataclass(frozen=True, slots=True)
class Requeue:
    """`Requeue()` waits for the next watch event. `a | b` satisfies both."""

    after_seconds: float | None = None
    """The delay until the reconciler's next deadline."""
    with_backoff: bool = False
    """Whether to retry a failure that may resolve without a watch event."""

    def __or__(self, other: Requeue) -> Requeue:
        delays = [delay for delay in (self.after_seconds, other.after_seconds) if delay is not None]
        return Requeue(min(delays, default=None), self.with_backoff or other.with_backoff)


def create_retry_backoff() -> ExponentialBackoff:
    """Create the backoff for retries of a failed reconcile or fetch."""
    return ExponentialBackoff(0.5, 60.0, jitter=0.2)
