"""The inputs of one reconcile of one build."""

from dataclasses import dataclass

from kustodian.api.build import KustomizeBuild
from kustodian.controllers.build.caches.dependencies import DependencyTracker
from kustodian.controllers.build.caches.inventories import InventoryCache
from kustodian.controllers.build.events import BuildEvents
from kustodian.controllers.build.metrics import BuildMetrics
from kustodian.controllers.build.state import BuildState
from kustodian.delivery.clients.target import TargetClient
from kustodian.delivery.model.inventory import Inventory
from kustodian.delivery.model.policy import DeliveryPolicy
from kustodian.kube.cluster import Cluster
from kustodian.runtime.cancellation import CancellationScope
from kustodian.runtime.object_cache import ObjectCache


@dataclass(frozen=True, slots=True)
class ReconcileContext:
    """What each step receives. Steps return their decisions as a `ReconcileResult`."""

    build: KustomizeBuild
    """The version that this reconcile acts on."""
    policy: DeliveryPolicy
    target: TargetClient
    """Reads and writes the build's objects as its ServiceAccount."""
    inventory: Inventory
    """Changed only through `delivery.planning.inventory_updates`."""
    state: BuildState
    events: BuildEvents
    cancellation: CancellationScope
    cluster: Cluster
    """Has the operator's own identity."""
    builds: ObjectCache[KustomizeBuild]
    dependencies: DependencyTracker
    inventories: InventoryCache
    metrics: BuildMetrics
