"""What the leader keeps in memory for one build. Losing it costs requests and time, never correctness."""

import math
from contextlib import ExitStack

from kustodian.api.build import KustomizeBuild
from kustodian.api.names import FINALIZER, REQUESTED_AT
from kustodian.api.readiness import has_current_reason
from kustodian.api.status import Reason
from kustodian.controllers.build.caches.live_objects import CachedMetadataReader
from kustodian.controllers.build.caches.renders import RenderCache
from kustodian.controllers.build.outage_tracker import OutageTracker
from kustodian.controllers.build.redactor import BuildRedactor
from kustodian.controllers.build.services import BuildServices
from kustodian.controllers.build.status_writer import StatusWriter
from kustodian.controllers.build.timers import PruneGraceTimer, RecentWrites, Timer
from kustodian.delivery.model.desired import DesiredObject
from kustodian.delivery.model.digest import KeyedHasher
from kustodian.delivery.observe.observer import ObservationCache
from kustodian.delivery.planning.drift_backoff import DriftBackoff
from kustodian.kube.object_ref import ObjectRef

_OBJECTS_OBSERVED_PER_SECOND = 5000
_MAX_DEBOUNCE_SECONDS = 1.0


class BuildState:
    """The caches and timers of `build`. Each is changed only through its own methods."""

    def __init__(self, build: KustomizeBuild, services: BuildServices, hasher: KeyedHasher) -> None:
        self.hasher = hasher
        self.had_finalizer = FINALIZER in build.metadata.finalizers
        """A build that has the finalizer but no inventory was restored from a backup."""
        self.was_deployed = self.had_finalizer and bool(
            build.status.applied_commit or build.status.object_count or not build.status.conditions
        )
        """Whether the build may have applied objects before. A restore from a backup drops the status."""
        self.last_handled_request = build.status.last_handled_request
        self.outage_tracker = OutageTracker(build)
        self.cleanup = ExitStack()
        """Releases the build's entries in shared caches when the build is evicted."""

        self.live_objects = CachedMetadataReader(
            services.watch_router, build.key, hasher, self._handle_object_change
        )
        self.renders = RenderCache(
            services.cluster.discovery,
            services.inputs,
            services.queue,
            hasher,
            services.render_budget,
            lambda: self.recent_writes.evict_expired(math.inf),
        )
        self.redactor = BuildRedactor(build.key, hasher, self.renders.list_desired_states)
        self.status_writer = StatusWriter(
            services.cluster.client, services.builds, services.queue, self.redactor
        )
        self.rollout_cache = ObservationCache()
        self.drift_cache = ObservationCache()
        self.cleanup.callback(self.stop_background_work)
        self.cleanup.callback(self.renders.clear)

        # A timeout that a previous leader reported does not start again.
        self.health_timer = Timer(is_expired=has_current_reason(build, Reason.UNHEALTHY))
        self.prune_grace_timer = PruneGraceTimer()
        self.prune_timer = Timer()
        self.deletion_timer = Timer()
        self.drift_backoff = DriftBackoff()
        self.recent_writes: RecentWrites[DesiredObject] = RecentWrites()
        self.recent_deletions: RecentWrites[ObjectRef] = RecentWrites()

        self._key = build.key
        self._queue = services.queue
        self._generation: int | None = None

    def is_reconcile_requested(self, build: KustomizeBuild) -> bool:
        """Return whether the `requested-at` annotation of `build` has a value that is not handled yet."""
        return build.metadata.annotations.get(REQUESTED_AT) not in (None, self.last_handled_request)

    def reset_for_new_spec(self, build: KustomizeBuild) -> None:
        """Discard dry runs and timers if `build` has a new generation or requests a reconcile."""
        if self._generation == build.metadata.generation and not self.is_reconcile_requested(build):
            return
        if self._generation is not None:
            self.health_timer.reset()
        self._generation = build.metadata.generation
        self.last_handled_request = build.metadata.annotations.get(REQUESTED_AT)
        self.drift_backoff = DriftBackoff()
        self.rollout_cache.dry_runs.clear()
        self.drift_cache.dry_runs.clear()
        self.status_writer.schedule_progress_update(build)

    def stop_background_work(self) -> None:
        """Stop watching and rendering. The next reconcile, if there is one, starts both again."""
        self.live_objects.close()
        self.renders.close()
        self.status_writer.cancel_progress_update()

    def _handle_object_change(self, is_status_only: bool) -> None:
        if not is_status_only:
            self._queue.enqueue(self._key)
        else:
            # A reconcile observes every object, so a larger build batches more status changes into one.
            object_count = len(render.desired.objects) if (render := self.renders.active_render) else 0
            delay_seconds = min(object_count / _OBJECTS_OBSERVED_PER_SECOND, _MAX_DEBOUNCE_SECONDS)
            self._queue.enqueue_after(self._key, delay_seconds)
