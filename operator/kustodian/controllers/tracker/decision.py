"""What the tracker decides for one build: a new pin, or the condition to report."""

from typing import NamedTuple

from kustodian.api.names import NamespacedName
from kustodian.api.spec import Pin
from kustodian.api.tracking import TrackingReason
from kustodian.errors import FetchError, KustodianError, RenderAbortedError
from kustodian.runtime.requeue import Requeue


class PinMove(NamedTuple):
    """The new `commit` and `pins` of a build. `ref` is empty if the commit was not taken from a ref."""

    commit: str
    pins: list[Pin]
    ref: str


class TrackingReport(NamedTuple):
    """The UpToDate condition of a build whose pin stays."""

    reason: TrackingReason
    message: str
    commit: str = ""
    """The commit that was evaluated, if any."""
    is_unaffected: bool = False
    """Whether `commit` renders the same objects as the pin."""
    requeue: Requeue = Requeue()
    blocking_dependency: NamespacedName | None = None

    @classmethod
    def from_error(cls, error: KustodianError, commit: str = "") -> TrackingReport:
        """Report `error`, which belongs to `commit` if that is not empty."""
        message = f"Commit {commit} is not deployed: {error}" if commit else str(error)
        if isinstance(error, FetchError):
            requeue = Requeue(with_backoff=not error.permanent)
            return cls(TrackingReason.FETCH_FAILED, message, commit, requeue=requeue)
        return cls(
            TrackingReason.BUILD_FAILED,
            message,
            commit,
            requeue=Requeue(with_backoff=isinstance(error, RenderAbortedError)),
        )
