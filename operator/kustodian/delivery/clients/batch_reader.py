"""Reads many objects of one kind with a list request in place of a get request for each."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Protocol

from kustodian.kube.api_resource import ApiResource
from kustodian.kube.client import Client
from kustodian.kube.errors import ApiError
from kustodian.kube.object_ref import ObjectRef
from kustodian.manifest.values import JsonObject

# From this many objects of one kind in one namespace, a list is cheaper than a get for each.
_MIN_LIST_COUNT = 8
# A prefetch reads whole objects, and the list includes objects of other builds, which may be many and large.
_MIN_PREFETCH_COUNT = 20


class ObjectReader(Protocol):
    """Reads single objects. `Client` implements this."""

    async def get(
        self, resource: ApiResource, namespace: str | None, name: str, *, metadata_only: bool = False
    ) -> JsonObject | None:
        """Return the object `name`, or None if it does not exist."""


async def read_objects(
    client: Client, resource: ApiResource, namespace: str, names: Collection[str], *, metadata_only: bool
) -> dict[str, JsonObject]:
    """Return the objects of `resource` in `namespace` that have one of `names`, by name."""
    # Neither list items nor metadata-only responses have the apiVersion and kind of the object.
    type_meta = {"apiVersion": resource.api_version, "kind": resource.kind}
    if len(names) >= _MIN_LIST_COUNT:
        try:
            return {
                name: live | type_meta
                async for page in client.list_pages(
                    resource, namespace, selector="", metadata_only=metadata_only
                )
                for live in page["items"]
                if (name := live["metadata"]["name"]) in names
            }
        except ApiError as error:
            # The user may have permission to get and not to list.
            if not error.is_forbidden:
                raise
    objects = await asyncio.gather(
        *(client.get(resource, namespace, name, metadata_only=metadata_only) for name in names)
    )
    return {name: live | type_meta for name, live in zip(names, objects, strict=True) if live}


class PrefetchingReader:
    """Reads `refs` a kind at a time, which saves a large diff two of its three requests for each object.

    The prefetched object serves metadata reads and the first full read. A later read needs the current
    version, and is sent to the API server.
    """

    def __init__(self, client: Client, refs: Iterable[ObjectRef]) -> None:
        self._client = client
        self._names: dict[tuple[str, str, str], set[str]] = defaultdict(set)
        self._prefetches: dict[tuple[ApiResource, str], asyncio.Task[dict[str, JsonObject]]] = {}
        for ref in refs:
            self._names[ref.group, ref.kind, ref.namespace].add(ref.name)

    async def get(
        self, resource: ApiResource, namespace: str | None, name: str, *, metadata_only: bool = False
    ) -> JsonObject | None:
        """Return the object `name`, or None if it does not exist."""
        key = resource, namespace or ""
        if len(names := self._names[resource.group, resource.kind, key[1]]) >= _MIN_PREFETCH_COUNT:
            if key not in self._prefetches:
                self._prefetches[key] = asyncio.create_task(self._prefetch_objects(*key, names))
            objects = await self._prefetches[key]
            if name in objects:
                return objects[name] if metadata_only else objects.pop(name)
        return await self._client.get(resource, namespace, name, metadata_only=metadata_only)

    async def _prefetch_objects(
        self, resource: ApiResource, namespace: str, names: set[str]
    ) -> dict[str, JsonObject]:
        try:
            return await read_objects(self._client, resource, namespace, names, metadata_only=False)
        except ApiError:
            # The get of each object then reports its own error.
            return {}
