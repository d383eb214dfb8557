"""Wraps each evaluation: subscribes the build to its repository, and writes the decision."""

import time
from dataclasses import dataclass, field

from kustodian.api import names
from kustodian.api.build import KustomizeBuild
from kustodian.api.names import NamespacedName
from kustodian.api.spec import Track
from kustodian.api.tracking import TrackingReason, is_following_ref
from kustodian.controllers.build.caches.inputs import InputTracker
from kustodian.controllers.head_verdicts import HeadOutcome, HeadVerdict, HeadVerdicts
from kustodian.controllers.tracker.comparison import BuildLookup, RenderComparer
from kustodian.controllers.tracker.decision import PinMove, TrackingReport
from kustodian.controllers.tracker.evaluation import EvaluationContext, evaluate_build
from kustodian.controllers.tracker.history import BranchMembership
from kustodian.controllers.tracker.poller import PollerPool, RepositoryPoller
from kustodian.controllers.tracker.promotion import PromotionGate
from kustodian.controllers.tracker.summaries import SummaryCache
from kustodian.controllers.tracker.writer import StaleCacheError, TrackerWriter
from kustodian.errors import KustodianError
from kustodian.runtime.cancellation import CancellationScope
from kustodian.runtime.log_context import set_log_context
from kustodian.runtime.requeue import Requeue
from kustodian.runtime.reverse_index import ReverseIndex

_CONFLICT_RETRY_SECONDS = 0.1
_OUTCOMES = {
    TrackingReason.BUILD_FAILED: HeadOutcome.FAILED,
    TrackingReason.VERIFICATION_FAILED: HeadOutcome.FAILED,
    TrackingReason.OUTSIDE_WINDOW: HeadOutcome.WAITING,
    TrackingReason.DEPENDENCY_NOT_READY: HeadOutcome.WAITING,
}


@dataclass
class _TrackingState:
    uid: str
    poller: RepositoryPoller | None = None
    subscription_version: object = None
    poll_trigger: object = None
    poll_requested_at: float = 0.0
    """Refs that were listed earlier may be older than the build's spec, its pin or a webhook."""
    membership: BranchMembership = field(default_factory=BranchMembership)
    last_message: str = ""


@dataclass(frozen=True)
class TrackerServices:
    """The collaborators that all tracked builds share during one leadership period."""

    inputs: InputTracker
    pollers: PollerPool
    summaries: SummaryCache
    promotion: PromotionGate
    writer: TrackerWriter
    verdicts: HeadVerdicts
    get_build: BuildLookup


class TrackerReconciler:
    """Owns the state of each tracked build in this shard."""

    def __init__(self, services: TrackerServices) -> None:
        self.waiting_builds: ReverseIndex[NamespacedName] = ReverseIndex()
        """The builds that wait for a dependency, by its key."""
        self._services = services
        self._states: dict[NamespacedName, _TrackingState] = {}

    async def reconcile(
        self, build: KustomizeBuild, track: Track, cancellation: CancellationScope
    ) -> Requeue:
        """Move the pin of `build`, whose `spec.track` is `track`, or report why it stays."""
        set_log_context(build.key, build.spec.source.commit)
        state = self._states.get(build.key)
        if not state or state.uid != build.metadata.uid:
            state = self._states[build.key] = _TrackingState(build.metadata.uid)
        async with cancellation.allow_interruption():
            decision = await self._decide(build, track, state)
        try:
            return await self._write_decision(build, decision, state) if decision else Requeue()
        except StaleCacheError:
            return Requeue(_CONFLICT_RETRY_SECONDS)

    def evict(self, key: NamespacedName) -> None:
        """Release all state of the build `key`."""
        self._states.pop(key, None)
        self.waiting_builds.set_values(key, ())
        self._services.pollers.unsubscribe(key)
        for cache in (self._services.inputs, self._services.summaries, self._services.verdicts):
            cache.evict(key)

    def close(self) -> None:
        """Stop all polls."""
        for key in list(self._states):
            self.evict(key)

    async def _decide(
        self, build: KustomizeBuild, track: Track, state: _TrackingState
    ) -> PinMove | TrackingReport | None:
        """Return None while a poll is pending, whose end enqueues `build`."""
        services = self._services
        try:
            poller = await self._subscribe(build, state)
            if (refs := poller.get_refs(state.poll_requested_at)) is None:
                return None
            comparer = RenderComparer(services.summaries, poller.history, services.get_build)
            return await evaluate_build(
                EvaluationContext(build, track, refs, comparer, state.membership, services.promotion)
            )
        except KustodianError as error:
            return TrackingReport.from_error(error)

    async def _subscribe(self, build: KustomizeBuild, state: _TrackingState) -> RepositoryPoller:
        """Return the poller of `build`, and request a poll if the build is new or asks for one."""
        services, spec, annotations = self._services, build.spec, build.metadata.annotations
        await services.inputs.watch_inputs(build)
        version = (
            (spec.source.url, spec.source.ref, spec.source.secret_ref, spec.service_account_name, spec.track),
            services.inputs.get_inputs_version(build),
            annotations.get(names.REQUESTED_AT),
        )
        if not state.poller or version != state.subscription_version:
            state.poller = None
            try:
                request = await services.inputs.load_source_request(build)
            except KustodianError:
                services.pollers.unsubscribe(build.key)
                raise
            state.poller, state.subscription_version = services.pollers.subscribe(build.key, request), version
            state.poll_trigger = None
        trigger = annotations.get(names.WEBHOOK_RECEIVED_AT), is_following_ref(build)
        if trigger != state.poll_trigger:
            state.poll_trigger, state.poll_requested_at = trigger, time.monotonic()
            state.poller.request_poll()
        return state.poller

    async def _write_decision(
        self, build: KustomizeBuild, decision: PinMove | TrackingReport, state: _TrackingState
    ) -> Requeue:
        writer, source = self._services.writer, build.spec.source
        if isinstance(decision, PinMove):
            # The update enqueues the build again, and that evaluation writes the condition.
            await writer.move_pin(build, decision)
            return Requeue()
        last_commit = build.status.attempted_commit or build.status.applied_commit
        if not source.commit and last_commit and is_following_ref(build):
            # A manual pin was removed, and the head cannot be deployed yet.
            await writer.move_pin(build, PinMove(last_commit, source.pins, ""))
            return Requeue()
        self.waiting_builds.set_values(build.key, filter(None, [decision.blocking_dependency]))
        await writer.write_report(build, decision, is_repeated=decision.message == state.last_message)
        state.last_message = decision.message
        outcome = HeadOutcome.CURRENT if decision.is_unaffected else _OUTCOMES.get(decision.reason)
        if decision.commit and outcome:
            verdict = HeadVerdict(decision.commit, source.commit or None, outcome, source.url)
            self._services.verdicts.record(build.key, verdict)
        return decision.requeue
