"""Backs off drift correction for an object that another field manager keeps changing."""

from dataclasses import dataclass

from kustodian.concurrency.backoff import compute_backoff_delay
from kustodian.delivery.model.field_managers import is_kubectl
from kustodian.kube.object_ref import ObjectRef

# The number of corrections at which the backoff starts. A user who edits an object is allowed more.
_CONTROLLER_CORRECTION_THRESHOLD = 10
_USER_CORRECTION_THRESHOLD = 20
_INITIAL_DELAY_SECONDS = 4.0
_MAX_DELAY_SECONDS = 300.0
# An object's count is reset after this long without a correction, measured from the end of its delay.
_EXPIRY_SECONDS = 60.0


@dataclass
class _BackoffState:
    correction_count: int = 0
    deadline: float = 0.0


class DriftBackoff:
    """Counts the drift corrections of each object. `now` is a monotonic time in seconds."""

    def __init__(self) -> None:
        self._states: dict[ObjectRef, _BackoffState] = {}

    def get_remaining_delays(self, now: float) -> dict[ObjectRef, float]:
        """Return the remaining seconds of each object that is in backoff at `now`."""
        return {ref: state.deadline - now for ref, state in self._states.items() if state.deadline > now}

    def record_correction(self, ref: ObjectRef, conflicting_manager: str, now: float) -> None:
        """Count a correction at `now` of a change that `conflicting_manager` made to `ref`."""
        state = self._states.setdefault(ref, _BackoffState())
        state.correction_count += 1
        # The deletion of an object or a field leaves no field manager.
        may_be_user = not conflicting_manager or is_kubectl(conflicting_manager)
        threshold = _USER_CORRECTION_THRESHOLD if may_be_user else _CONTROLLER_CORRECTION_THRESHOLD
        state.deadline = now
        if (retry_index := state.correction_count - threshold) >= 0:
            state.deadline += compute_backoff_delay(_INITIAL_DELAY_SECONDS, _MAX_DELAY_SECONDS, retry_index)

    def evict_expired(self, now: float) -> None:
        """Reset the count of each object that has not needed a correction recently at `now`."""
        self._states = {
            ref: state for ref, state in self._states.items() if now < state.deadline + _EXPIRY_SECONDS
        }
