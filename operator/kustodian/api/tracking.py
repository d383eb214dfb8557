"""Who sets `spec.source.commit`, and the UpToDate condition of a build that has `spec.track`."""

from enum import StrEnum

from kustodian.api import names
from kustodian.api.build import KustomizeBuild
from kustodian.api.status import Condition

UP_TO_DATE = "UpToDate"


class TrackingReason(StrEnum):
    """The reason of the UpToDate condition, which is True only with CURRENT."""

    CURRENT = "Current"
    PINNED = "Pinned"
    FETCH_FAILED = "FetchFailed"
    BUILD_FAILED = "BuildFailed"
    VERIFICATION_FAILED = "VerificationFailed"
    AWAITING_STATUSES = "AwaitingStatuses"
    OUTSIDE_WINDOW = "OutsideWindow"
    DEPENDENCY_NOT_READY = "DependencyNotReady"


FAILURE_REASONS = (
    TrackingReason.FETCH_FAILED,
    TrackingReason.BUILD_FAILED,
    TrackingReason.VERIFICATION_FAILED,
)


def is_pinned_manually(build: KustomizeBuild) -> bool:
    """Return whether a user's commit overrides the one that the tracker or a parent build would set."""
    commit, annotations = build.spec.source.commit, build.metadata.annotations
    if not commit:
        return False
    if overrides_parent_commit(commit, annotations):
        return True
    if not build.spec.track or names.PARENT_COMMIT in annotations:
        return False
    return commit != annotations.get(names.TRACKED_COMMIT) or build.metadata.has_user_commit_owner


def overrides_parent_commit(commit: str, annotations: dict[str, str]) -> bool:
    """Return whether `commit`, of a build with `annotations`, holds against the apply of a parent build."""
    is_rollback = commit == annotations.get(names.ROLLBACK_COMMIT)
    return bool(commit) and (is_rollback or commit != annotations.get(names.PARENT_COMMIT, commit))


def is_following_ref(build: KustomizeBuild) -> bool:
    """Return whether the tracker may write the commit of `build`."""
    return (
        build.spec.track is not None
        and not build.spec.suspend
        and not build.metadata.deletion_timestamp
        and names.PARENT_COMMIT not in build.metadata.annotations
        and not is_pinned_manually(build)
    )


def is_behind_ref(condition: Condition) -> bool:
    """Return whether the UpToDate `condition` reports a failure, or a commit that waits."""
    is_only_pinned = condition.reason == TrackingReason.PINNED and not condition.message.startswith("Commit ")
    return condition.status != "True" and not is_only_pinned


def get_tracking_condition(build: KustomizeBuild) -> Condition | None:
    """Return the UpToDate condition of `build`, if it has `spec.track`."""
    return build.status.get_condition(UP_TO_DATE) if build.spec.track else None
