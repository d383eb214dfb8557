"""The timing rules of leader election, with no I/O.

Each replica uses only its own monotonic clock. The leader may write for three quarters of the Lease's
duration after it *sent* its last renewal. A standby takes over a full duration after it *observed* it.
"""

import math

from kustodian.manifest.values import JsonObject

_WRITE_WINDOW_FRACTION = 3 / 4
_UNREACHABLE_AFTER_SECONDS = 30.0


class LeaseState:
    """What the replica `identity` knows about a Lease that it would hold for `duration_seconds`."""

    def __init__(self, identity: str, duration_seconds: int) -> None:
        self.identity = identity
        self.duration_seconds = duration_seconds
        self.metadata: JsonObject | None = None
        """That of the stored Lease, or None if it does not exist."""
        self.spec: JsonObject = {}
        self._changed_at = 0.0
        self._observed_at = -math.inf
        self._write_deadline = -math.inf

    @property
    def holder(self) -> str:
        return str(self.spec.get("holderIdentity") or "")

    @property
    def is_holder(self) -> bool:
        return self.holder == self.identity

    def record_lease(self, lease: JsonObject | None, now: float) -> None:
        """Record the `lease` that the API server returned at `now`.

        None keeps the spec: the holder of a deleted Lease may write until its term expires.
        """
        self._observed_at = now
        self.metadata = lease and lease["metadata"]
        if lease and (spec := lease.get("spec", {})) != self.spec:
            self.spec, self._changed_at = spec, now

    def record_renewal(self, sent_at: float) -> None:
        """Allow writes, after a renewal that was sent at `sent_at` has succeeded."""
        self._write_deadline = sent_at + self.duration_seconds * _WRITE_WINDOW_FRACTION

    def stop_writes(self) -> None:
        """Disallow writes until the next renewal."""
        self._write_deadline = -math.inf

    def is_leader(self, now: float) -> bool:
        """Return whether a write may start at `now`."""
        return now < self._write_deadline

    def is_api_reachable(self, now: float) -> bool:
        """Return whether the Lease was read or written shortly before `now`."""
        return now - self._observed_at < _UNREACHABLE_AFTER_SECONDS

    def get_remaining_seconds(self, now: float) -> float:
        """Return the time from `now` until the holder's term expires."""
        return self._changed_at + float(self.spec.get("leaseDurationSeconds") or self.duration_seconds) - now

    def can_acquire(self, now: float) -> bool:
        """Return whether no other replica holds the Lease at `now`."""
        return not self.holder or self.is_holder or self.get_remaining_seconds(now) <= 0
