"""Distinguishes a recovery from a rollout. The status drops a failure once the build is in progress."""

from uuid import uuid4

from kustodian.api.build import KustomizeBuild
from kustodian.api.status import Reason

_NON_FAILURE_REASONS = (
    Reason.SUCCEEDED,
    Reason.PROGRESSING,
    Reason.DEPENDENCY_NOT_READY,
    Reason.AWAITING_APPROVAL,
)


class OutageTracker:
    """Remembers whether `build` has failed since it was last Ready."""

    def __init__(self, build: KustomizeBuild) -> None:
        self._outage_id: str | None = None
        if ready := build.status.get_condition("Ready"):
            self.record_reason(ready.reason)

    def record_reason(self, reason: str) -> str | None:
        """Record `reason` of the Ready condition. If it ends an outage, return a unique ID of that outage."""
        if reason == Reason.SUCCEEDED:
            outage_id, self._outage_id = self._outage_id, None
            return outage_id
        if reason not in _NON_FAILURE_REASONS:
            self._outage_id = self._outage_id or uuid4().hex
        return None
