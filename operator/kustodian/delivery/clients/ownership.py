"""Determines the ownership of an object by other builds, including those of other operator shards.

Their inventories are authoritative, because annotations and field managers can be forged.
"""

from collections.abc import Collection
from enum import Enum, auto
from typing import NamedTuple

from kustodian.api.inventory import OWNED, PENDING_DELETION, PENDING_TRANSFER, KustomizeInventory
from kustodian.api.names import NamespacedName
from kustodian.delivery.clients.inventory_store import InventoryStore
from kustodian.delivery.model.directives import get_declared_owners
from kustodian.delivery.model.inventory import Inventory, get_entry_ref
from kustodian.delivery.model.shards import AWAITING_LABEL
from kustodian.kube.api_resource import BUILDS, INVENTORIES
from kustodian.kube.client import Client
from kustodian.kube.errors import ApiError
from kustodian.kube.object_ref import BUILD, ObjectRef
from kustodian.manifest.values import JsonObject


class Ownership(Enum):
    """The relation of a build to an object."""

    NONE = auto()
    RELEASED = auto()
    OWNED = auto()


class _StoredBuild(NamedTuple):
    metadata: JsonObject
    inventory: Inventory


class OwnershipResolver:
    """Reads other builds and their inventories with `client`, and caches them until `clear_cache`."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._builds: dict[NamespacedName, _StoredBuild | None] = {}
        self.consulted_builds: set[NamespacedName] = set()
        """The builds on which a result has depended."""

    def clear_cache(self) -> None:
        """Read each build again on its next use."""
        self._builds.clear()

    async def get_ownership(self, build_key: NamespacedName, ref: ObjectRef) -> Ownership:
        """Return the relation of the build `build_key` to the object `ref`, which declares it as an owner."""
        try:
            if not (build := await self._load_build(build_key)):
                return Ownership.NONE
            if await self._is_pending_deletion(build_key, build.metadata):
                return Ownership.RELEASED
        except ApiError as error:
            if error.is_forbidden:
                return Ownership.OWNED
            raise
        if not build.inventory.shards.resource_versions:
            # The build was restored without its inventory, and has not recorded its objects yet.
            return Ownership.NONE if "deletionTimestamp" in build.metadata else Ownership.OWNED
        if not (entry := build.inventory.entries.get(ref)):
            return Ownership.NONE
        is_taking_over = entry.state == PENDING_TRANSFER and entry.pending_digest
        is_owned = (entry.state == OWNED or is_taking_over) and not entry.is_released
        return Ownership.OWNED if is_owned else Ownership.RELEASED

    async def count_objects(self, build_ref: ObjectRef, ancestors: Collection[NamespacedName]) -> int:
        """Return how many objects the build `build_ref` and its descendants own, and at least 1.

        The `ancestors` are not descended into, which breaks cycles.
        """
        build_key = NamespacedName(build_ref.namespace, build_ref.name)
        try:
            build = None if build_key in ancestors else await self._load_build(build_key)
        except ApiError as error:
            if not error.is_forbidden:
                raise
            build = None
        count = 0
        for ref in build.inventory.owned_refs if build else ():
            count += await self.count_objects(ref, (*ancestors, build_key)) if ref.group_kind == BUILD else 1
        return max(count, 1)

    async def find_requested_refs(self, refs: Collection[ObjectRef]) -> set[ObjectRef]:
        """Return those of `refs` whose transfer to an existing build is pending."""
        requested_refs = set()
        shards = await self._client.list(INVENTORIES, selector=AWAITING_LABEL)
        for shard in map(KustomizeInventory.model_validate, shards):
            pending_refs = {
                get_entry_ref(entry) for entry in shard.objects if entry.state == PENDING_TRANSFER
            }
            matches = pending_refs.intersection(refs)
            if matches and await self._load_build(NamespacedName(shard.metadata.namespace, shard.build)):
                requested_refs |= matches
        return requested_refs

    async def _is_pending_deletion(self, build_key: NamespacedName, metadata: JsonObject) -> bool:
        """Return whether the parent of the build `build_key`, which `metadata` names, is about to prune it.

        A renamed child is pruned only once its replacement is healthy, and that needs the child's objects.
        """
        owners = get_declared_owners(metadata)
        parent = await self._load_build(owners[0]) if owners else None
        entry = parent.inventory.entries.get(ObjectRef.from_build_key(build_key)) if parent else None
        return bool(entry and entry.state == PENDING_DELETION and entry.uid == metadata["uid"])

    async def _load_build(self, build_key: NamespacedName) -> _StoredBuild | None:
        self.consulted_builds.add(build_key)
        if build_key not in self._builds:
            build = await self._client.get(BUILDS, *build_key, metadata_only=True)
            self._builds[build_key] = (
                _StoredBuild(build["metadata"], await InventoryStore(self._client).load(build_key))
                if build
                else None
            )
        return self._builds[build_key]
