"""Assembles the tracker. It has its own work queue, and shares the build controller's cache and watch."""

from kustodian.api import names
from kustodian.api.names import NamespacedName
from kustodian.api.tracking import get_tracking_condition
from kustodian.controllers.build.caches.inputs import InputTracker
from kustodian.controllers.build.controller import BuildController
from kustodian.controllers.build.metrics import BuildMetrics
from kustodian.controllers.head_verdicts import HeadVerdicts
from kustodian.controllers.tracker.poller import PollerPool
from kustodian.controllers.tracker.promotion import PromotionGate
from kustodian.controllers.tracker.reconciler import TrackerReconciler, TrackerServices
from kustodian.controllers.tracker.summaries import SummaryCache
from kustodian.controllers.tracker.writer import TrackerWriter, get_evaluated_fields
from kustodian.kube.api_resource import BUILDS
from kustodian.kube.cluster import Cluster
from kustodian.render.service.renderer import RenderService
from kustodian.runtime.cancellation import CancellationScope
from kustodian.runtime.event_recorder import EventRecorder
from kustodian.runtime.requeue import Requeue
from kustodian.runtime.work_queue import WorkQueue
from kustodian.source.access.egress_policy import EgressPolicy


class TrackerController:
    """Evaluates the builds of `build_controller` that have `spec.track`, and records each in `verdicts`."""

    def __init__(
        self,
        cluster: Cluster,
        renderer: RenderService,
        build_controller: BuildController,
        metrics: BuildMetrics,
        policy: EgressPolicy,
        verdicts: HeadVerdicts,
    ) -> None:
        self._builds = build_controller.cache
        self._build_queue = build_controller.queue
        self._queue = WorkQueue(self._reconcile_key, metrics.observe_tracker_reconcile)
        self._events = EventRecorder(cluster.client, BUILDS)
        self._triggers: dict[NamespacedName, tuple[object, object]] = {}
        inputs = InputTracker(cluster, renderer, self._queue, metrics)
        self._reconciler = TrackerReconciler(
            TrackerServices(
                inputs=inputs,
                pollers=PollerPool(renderer, self._queue.enqueue),
                summaries=SummaryCache(inputs),
                promotion=PromotionGate(cluster.client, policy),
                writer=TrackerWriter(cluster.client, self._builds, self._events),
                verdicts=verdicts,
                get_build=build_controller.get_build,
            )
        )
        self._builds.add_handler(self._handle_cached_build)

    async def close(self) -> None:
        """Cancel all evaluations, polls and pending events."""
        await self._queue.close()
        self._reconciler.close()
        await self._events.close()

    def _handle_cached_build(self, key: NamespacedName) -> None:
        for waiting_key in self._reconciler.waiting_builds.get_keys(key):
            self._queue.enqueue(waiting_key)
        build, old_trigger = self._builds.get(key), self._triggers.pop(key, None)
        if not build or not build.spec.track or build.metadata.deletion_timestamp:
            # A child or a dependency without `track` may have summaries too.
            if old_trigger or not build:
                self._queue.restart(key)
            return
        signals = build.metadata.annotations.get(names.WEBHOOK_RECEIVED_AT), get_tracking_condition(build)
        self._triggers[key] = trigger = get_evaluated_fields(build), signals
        if old_trigger and trigger[0] != old_trigger[0]:
            self._queue.interrupt(key)
        elif trigger != old_trigger:
            self._queue.enqueue(key)
        if trigger != old_trigger and not build.spec.source.commit:
            self._build_queue.enqueue(key)  # Its Ready condition repeats the reason of UpToDate.

    async def _reconcile_key(self, key: NamespacedName, cancellation: CancellationScope) -> Requeue:
        build = self._builds.get(key)
        if build and build.spec.track and not build.metadata.deletion_timestamp:
            return await self._reconciler.reconcile(build, build.spec.track, cancellation)
        self._reconciler.evict(key)
        self._events.evict(key)
        return Requeue()
