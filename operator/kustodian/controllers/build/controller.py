"""Assembles the build controller from the generic runtime, the shared caches and the reconciler."""

import asyncio
from typing import NoReturn

from kustodian.api.build import KustomizeBuild
from kustodian.api.names import NamespacedName
from kustodian.concurrency.memory_budget import MemoryBudget
from kustodian.controllers.build.caches.dependencies import DependencyTracker
from kustodian.controllers.build.caches.digest_key import DigestKeyProvider
from kustodian.controllers.build.caches.health_defaults import HealthDefaults
from kustodian.controllers.build.caches.inputs import InputTracker
from kustodian.controllers.build.caches.inventories import InventoryCache
from kustodian.controllers.build.caches.live_objects import WatchEventRouter
from kustodian.controllers.build.metrics import BuildMetrics
from kustodian.controllers.build.reconciler import BuildReconciler
from kustodian.controllers.build.services import BuildServices
from kustodian.delivery.clients.cel.worker import CelWorker
from kustodian.delivery.clients.printer_column_cache import PrinterColumnCache
from kustodian.kube.api_resource import BUILDS
from kustodian.kube.cluster import Cluster
from kustodian.render.service.renderer import RenderService
from kustodian.runtime.controller import Controller
from kustodian.runtime.event_recorder import EventRecorder

# Retained renders get a quarter of --render-memory, which holds two renders of the maximum size.
_RENDER_BUDGET_DIVISOR = 4


class BuildController(Controller[KustomizeBuild]):
    """Reconciles builds in `cluster`. If `is_sharded`, dependencies may belong to another operator."""

    def __init__(
        self, cluster: Cluster, renderer: RenderService, metrics: BuildMetrics, *, is_sharded: bool
    ) -> None:
        super().__init__(BUILDS, KustomizeBuild.parse, metrics.runtime)
        self.event_recorder = EventRecorder(cluster.client, BUILDS)
        self._services = BuildServices(
            cluster=cluster,
            queue=self.queue,
            builds=self.cache,
            dependencies=DependencyTracker(cluster, self.cache, self.queue, is_sharded=is_sharded),
            inputs=InputTracker(cluster, renderer, self.queue, metrics),
            render_budget=MemoryBudget(renderer.memory_limit // _RENDER_BUDGET_DIVISOR),
            inventories=InventoryCache(cluster, self.queue),
            watch_router=WatchEventRouter(cluster),
            health_defaults=HealthDefaults(cluster.client, self._enqueue_all_builds),
            cel_worker=CelWorker(),
            printer_columns=PrinterColumnCache(cluster.client, cluster.informers),
            digest_key=DigestKeyProvider(cluster.client),
            event_recorder=self.event_recorder,
            metrics=metrics,
        )
        self.reconciler = BuildReconciler(self._services)

    async def get_build(self, key: NamespacedName) -> KustomizeBuild | None:
        """Return the build `key`, also if it is in another shard."""
        return await self._services.dependencies.get_build(key)

    async def poll_inputs(self) -> NoReturn:
        """Enqueue the builds whose mounted keys, plugins or API list change, until cancelled."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._services.inputs.capabilities.watch_changes())
            await self._services.inputs.poll_keys_and_plugins()

    async def close(self) -> None:
        """Cancel all reconciles and pending events."""
        await super().close()
        self._services.health_defaults.close()
        await self._services.cel_worker.aclose()
        await self._services.event_recorder.close()

    def _enqueue_all_builds(self) -> None:
        for build in self.cache.list_objects():
            self.queue.enqueue(build.key)
