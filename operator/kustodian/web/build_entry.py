"""A build of one context, with the state by which the dashboard sorts and filters it."""

from enum import StrEnum
from typing import NamedTuple, Self
from urllib.parse import quote

from kustodian.api.build import KustomizeBuild
from kustodian.api.readiness import BuildPhase, summarize_build
from kustodian.api.status import Condition, Reason
from kustodian.api.tracking import FAILURE_REASONS, TrackingReason, get_tracking_condition, is_pinned_manually
from kustodian.delivery.model.directives import OWNER_ANNOTATION

_WAITING_REASONS = (Reason.AWAITING_APPROVAL, Reason.DEPENDENCY_NOT_READY)


class DisplayState(StrEnum):
    """The state of a build, from the most urgent to the least."""

    FAILING = "failing"
    WAITING = "waiting"
    PROGRESSING = "progressing"
    SUSPENDED = "suspended"
    READY = "ready"


class BuildId(NamedTuple):
    """Identifies a build among several contexts."""

    context: str
    namespace: str
    name: str

    @property
    def url(self) -> str:
        """The path of the build's page."""
        return f"/builds/{'/'.join(quote(segment, safe='') for segment in self)}"


class BuildEntry(NamedTuple):
    """One version of a build, with the `reason` and the `message` that explain its `state`."""

    id: BuildId
    build: KustomizeBuild
    state: DisplayState
    reason: str
    message: str

    @classmethod
    def from_build(cls, context: str, build: KustomizeBuild) -> Self:
        """Classify `build` of `context`. A Ready build whose next commit is blocked is not shown as ready."""
        phase, reason, message = summarize_build(build)
        tracking = get_tracking_condition(build)
        if reason in _WAITING_REASONS:
            state = DisplayState.WAITING
        elif phase is BuildPhase.FAILED:
            state = DisplayState.FAILING
        elif phase is BuildPhase.IN_PROGRESS:
            state = DisplayState.PROGRESSING
        elif phase is BuildPhase.PAUSED:
            state = DisplayState.SUSPENDED
        elif tracking and tracking.status == "False" and tracking.reason != TrackingReason.PINNED:
            reason, message = tracking.reason, tracking.message
            state = DisplayState.FAILING if reason in FAILURE_REASONS else DisplayState.WAITING
        else:
            state = DisplayState.READY
        return cls(BuildId(context, *build.key), build, state, reason, message)

    @property
    def tracking(self) -> Condition | None:
        """The UpToDate condition, which only a tracked build has."""
        return get_tracking_condition(self.build)

    @property
    def is_pinned(self) -> bool:
        return is_pinned_manually(self.build)

    @property
    def transition_time(self) -> str | None:
        """The time at which the Ready condition last changed its status."""
        ready = self.build.status.get_condition("Ready")
        return ready.last_transition_time if ready else None

    @property
    def parent_id(self) -> BuildId | None:
        """The build that applies this one."""
        return parse_owner(self.id.context, self.build.metadata.annotations)

    @property
    def dependency_ids(self) -> list[BuildId]:
        return [BuildId(self.id.context, *key) for key in self.build.dependencies]


def parse_owner(context: str, annotations: dict[str, str]) -> BuildId | None:
    """Return the build of `context` that the owner annotation in `annotations` names, if there is one."""
    namespace, _, name = annotations.get(OWNER_ANNOTATION, "").partition("/")
    return BuildId(context, namespace, name) if namespace and name else None
