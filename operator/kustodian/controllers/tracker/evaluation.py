"""Decides whether the pin of one build moves: head → statuses → render → window → dependencies."""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime

from kustodian.api import names
from kustodian.api.build import KustomizeBuild
from kustodian.api.spec import Pin, Track
from kustodian.api.tracking import TrackingReason, is_following_ref, is_pinned_manually
from kustodian.controllers.tracker.comparison import RenderComparer
from kustodian.controllers.tracker.decision import PinMove, TrackingReport
from kustodian.controllers.tracker.history import BranchMembership
from kustodian.controllers.tracker.ordering import find_blocking_dependency
from kustodian.controllers.tracker.promotion import PromotionGate
from kustodian.controllers.tracker.windows import find_next_opening
from kustodian.errors import BuildError, KustodianError
from kustodian.pinning.heads import Head, select_head, validate_head
from kustodian.runtime.requeue import Requeue
from kustodian.source.git.advertised_refs import AdvertisedRefs


@dataclass(frozen=True)
class EvaluationContext:
    """The inputs of one evaluation of `build`, whose repository has `refs`."""

    build: KustomizeBuild
    track: Track
    refs: AdvertisedRefs
    comparer: RenderComparer
    membership: BranchMembership
    promotion: PromotionGate


async def evaluate_build(context: EvaluationContext) -> PinMove | TrackingReport:
    """Return the next pin of `context.build`, or why the pin stays. Raise an error that no commit causes."""
    build = context.build
    head = await asyncio.to_thread(select_head, build.spec, context.refs)
    if not is_following_ref(build):
        return await _report_pinned(context, head)
    validate_head(build, head)
    now = datetime.now(UTC)
    opening = find_next_opening(context.track.windows, now)
    commit, waiting = head.commit, None
    if context.track.require and await _needs_statuses(context, head):
        commit, waiting = await _select_promotable_commit(context, head)
    try:
        move = await _find_move(context, head, commit) if commit else None
    except KustodianError as error:
        return TrackingReport.from_error(error, commit)
    if not move:
        # The message names no commit, so that a commit that does not affect the build changes no status.
        message = f"The pinned commit renders the same objects as {_describe_selector(context, head)}"
        return waiting or TrackingReport(TrackingReason.CURRENT, message, commit, is_unaffected=True)
    if commit == build.spec.source.commit:
        return move
    if opening:
        message = f"Commit {commit} waits for the window that opens at {opening:%Y-%m-%dT%H:%M:%SZ}"
        requeue = Requeue((opening - now).total_seconds())
        return TrackingReport(TrackingReason.OUTSIDE_WINDOW, message, commit, requeue=requeue)
    if key := await find_blocking_dependency(build, commit, context.refs, context.comparer):
        # The readers of this build may have no permission to know which builds exist in other namespaces.
        is_foreign = key.namespace != build.key.namespace
        description = "its dependencies" if is_foreign else f"the build {key}, which it changes too"
        return TrackingReport(
            TrackingReason.DEPENDENCY_NOT_READY,
            f"Commit {commit} waits for {description}",
            commit,
            requeue=Requeue(with_backoff=True),
            blocking_dependency=key,
        )
    return move


async def _find_move(context: EvaluationContext, head: Head, commit: str) -> PinMove | None:
    """Return the move to `commit`, which is `head` or an ancestor, or None if the pin is as good."""
    build, source = context.build, context.build.spec.source
    pinned_ref = build.metadata.annotations.get(names.TRACKED_REF, "")
    # Only a recorded tag can be recognized as moved.
    is_new_tag = head.is_tag and head.ref != pinned_ref and not context.track.semver
    if commit != source.commit and (
        await context.comparer.is_render_changed(build, commit)
        or is_new_tag
        or not await _is_pin_on_ref(context, head)
    ):
        return PinMove(commit, await _get_required_pins(context, commit), head.ref)
    try:
        pins = await _get_required_pins(context, source.commit)
    except BuildError:
        return None  # The Ready condition reports a pin that does not render.
    if pins != source.pins or (head.ref != pinned_ref and head.commit == source.commit and not pinned_ref):
        return PinMove(source.commit, pins, head.ref if head.commit == source.commit else pinned_ref)
    return PinMove(commit, pins, head.ref) if is_new_tag else None


async def _get_required_pins(context: EvaluationContext, commit: str) -> list[Pin]:
    comparer = context.comparer
    return (await comparer.summaries.get_summary(context.build, commit, comparer.history)).pins


async def _is_pin_on_ref(context: EvaluationContext, head: Head) -> bool:
    pin = context.build.spec.source.commit
    return head.is_tag or await context.membership.is_on_branch(pin, head.commit, context.comparer.history)


async def _needs_statuses(context: EvaluationContext, head: Head) -> bool:
    """Return whether the pin would move to `head`. If not, the forge is not asked."""
    build = context.build
    if await context.comparer.is_affected(build, head.commit) or not await _is_pin_on_ref(context, head):
        return True
    is_other_tag = head.is_tag and not context.track.semver
    return is_other_tag and head.commit != build.spec.source.commit


async def _select_promotable_commit(
    context: EvaluationContext, head: Head
) -> tuple[str, TrackingReport | None]:
    """Return the newest commit that has the required statuses, or "", and why `head` waits if it does."""
    build = context.build
    base = build.spec.source.commit or build.status.attempted_commit or build.status.applied_commit or ""
    commits = [] if head.is_tag else await context.comparer.history.list_commits_after(base, head.commit)
    selection = await context.promotion.select_commit(build, commits or [head.commit])
    if selection.commit == head.commit:
        return head.commit, None
    commit = selection.commit or ""
    return commit, TrackingReport(
        TrackingReason.AWAITING_STATUSES,
        selection.message,
        commit,
        is_unaffected=True,
        requeue=Requeue(selection.recheck_seconds),
    )


async def _report_pinned(context: EvaluationContext, head: Head) -> TrackingReport:
    build = context.build
    resume_hint = f"run `kustodian resume -n {build.key.namespace} {build.key.name}`"
    if is_pinned_manually(build):
        message = f"spec.source.commit is pinned manually; to follow the ref, remove it or {resume_hint}"
    elif build.spec.suspend:
        message = f"The build is suspended; {resume_hint}"
    else:
        message = (
            "The manifest in the parent build sets spec.source.commit; to follow the ref, remove it there"
        )
    if await context.comparer.is_affected(build, head.commit):
        message = f"Commit {head.commit} waits. {message}"
    return TrackingReport(TrackingReason.PINNED, message)


def _describe_selector(context: EvaluationContext, head: Head) -> str:
    semver = context.track.semver
    return f'the highest tag in "{semver}"' if semver else head.short_name
