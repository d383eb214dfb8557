"""Pure functions that compute the part of one build in a commit status."""

from hashlib import sha256

from kustodian.api.build import KustomizeBuild
from kustodian.api.names import PARENT_COMMIT
from kustodian.api.notifier import CommitResult, CommitState
from kustodian.api.readiness import BuildPhase, summarize_build
from kustodian.api.status import Reason
from kustodian.api.tracking import TrackingReason, get_tracking_condition, is_following_ref
from kustodian.controllers.head_verdicts import HeadOutcome, HeadVerdict
from kustodian.errors import FetchError
from kustodian.source.url import parse_url

_STATES_BY_OUTCOME = {HeadOutcome.FAILED: CommitState.FAILURE, HeadOutcome.WAITING: CommitState.PENDING}
_REASONS_BEFORE_FETCH = (Reason.PROGRESSING, Reason.FETCH_FAILED, Reason.BUILD_FAILED)
_STATES_BY_PHASE = {BuildPhase.READY: CommitState.SUCCESS, BuildPhase.FAILED: CommitState.FAILURE}


def compute_commit_result(
    build: KustomizeBuild, verdict: HeadVerdict | None, previous: CommitResult | None
) -> CommitResult | None:
    """Return the result of `build`, given the tracker's `verdict` and its `previous` result.

    Return `previous` while the tracker has not evaluated the build, as after a restart.
    """
    pin, condition = build.spec.source.commit, get_tracking_condition(build)
    reason = condition.reason if condition else None
    is_tracked = build.spec.track is not None and PARENT_COMMIT not in build.metadata.annotations
    is_held = is_tracked and (not is_following_ref(build) or reason == TrackingReason.FETCH_FAILED)
    if not is_tracked or (verdict and (verdict.pin or "") != pin):
        verdict = None
    if verdict and verdict.outcome is not HeadOutcome.CURRENT and is_held:
        verdict = None
    if not verdict and is_tracked and not is_held and reason != TrackingReason.AWAITING_STATUSES:
        return previous
    if verdict:
        commit = verdict.commit
    else:
        commit = previous.commit if is_tracked and previous and previous.pin == pin else pin
    head_state = _STATES_BY_OUTCOME.get(verdict.outcome) if verdict else None
    state = head_state or _get_rollout_state(build)
    # A build that is briefly in progress again at the same commit must not restart a soak.
    is_settled = previous and previous.state in _STATES_BY_PHASE.values()
    if (
        previous
        and is_settled
        and previous.commit == commit
        and state in (CommitState.PENDING, CommitState.CANCELED)
    ):
        state = head_state or previous.state
    return CommitResult(
        repository=_format_repository(build.spec.source.url),
        commit=commit,
        state=state,
        pin=pin if commit != pin and not head_state else None,
        ref=_identify_ref(build) if verdict or is_held else None,
        held=is_held or None,
    )


def compute_foreign_result(
    build: KustomizeBuild, verdict: HeadVerdict | None, previous: CommitResult | None
) -> CommitResult | None:
    """Like `compute_commit_result`, for a `build` outside the namespace of the notifier.

    Its author may name any repository and commit, so the result is unverified until the build has read them.
    """
    source = build.spec.source
    if previous and previous.repository != _format_repository(source.url):
        previous = None
    if verdict and verdict.source_url != source.url:
        verdict = None
    if not (result := compute_commit_result(build, verdict, previous)):
        return None
    is_verified = (
        (previous and previous.commit == result.commit and not previous.unverified)
        or (verdict and verdict.commit == result.commit)
        or (source.commit == result.commit and _is_pin_fetched(build))
    )
    return result.model_copy(update={"unverified": None if is_verified else True})


def _is_pin_fetched(build: KustomizeBuild) -> bool:
    """Return whether the Ready condition of `build` results from a render of its current spec."""
    if build.spec.suspend or build.metadata.deletion_timestamp:
        return False
    ready = build.status.get_condition("Ready")
    is_current = build.status.observed_generation == build.metadata.generation
    return is_current and ready is not None and ready.reason not in _REASONS_BEFORE_FETCH


def _get_rollout_state(build: KustomizeBuild) -> CommitState:
    if build.spec.suspend or build.metadata.deletion_timestamp:
        status = build.status
        is_deployed = status.healthy_commit == status.applied_commit == build.spec.source.commit
        ready = status.get_condition("Ready")
        return (
            CommitState.SUCCESS if is_deployed and ready and ready.status == "True" else CommitState.CANCELED
        )
    return _STATES_BY_PHASE.get(summarize_build(build).phase, CommitState.PENDING)


def _identify_ref(build: KustomizeBuild) -> str:
    """Return a digest of the fields that decide which commits `build` is offered."""
    track = build.spec.track
    assert track
    requirement = track.require and (sorted(track.require.statuses), track.require.soak)
    return sha256(repr((track.semver or build.spec.source.ref, requirement)).encode()).hexdigest()[:8]


def _format_repository(url: str) -> str:
    """Return `url` without credentials, or "" if it is invalid, so that it names no repository."""
    try:
        return str(parse_url(url)._replace(query=""))
    except FetchError:
        return ""


def carry_abandoned_commits(result: CommitResult, previous: CommitResult | None) -> CommitResult:
    """Return `result` with the commits that the build left without success, as of its `previous` result.

    Otherwise such a commit would become successful through the builds that remain at it.
    """
    abandoned = dict(previous.abandoned or {}) if previous else {}
    if previous and previous.commit and previous.state is not CommitState.SUCCESS:
        is_failure = previous.state is CommitState.FAILURE
        abandoned[previous.commit] = CommitState.FAILURE if is_failure else CommitState.CANCELED
    abandoned.pop(result.commit, None)
    return result.model_copy(update={"abandoned": abandoned or None})
