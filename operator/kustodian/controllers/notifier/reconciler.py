"""One reconcile of one notifier: record its builds → take the hold → send → record the outcome."""

import asyncio
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

from kustodian.api.build import KustomizeBuild
from kustodian.api.names import NamespacedName
from kustodian.api.notifier import (
    KustomizeNotifier,
    NotificationEvent,
    NotifierReason,
    NotifierStatus,
    PostedStatus,
)
from kustodian.api.readiness import BuildPhase, summarize_build
from kustodian.controllers.head_verdicts import HeadVerdicts
from kustodian.controllers.notifier import attempts
from kustodian.controllers.notifier.commit_statuses import plan_statuses
from kustodian.controllers.notifier.dispatcher import Dispatcher
from kustodian.controllers.notifier.observation import MAX_SELECTED_BUILDS, record_events, record_results
from kustodian.controllers.notifier.selection import BuildSelector
from kustodian.controllers.notifier.status_store import StatusStore, StatusTransform
from kustodian.forges.client import FORGES
from kustodian.runtime.cancellation import CancellationScope, SupersededError
from kustodian.runtime.object_cache import ObjectCache
from kustodian.runtime.requeue import Requeue

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class NotifierServices:
    """The collaborators of `NotifierReconciler`."""

    selector: BuildSelector
    store: StatusStore
    dispatcher: Dispatcher
    builds: ObjectCache[KustomizeBuild]
    verdicts: HeadVerdicts
    shard: str
    """The name of this shard's Lease."""


@dataclass(frozen=True)
class _Inputs:
    """What a reconcile read besides the notifier."""

    build_keys: list[NamespacedName]
    generation: int
    secret_version: str | None
    drift_corrections: list[NotificationEvent]

    def plan_statuses(self, notifier: KustomizeNotifier) -> list[PostedStatus]:
        has_unknown_builds = any(str(key) not in notifier.status.results for key in self.build_keys)
        return plan_statuses(notifier.status, notifier.spec.context, has_unknown_builds=has_unknown_builds)

    def compute_version(self, unposted: Sequence[PostedStatus]) -> str:
        """Include `unposted`, so that a new status does not wait for the backoff of one that is refused."""
        exceeds_limit = len(self.build_keys) > MAX_SELECTED_BUILDS
        statuses = sorted((item.commit, item.state) for item in unposted)
        inputs = self.generation, self.secret_version, exceeds_limit, statuses
        return sha256(repr(inputs).encode()).hexdigest()[:16]


class NotifierReconciler:
    """Reconciles notifiers with `services`."""

    def __init__(self, services: NotifierServices) -> None:
        self._services = services
        self._unsaved_outcomes: dict[NamespacedName, StatusTransform] = {}
        self._delivering_tasks: set[asyncio.Task[object]] = set()

    async def reconcile(self, notifier: KustomizeNotifier, scope: CancellationScope) -> Requeue:
        """Queue the transitions of the builds of `notifier`, and deliver what is due."""
        selector = self._services.selector
        notifier = await self._save_outcome(notifier)
        inputs = _Inputs(
            await selector.select_builds(notifier),
            notifier.metadata.generation,
            await selector.watch_secret(notifier),
            selector.take_drift_corrections(notifier.key),
        )
        attempt_time: float | None = None
        is_due = False

        def observe_and_hold(latest: KustomizeNotifier) -> NotifierStatus:
            nonlocal attempt_time, is_due
            if latest.metadata.generation != inputs.generation:
                raise SupersededError
            status = self._observe_builds(latest, inputs)
            attempt_time = self._compute_attempt_time(latest.model_copy(update={"status": status}), inputs)
            is_due = attempt_time is not None and attempt_time <= time.time()
            return attempts.record_hold(status, self._services.shard, time.time()) if is_due else status

        notifier = await self._services.store.update_status(notifier, observe_and_hold)
        if is_due:
            await self._deliver(notifier, inputs)
            return Requeue(0)
        return Requeue(None if attempt_time is None else max(attempt_time - time.time(), 0))

    def evict(self, key: NamespacedName) -> None:
        """Release all memory of the notifier `key`."""
        self._services.selector.evict(key)
        self._services.dispatcher.evict(key)
        self._unsaved_outcomes.pop(key, None)

    async def wait_for_deliveries(self, timeout_seconds: float) -> None:
        """Wait up to `timeout_seconds` for running attempts, which the next leader would otherwise repeat."""
        if self._delivering_tasks:
            await asyncio.wait(self._delivering_tasks, timeout=timeout_seconds)

    def _observe_builds(self, notifier: KustomizeNotifier, inputs: _Inputs) -> NotifierStatus:
        builds = self._services.selector.take_build_versions(notifier.key, inputs.build_keys)
        if len(builds) > MAX_SELECTED_BUILDS:
            status = notifier.status
        elif notifier.spec.type in FORGES:
            status = record_results(notifier, builds, self._services.verdicts.get)
        else:
            status = record_events(
                notifier, builds, attempts.format_time(time.time()), inputs.drift_corrections
            )
        return status.model_copy(update={"observed_generation": inputs.generation})

    def _compute_attempt_time(self, notifier: KustomizeNotifier, inputs: _Inputs) -> float | None:
        statuses = inputs.plan_statuses(notifier)
        work_due_at = 0.0 if statuses else None
        if events := notifier.status.pending_events:
            builds = filter(None, map(self._services.builds.get, inputs.build_keys))
            is_active = any(summarize_build(build).phase is BuildPhase.IN_PROGRESS for build in builds)
            work_due_at = attempts.compute_batch_deadline(events, is_rollout_active=is_active)
        return attempts.compute_attempt_time(
            notifier.status, work_due_at, inputs.compute_version(statuses), self._services.shard
        )

    async def _deliver(self, notifier: KustomizeNotifier, inputs: _Inputs) -> None:
        task = asyncio.current_task()
        assert task
        self._delivering_tasks.add(task)
        task.add_done_callback(self._delivering_tasks.discard)
        statuses = inputs.plan_statuses(notifier)
        outcome = await self._services.dispatcher.attempt_delivery(notifier, statuses, len(inputs.build_keys))
        if outcome.reason is not NotifierReason.SUCCEEDED:
            log.warning("KustomizeNotifier %s: %s: %s", notifier.key, outcome.reason, outcome.message)
        version = inputs.compute_version([item for item in statuses if item not in outcome.statuses])
        ended_at = time.time()
        self._unsaved_outcomes[notifier.key] = lambda latest: attempts.record_outcome(
            latest, outcome, version, ended_at
        )
        await self._save_outcome(notifier)

    async def _save_outcome(self, notifier: KustomizeNotifier) -> KustomizeNotifier:
        """Store the outcome of the last attempt. It stays in memory until then, so nothing is sent again."""
        if transform := self._unsaved_outcomes.get(notifier.key):
            notifier = await self._services.store.update_status(notifier, transform)
            del self._unsaved_outcomes[notifier.key]
        return notifier
