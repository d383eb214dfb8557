"""A controller for one kind: watch event → object cache → work queue → reconciler."""

from collections.abc import Callable
from typing import Protocol

from kustodian.api.names import NamespacedName
from kustodian.kube.api_resource import ApiResource
from kustodian.manifest.values import JsonObject
from kustodian.runtime.cancellation import CancellationScope
from kustodian.runtime.metrics import RuntimeMetrics
from kustodian.runtime.object_cache import ApiObject, ObjectCache
from kustodian.runtime.requeue import Requeue
from kustodian.runtime.work_queue import WorkQueue


class Reconciler[Model](Protocol):
    """The part of a controller that knows the kind."""

    async def reconcile(self, model: Model, scope: CancellationScope, /) -> Requeue:
        """Move the cluster toward `model`, and return when to reconcile it again."""

    def evict(self, key: NamespacedName, /) -> None:
        """Release all state of the object `key`, which was deleted, replaced or moved to another shard."""


class Controller[Model: ApiObject]:
    """Reconciles the objects of `resource` that an event source puts in `cache`.

    A subclass sets `reconciler`, which usually needs `cache` and `queue`.
    """

    reconciler: Reconciler[Model]

    def __init__(
        self,
        resource: ApiResource,
        parse: Callable[[JsonObject], Model],
        metrics: RuntimeMetrics,
    ) -> None:
        self.queue = WorkQueue(self._reconcile_key, metrics.observe_reconcile)
        self.cache = ObjectCache(resource, parse, self.queue)
        self._reconciled_uids: dict[NamespacedName, str] = {}

    async def close(self) -> None:
        """Cancel all reconciles, and release the state of all objects."""
        await self.queue.close()
        for key in list(self._reconciled_uids):
            self._evict_key(key)

    async def _reconcile_key(self, key: NamespacedName, scope: CancellationScope) -> Requeue:
        model = self.cache.get(key)
        if key in self._reconciled_uids and (not model or model.metadata.uid != self._reconciled_uids[key]):
            self._evict_key(key)
        if not model:
            return Requeue()
        self._reconciled_uids[key] = model.metadata.uid
        return await self.reconciler.reconcile(model, scope)

    def _evict_key(self, key: NamespacedName) -> None:
        del self._reconciled_uids[key]
        self.reconciler.evict(key)
