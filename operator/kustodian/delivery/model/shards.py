"""Assigns the entries of an inventory to shards, each of which is one KustomizeInventory object.

An entry never moves to another shard, and the record is stored in a shard that is written anyway. A small
change therefore costs one write, and a crash between two writes leaves each entry old or new, but not lost.
"""

from collections import Counter
from collections.abc import Set
from dataclasses import dataclass, field

from kustodian.api import names
from kustodian.api.inventory import InventoryRecord
from kustodian.api.names import NamespacedName
from kustodian.delivery.model.digest import truncate_name
from kustodian.kube.object_ref import ObjectRef

BUILD_LABEL = f"{names.GROUP}/build"
AWAITING_LABEL = f"{names.GROUP}/awaiting"
"""Set on a shard that has an entry in the state PENDING_TRANSFER."""

_TARGET_SHARD_SIZE = 250
_MAX_SHARD_SIZE = 300


@dataclass
class ShardMap:
    """The storage state of an inventory: the shard of each entry, and the shards that must be written."""

    resource_versions: dict[int, str] = field(default_factory=dict)
    """The resourceVersion of each stored shard, by index."""
    index_by_ref: dict[ObjectRef, int] = field(default_factory=dict)
    dirty_indexes: set[int] = field(default_factory=set)
    """The shards with unsaved changes."""
    record_index: int = 0
    """The shard that stores `saved_record`."""
    saved_record: InventoryRecord = field(default_factory=InventoryRecord)

    def assign_entries(self, refs: Set[ObjectRef]) -> None:
        """Assign a shard to each of `refs` that has none. `refs` must be all entries of the inventory."""
        if len(self.index_by_ref) == len(refs):
            return
        sizes = Counter(self.index_by_ref.values())
        # Sorting by name puts the objects of one application, which change together, in the same shard.
        new_refs = sorted(refs - self.index_by_ref.keys(), key=lambda ref: (ref.namespace, ref.name))
        # A shard that must be written anyway takes the new entries without an additional request.
        candidates = [
            index for index in self.dirty_indexes if sizes[index] + len(new_refs) <= _MAX_SHARD_SIZE
        ]
        index = min(candidates, default=0)
        for ref in new_refs:
            while not candidates and sizes[index] >= _TARGET_SHARD_SIZE:
                index += 1
            sizes[index] += 1
            self.index_by_ref[ref] = index
            self.dirty_indexes.add(index)

    def plan_writes(self) -> tuple[dict[int, list[ObjectRef]], list[int]]:
        """Return the entries of each shard to write, by index, and the indexes of the shards to delete.

        At least one shard is written, so that the record is stored. Shard 0 is kept even if it is empty.
        """
        writes = self._group_refs(self.dirty_indexes or {self.record_index})
        empty_indexes = [index for index, refs in writes.items() if index and not refs]
        for index in empty_indexes:
            del writes[index]
        return writes or self._group_refs({0}), empty_indexes

    def _group_refs(self, indexes: Set[int]) -> dict[int, list[ObjectRef]]:
        refs_by_index: dict[int, list[ObjectRef]] = {index: [] for index in indexes}
        for ref, index in self.index_by_ref.items():
            if index in refs_by_index:
                refs_by_index[index].append(ref)
        return refs_by_index


def get_shard_name(build_key: NamespacedName, index: int) -> str:
    """Return the name of shard `index` of the build `build_key`."""
    return f"{truncate_name(build_key.name, 240)}.{index}"


def parse_shard_index(shard_name: str) -> int | None:
    """Return the index in `shard_name`, or None if it has none."""
    suffix = shard_name.rpartition(".")[2]
    return int(suffix) if suffix.isdecimal() else None


def get_build_label_value(build_key: NamespacedName) -> str:
    """Return the value of BUILD_LABEL on the shards of the build `build_key`."""
    return truncate_name(build_key.name, 63)
