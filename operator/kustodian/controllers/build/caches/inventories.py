"""Caches the inventories of this operator's builds, and detects writes to them by anyone else."""

from collections.abc import Iterable

from kustodian.api.names import NamespacedName
from kustodian.delivery.clients.inventory_store import InventoryStore
from kustodian.delivery.model.inventory import Inventory
from kustodian.delivery.model.shards import (
    AWAITING_LABEL,
    BUILD_LABEL,
    get_build_label_value,
    parse_shard_index,
)
from kustodian.delivery.planning.inventory_updates import record_shard_deleted
from kustodian.kube.api_resource import BUILDS, INVENTORIES
from kustodian.kube.cluster import Cluster
from kustodian.kube.informer import Informer, WatchEvent
from kustodian.manifest.values import JsonObject
from kustodian.runtime.reverse_index import ReverseIndex
from kustodian.runtime.work_queue import WorkQueue

type _InventoryId = tuple[str, str]
"""The namespace and the value of the build label that all shards of one inventory have."""


class InventoryCache:
    """A write-through cache in front of `InventoryStore`, validated by an informer."""

    def __init__(self, cluster: Cluster, queue: WorkQueue) -> None:
        self._informers = cluster.informers
        self._store = InventoryStore(cluster.client)
        self._queue = queue
        self._informer: Informer | None = None
        self._inventories: dict[_InventoryId, Inventory] = {}
        self._watched_versions: dict[_InventoryId, dict[str, int]] = {}
        """The resourceVersion of each inventory shard by its name, according to the informer."""
        self._awaiting_shards: set[tuple[str, str]] = set()
        self._invalidated_keys: set[NamespacedName] = set()
        """The builds with a write in flight or failed, whose cached inventory may differ from the stored."""
        self._subscribers: ReverseIndex[_InventoryId] = ReverseIndex()

    @property
    def has_pending_transfers(self) -> bool:
        """Whether any build in the cluster waits to take over an object."""
        return bool(self._awaiting_shards)

    async def load_inventory(self, key: NamespacedName) -> Inventory:
        """Return the inventory of the build `key`, and read it only if the cached one is outdated."""
        informer = await self._informers.get_informer(INVENTORIES)
        if informer is not self._informer:
            self._informer = informer
            informer.add_handler(self._handle_inventory_event)
            for metadata in informer.list_metadata():
                self._index_shard(metadata, is_deleted=False)
        inventory_id = _get_inventory_id(key)
        if key in self._invalidated_keys:
            self._inventories[inventory_id] = await self._store.load(key)
            self._invalidated_keys.discard(key)
        elif inventory_id not in self._inventories or self._is_outdated(self._inventories[inventory_id]):
            # By name, because a list by label makes the API server scan the inventories of all builds.
            shard_names = list(self._watched_versions.get(inventory_id, ()))
            self._inventories[inventory_id] = await self._store.load_shards(key, shard_names)
        return self._inventories[inventory_id]

    async def save_inventory(self, inventory: Inventory) -> None:
        """Store the changes of `inventory`. After a failure, the next load reads it again."""
        key = inventory.build_key
        if key in self._invalidated_keys:
            return
        self._invalidated_keys.add(key)
        await self._store.save(inventory)
        self._invalidated_keys.discard(key)
        if self._is_outdated(inventory):
            self._queue.enqueue(key)

    async def delete_inventory(self, inventory: Inventory) -> None:
        """Delete all shards of `inventory`."""
        self._invalidated_keys.add(inventory.build_key)
        await self._store.delete(inventory)

    async def subscribe_to_owners(self, key: NamespacedName, owner_keys: Iterable[NamespacedName]) -> None:
        """Enqueue the build `key` when one of `owner_keys` changes its inventory or is deleted."""
        inventory_ids = list(map(_get_inventory_id, owner_keys))
        # An owner may have changed between the read and a new subscription.
        if any(key not in self._subscribers.get_keys(inventory_id) for inventory_id in inventory_ids):
            self._queue.enqueue(key)
        self._subscribers.set_values(key, inventory_ids)
        if inventory_ids:
            (await self._informers.get_informer(BUILDS)).add_handler(self._handle_build_event)

    def evict(self, key: NamespacedName) -> None:
        """Remove the inventory and the subscriptions of the build `key` from memory."""
        self._inventories.pop(_get_inventory_id(key), None)
        self._invalidated_keys.discard(key)
        self._subscribers.set_values(key, ())

    def _is_outdated(self, inventory: Inventory) -> bool:
        watched_versions = self._watched_versions.get(_get_inventory_id(inventory.build_key), {})
        return any(
            version > int(inventory.shards.resource_versions.get(parse_shard_index(name) or 0, 0))
            for name, version in watched_versions.items()
        )

    def _index_shard(self, metadata: JsonObject, *, is_deleted: bool) -> _InventoryId:
        labels, namespace, name = metadata.get("labels") or {}, metadata["namespace"], metadata["name"]
        inventory_id = namespace, labels.get(BUILD_LABEL, "")
        versions = self._watched_versions.setdefault(inventory_id, {})
        versions[name] = int(metadata["resourceVersion"])
        if is_deleted or parse_shard_index(name) is None:
            del versions[name]
        if not versions:
            del self._watched_versions[inventory_id]
        if AWAITING_LABEL in labels and not is_deleted:
            self._awaiting_shards.add((namespace, name))
        else:
            self._awaiting_shards.discard((namespace, name))
        return inventory_id

    def _handle_inventory_event(self, event: WatchEvent) -> None:
        inventory_id = self._index_shard(event.metadata, is_deleted=event.is_deleted)
        self._enqueue_subscribers(inventory_id)
        inventory = self._inventories.get(inventory_id)
        if not inventory or inventory.build_key in self._invalidated_keys:
            return
        index, versions = parse_shard_index(event.name), inventory.shards.resource_versions
        if (
            event.is_deleted
            and index in versions
            and int(event.metadata["resourceVersion"]) >= int(versions[index])
        ):
            record_shard_deleted(inventory, index)
            self._queue.enqueue(inventory.build_key)
        elif self._is_outdated(inventory):
            self._queue.enqueue(inventory.build_key)

    def _handle_build_event(self, event: WatchEvent) -> None:
        if event.is_deleted:
            self._enqueue_subscribers(_get_inventory_id(NamespacedName(event.namespace, event.name)))

    def _enqueue_subscribers(self, inventory_id: _InventoryId) -> None:
        for key in self._subscribers.get_keys(inventory_id):
            self._queue.enqueue(key)


def _get_inventory_id(key: NamespacedName) -> _InventoryId:
    return key.namespace, get_build_label_value(key)
