"""The in-memory inventory: the objects that a build owns, and the durable state of its rollout."""

from collections.abc import Iterable

from kustodian.api.inventory import OWNED, InventoryEntry, InventoryRecord, KustomizeInventory
from kustodian.api.names import NamespacedName
from kustodian.delivery.model.shards import ShardMap, parse_shard_index
from kustodian.kube.object_ref import ObjectRef
from kustodian.manifest.values import JsonObject


class Inventory:
    """The merged content of `stored_shards`, the KustomizeInventory objects of the build `build_key`.

    Only `planning/inventory_updates.py` changes an inventory. `InventoryStore` persists the changes, and
    tracks in `shards` what is stored.
    """

    def __init__(self, build_key: NamespacedName, stored_shards: Iterable[JsonObject] = ()) -> None:
        self.build_key = build_key
        self.entries: dict[ObjectRef, InventoryEntry] = {}
        self.record = InventoryRecord()
        self.shards = ShardMap(saved_record=self.record)
        self.has_unsaved_intent = False
        """Whether a pending digest was recorded since the last save. It must be saved before the apply."""
        for shard in map(KustomizeInventory.model_validate, stored_shards):
            if (
                shard.build == build_key.name
                and (index := parse_shard_index(shard.metadata.name)) is not None
            ):
                self._load_shard(index, shard)

    def _load_shard(self, index: int, shard: KustomizeInventory) -> None:
        self.shards.resource_versions[index] = shard.metadata.resource_version
        if shard.record and shard.record.sequence_number >= self.record.sequence_number:
            self.record = self.shards.saved_record = shard.record
            self.shards.record_index = index
        for entry in shard.objects:
            ref = get_entry_ref(entry)
            self.entries[ref], self.shards.index_by_ref[ref] = entry, index

    @property
    def owned_refs(self) -> list[ObjectRef]:
        """The objects in the state OWNED."""
        return [ref for ref, entry in self.entries.items() if entry.state == OWNED]


def get_entry_ref(entry: InventoryEntry) -> ObjectRef:
    """Return the ref of the object of `entry`."""
    return ObjectRef(entry.group or "", entry.kind, entry.namespace or "", entry.name)


def get_entry_api_version(entry: InventoryEntry) -> str:
    """Return the apiVersion with which the object of `entry` was applied."""
    return f"{entry.group}/{entry.version}" if entry.group else entry.version
