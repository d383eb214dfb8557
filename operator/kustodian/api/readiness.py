"""Interprets the status of a build. Its four consumers differ on purpose for a build with Ready=True:

| The build also has             | CLI         | dependsOn | metrics   | parent build |
| ------------------------------ | ----------- | --------- | --------- | ------------ |
| an unhandled reconcile request | IN_PROGRESS | ready     | ready     | READY        |
| `spec.suspend`                 | PAUSED      | ready     | ready     | READY        |
| a deletion timestamp           | IN_PROGRESS | not ready | ready     | (kstatus)    |
| an unobserved generation       | IN_PROGRESS | not ready | not ready | (kstatus)    |
"""

from enum import Enum
from typing import NamedTuple

from kustodian.api import names
from kustodian.api.build import KustomizeBuild
from kustodian.api.status import Reason

PENDING_REASON = "Pending"
"""The operator has not processed the current spec or reconcile request."""
APPROVED_REASON = "Approved"
"""The pending plan is approved, and the operator has not applied it."""

_IN_PROGRESS_REASONS = (Reason.PROGRESSING, Reason.DEPENDENCY_NOT_READY)


class BuildPhase(Enum):
    """The overall state of a build."""

    READY = "Ready"
    IN_PROGRESS = "InProgress"
    PAUSED = "Paused"
    """The build is blocked until a user approves or resumes it."""
    FAILED = "Failed"


class BuildSummary(NamedTuple):
    """The state of a build's current spec."""

    phase: BuildPhase
    reason: str
    message: str


def summarize_build(build: KustomizeBuild) -> BuildSummary:
    """Return the state of `build`, ignoring a status that predates its spec, request or approval."""
    status, annotations = build.status, build.metadata.annotations
    ready = status.get_condition("Ready")
    if build.metadata.deletion_timestamp:
        return BuildSummary(BuildPhase.IN_PROGRESS, "Deleting", "the build is being deleted")
    if build.spec.suspend:
        message = "nothing is applied, corrected or pruned until the build is resumed"
        return BuildSummary(BuildPhase.PAUSED, "Suspended", message)
    if ready is None or status.observed_generation < build.metadata.generation:
        message = "the operator has not reconciled this spec yet"
        return BuildSummary(BuildPhase.IN_PROGRESS, PENDING_REASON, message)
    request = annotations.get(names.REQUESTED_AT)
    if request and (
        request != status.last_handled_request or (build.spec.track and request != status.last_polled_request)
    ):
        message = "the operator has not handled the reconcile request yet"
        return BuildSummary(BuildPhase.IN_PROGRESS, PENDING_REASON, message)
    if ready.reason == Reason.AWAITING_APPROVAL:
        if status.plan and annotations.get(names.APPROVE) == status.plan.id:
            message = "the operator has not applied the plan yet"
            return BuildSummary(BuildPhase.IN_PROGRESS, APPROVED_REASON, message)
        return BuildSummary(BuildPhase.PAUSED, ready.reason, ready.message)
    if ready.status == "True":
        return BuildSummary(BuildPhase.READY, ready.reason, ready.message)
    phase = BuildPhase.IN_PROGRESS if ready.reason in _IN_PROGRESS_REASONS else BuildPhase.FAILED
    return BuildSummary(phase, ready.reason, ready.message)


def has_current_reason(build: KustomizeBuild, reason: Reason) -> bool:
    """Return whether the Ready condition of `build` has `reason` for the current generation."""
    ready = build.status.get_condition("Ready")
    return bool(ready and ready.reason == reason and ready.observed_generation == build.metadata.generation)


def is_ready_as_dependency(build: KustomizeBuild) -> bool:
    """Return whether the builds that list `build` in `spec.dependsOn` may be applied."""
    ready = build.status.get_condition("Ready")
    return (
        ready is not None
        and ready.observed_generation == build.metadata.generation
        and ready.status == "True"
        and not build.metadata.deletion_timestamp
    )


def get_readiness_for_metrics(build: KustomizeBuild) -> tuple[bool, str]:
    """Return whether `build` is Ready, and the reason. A suspended build keeps its last values."""
    ready = build.status.get_condition("Ready")
    is_outdated = build.status.observed_generation != build.metadata.generation
    if not ready or (is_outdated and not build.spec.suspend):
        return False, Reason.PROGRESSING
    return ready.status == "True", ready.reason


def classify_child_build(*, is_suspended: bool, is_ready: bool, is_stalled: bool, reason: str) -> BuildPhase:
    """Return the phase of a build that another build deploys, for the parent's health check.

    `reason` starts with the reason of the Ready condition. A child that is stalled on an approval or an
    ownership conflict does not fail its parent, because it can proceed without a new parent revision.
    """
    if is_suspended or is_ready:
        return BuildPhase.READY
    if is_stalled and not reason.startswith((Reason.AWAITING_APPROVAL, Reason.OWNERSHIP_CONFLICT)):
        return BuildPhase.FAILED
    return BuildPhase.IN_PROGRESS
