"""Assembles the notifier controller from the generic runtime and the reconciler."""

import asyncio

from kustodian.api.build import KustomizeBuild
from kustodian.api.events import EventReason
from kustodian.api.names import NamespacedName
from kustodian.api.notifier import KustomizeNotifier
from kustodian.controllers.head_verdicts import HeadVerdicts
from kustodian.controllers.notifier.dispatcher import Dispatcher
from kustodian.controllers.notifier.reconciler import NotifierReconciler, NotifierServices
from kustodian.controllers.notifier.selection import BuildSelector
from kustodian.controllers.notifier.status_store import StatusStore
from kustodian.kube.api_resource import NOTIFIERS
from kustodian.kube.cluster import Cluster
from kustodian.kube.informer import Informer, WatchEvent
from kustodian.runtime.controller import Controller
from kustodian.runtime.metrics import RuntimeMetrics
from kustodian.runtime.object_cache import ObjectCache
from kustodian.source.access.egress_policy import EgressPolicy

_SHUTDOWN_TIMEOUT_SECONDS = 2.0


class NotifierController(Controller[KustomizeNotifier]):
    """Reconciles the notifiers of `cluster` for the `builds` of the shard whose Lease is named `shard`.

    It runs from construction until `close`. While the CRD is not installed, its informer keeps retrying.
    """

    reconciler: NotifierReconciler

    def __init__(
        self,
        cluster: Cluster,
        builds: ObjectCache[KustomizeBuild],
        verdicts: HeadVerdicts,
        policy: EgressPolicy,
        metrics: RuntimeMetrics,
        shard: str,
    ) -> None:
        super().__init__(NOTIFIERS, KustomizeNotifier.parse, metrics)
        selector = self._selector = BuildSelector(cluster, builds, verdicts, self.queue)
        store = StatusStore(cluster.client, self.cache)
        dispatcher = Dispatcher(cluster.client, policy)
        self.reconciler = NotifierReconciler(
            NotifierServices(selector, store, dispatcher, builds, verdicts, shard)
        )
        self.informer = Informer(cluster.client, NOTIFIERS, metadata_only=False, versions_only=True)
        self.informer.add_handler(self._handle_watch_event)

    def handle_build_event(self, key: NamespacedName, reason: str, message: str) -> None:
        """Buffer an event of the build `key` if it reports corrected drift, which its status omits."""
        if reason == EventReason.DRIFT_CORRECTED:
            self._selector.buffer_drift_correction(key, message)

    async def close(self) -> None:
        """Give running deliveries a moment to finish, and cancel all reconciles."""
        self.informer.task.cancel()
        try:
            await self.reconciler.wait_for_deliveries(_SHUTDOWN_TIMEOUT_SECONDS)
        finally:
            await super().close()
            await self._selector.close()
            await asyncio.gather(self.informer.task, return_exceptions=True)

    def _handle_watch_event(self, event: WatchEvent) -> None:
        key = NamespacedName(event.namespace, event.name)
        cached = self.cache.get(key)
        if event.is_deleted:
            self.cache.handle_delete(key, event.metadata["uid"])
            return
        # A version older than the cached one only costs a conflict. After an etcd restore it is current.
        self.cache.handle_update(event.object, is_listed=True)
        if self.cache.get(key) is not cached:
            # Another shard has changed the status, and may have stopped before it sent what it queued.
            self.queue.enqueue_after(key, 1.0)
