"""The collaborators that all builds share during one leadership period."""

from dataclasses import dataclass

from kustodian.api.build import KustomizeBuild
from kustodian.concurrency.memory_budget import MemoryBudget
from kustodian.controllers.build.caches.dependencies import DependencyTracker
from kustodian.controllers.build.caches.digest_key import DigestKeyProvider
from kustodian.controllers.build.caches.health_defaults import HealthDefaults
from kustodian.controllers.build.caches.inputs import InputTracker
from kustodian.controllers.build.caches.inventories import InventoryCache
from kustodian.controllers.build.caches.live_objects import WatchEventRouter
from kustodian.controllers.build.metrics import BuildMetrics
from kustodian.delivery.clients.cel.worker import CelWorker
from kustodian.delivery.clients.printer_column_cache import PrinterColumnCache
from kustodian.kube.cluster import Cluster
from kustodian.runtime.event_recorder import EventRecorder
from kustodian.runtime.object_cache import ObjectCache
from kustodian.runtime.work_queue import WorkQueue


@dataclass(frozen=True)
class BuildServices:
    """The constructor argument of `BuildReconciler`."""

    cluster: Cluster
    """Has the operator's own identity. The objects of a build go through an impersonated client."""
    queue: WorkQueue
    builds: ObjectCache[KustomizeBuild]
    dependencies: DependencyTracker
    inputs: InputTracker
    render_budget: MemoryBudget
    inventories: InventoryCache
    watch_router: WatchEventRouter
    health_defaults: HealthDefaults
    cel_worker: CelWorker
    printer_columns: PrinterColumnCache
    digest_key: DigestKeyProvider
    event_recorder: EventRecorder
    metrics: BuildMetrics
