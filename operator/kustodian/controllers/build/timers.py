"""The timers of a build. Each method takes `now`, a monotonic time in seconds, and none reads a clock."""

import math
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from kustodian.kube.object_ref import ObjectRef

PRUNE_GRACE_SECONDS = 4.0
"""How long another build has to request an object that moves to it."""

# The API server's authorizer, admission plugins and schemas each observe a write through a watch.
_PROPAGATION_SECONDS = 3.0
_MIN_POSTPONEMENT_SECONDS, _MAX_POSTPONEMENT_SECONDS = 0.5, 120.0


class Timer:
    """Measures a wait that spans reconciles. One that `is_expired` has no time remaining until reset."""

    def __init__(self, *, is_expired: bool = False) -> None:
        self._is_expired = is_expired
        self._started_at: float | None = None

    def start(self, now: float) -> None:
        """Start at `now`, unless the timer is running."""
        if self._started_at is None and not self._is_expired:
            self._started_at = now

    def reset(self) -> None:
        """Stop the timer, so that the next `start` begins a new wait."""
        self._started_at, self._is_expired = None, False

    def get_elapsed_seconds(self, now: float) -> float | None:
        """Return the time from the start to `now`, or None if the timer is not running."""
        return None if self._started_at is None else now - self._started_at

    def get_remaining_seconds(self, timeout_seconds: float, now: float) -> float:
        """Return what remains of `timeout_seconds` at `now`, or 0 if the timer is not running."""
        elapsed_seconds = self.get_elapsed_seconds(now)
        return 0.0 if elapsed_seconds is None else max(timeout_seconds - elapsed_seconds, 0.0)


class _Postponement(NamedTuple):
    started_at: float
    reason: str


class PruneGraceTimer:
    """Delays the deletion of each object by `PRUNE_GRACE_SECONDS` from the first plan that deletes it."""

    def __init__(self) -> None:
        self._deadlines: dict[ObjectRef, float] = {}
        self._postponements: dict[ObjectRef, _Postponement] = {}

    def track_deletions(self, refs: Iterable[ObjectRef], now: float) -> None:
        """Start the grace period of each new object in `refs`, and cancel that of all others."""
        self._deadlines = {ref: self._deadlines.get(ref, now + PRUNE_GRACE_SECONDS) for ref in refs}
        self._postponements = {
            ref: entry for ref, entry in self._postponements.items() if ref in self._deadlines
        }

    def postpone(self, ref: ObjectRef, reason: str, now: float) -> None:
        """Extend the grace period of `ref` at `now` for `reason`, by a quarter of the time it has waited."""
        started_at = self._postponements.get(ref, (now,))[0]
        self._postponements[ref] = _Postponement(started_at, reason)
        delay = min(max((now - started_at) / 4, _MIN_POSTPONEMENT_SECONDS), _MAX_POSTPONEMENT_SECONDS)
        self._deadlines[ref] = now + delay

    def get_reasons(self, now: float) -> dict[ObjectRef, str]:
        """Return the reason of each postponement that lasts beyond `now`."""
        return {
            ref: entry.reason for ref, entry in self._postponements.items() if not self.is_expired(ref, now)
        }

    def is_expired(self, ref: ObjectRef, now: float) -> bool:
        """Return whether the grace period of `ref` has ended at `now`."""
        return now >= self._deadlines.get(ref, math.inf)

    def get_next_delay(self, now: float) -> float | None:
        """Return the time from `now` until the next grace period ends, if one is running."""
        return min((deadline - now for deadline in self._deadlines.values() if deadline > now), default=None)


class RecentWrites[Item]:
    """The objects whose write may not have reached every cache of the API server."""

    def __init__(self) -> None:
        self._batches: deque[tuple[float, list[Item]]] = deque()

    def record_writes(self, items: Iterable[Item], now: float) -> None:
        """Record that `items` were written at `now`."""
        if batch := list(items):
            self._batches.append((now + _PROPAGATION_SECONDS, batch))

    def evict_expired(self, now: float) -> None:
        """Remove the writes that have propagated by `now`."""
        while self._batches and self._batches[0][0] < now:
            self._batches.popleft()

    def list_items(self) -> list[Item]:
        """Return the objects of the recorded writes."""
        return [item for _, batch in self._batches for item in batch]
