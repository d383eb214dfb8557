"""Loads, saves and deletes the KustomizeInventory objects that store an `Inventory`."""

import asyncio
from collections.abc import Iterable
from itertools import batched

from kustodian.api import names
from kustodian.api.inventory import PENDING_TRANSFER, InventoryRecord
from kustodian.api.names import NamespacedName
from kustodian.delivery.model.inventory import Inventory
from kustodian.delivery.model.shards import AWAITING_LABEL, BUILD_LABEL, get_build_label_value, get_shard_name
from kustodian.delivery.planning.inventory_updates import increment_sequence_number, record_saved
from kustodian.kube.api_resource import INVENTORIES
from kustodian.kube.client import Client
from kustodian.kube.object_ref import ObjectRef

# A shard costs the API server as much as dozens of objects. More concurrency would delay other builds.
_MAX_CONCURRENT_SHARD_WRITES = 2


class InventoryStore:
    """Persists inventories with `client`."""

    def __init__(self, client: Client) -> None:
        self._client = client

    async def load(self, build_key: NamespacedName) -> Inventory:
        """Load the inventory of the build `build_key`. It is empty if none is stored."""
        selector = f"{BUILD_LABEL}={get_build_label_value(build_key)}"
        return Inventory(
            build_key, await self._client.list(INVENTORIES, build_key.namespace, selector=selector)
        )

    async def load_shards(self, build_key: NamespacedName, shard_names: Iterable[str]) -> Inventory:
        """Load the inventory of the build `build_key` from `shard_names`.

        This is cheaper than `load`, whose label selector makes the API server scan every inventory.
        """
        shards = await asyncio.gather(
            *(self._client.get(INVENTORIES, build_key.namespace, name) for name in shard_names)
        )
        return Inventory(build_key, filter(None, shards))

    async def save(self, inventory: Inventory) -> None:
        """Write the changed shards of `inventory`. After an error, the inventory must be loaded again."""
        shards = inventory.shards
        shards.assign_entries(inventory.entries.keys())
        # A build that has not started a rollout may have no finalizer, so its record would be orphaned.
        has_record = inventory.record.current_revision or inventory.record.is_job_history_lost
        is_empty = not (shards.resource_versions or inventory.entries or has_record)
        if is_empty or (not shards.dirty_indexes and inventory.record == shards.saved_record):
            return
        writes, empty_indexes = shards.plan_writes()
        record_index, *other_indexes = sorted(writes)
        for batch in batched(other_indexes, _MAX_CONCURRENT_SHARD_WRITES, strict=False):
            await asyncio.gather(
                *(self._write_shard(inventory, index, writes[index], None) for index in batch)
            )
        # The record is written last, so that it never describes entries that were lost in a crash.
        increment_sequence_number(inventory)
        await self._write_shard(inventory, record_index, writes[record_index], inventory.record)
        shards.record_index, shards.saved_record = record_index, inventory.record
        for index in empty_indexes:
            await self._delete_shard(inventory, index)
        record_saved(inventory)

    async def delete(self, inventory: Inventory) -> None:
        """Delete all stored shards of `inventory`."""
        indexes = list(inventory.shards.resource_versions)
        await asyncio.gather(*(self._delete_shard(inventory, index) for index in indexes))

    async def _write_shard(
        self, inventory: Inventory, index: int, refs: list[ObjectRef], record: InventoryRecord | None
    ) -> None:
        """Write the entries of `refs` and `record` to shard `index`. Without `record`, keep the saved one."""
        build_key, shards = inventory.build_key, inventory.shards
        if record is None and index == shards.record_index:
            record = shards.saved_record
        entries = [inventory.entries[ref] for ref in refs]
        labels = {BUILD_LABEL: get_build_label_value(build_key)}
        if any(entry.state == PENDING_TRANSFER for entry in entries):
            labels[AWAITING_LABEL] = "true"
        metadata = {
            "namespace": build_key.namespace,
            "name": get_shard_name(build_key, index),
            "labels": labels,
        }
        body = {
            "apiVersion": names.API_VERSION,
            "kind": names.INVENTORY_KIND,
            "metadata": metadata,
            "build": build_key.name,
            "objects": [entry.to_api_dict() for entry in entries],
            **({"record": record.to_api_dict()} if record else {}),
        }
        if index in shards.resource_versions:
            metadata["resourceVersion"] = shards.resource_versions[index]
            stored = await self._client.replace(INVENTORIES, body, manager=names.FIELD_MANAGER)
        else:
            stored = await self._client.create(INVENTORIES, body, manager=names.FIELD_MANAGER)
        shards.resource_versions[index] = stored["metadata"]["resourceVersion"]

    async def _delete_shard(self, inventory: Inventory, index: int) -> None:
        if inventory.shards.resource_versions.pop(index, None):
            build_key = inventory.build_key
            await self._client.delete(INVENTORIES, build_key.namespace, get_shard_name(build_key, index))
