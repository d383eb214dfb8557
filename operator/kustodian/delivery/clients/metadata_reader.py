"""Reads the metadata of a build's live objects: from informers in the operator, and by request in the CLI."""

import asyncio
from collections.abc import Collection, Mapping
from typing import Protocol

from kustodian.delivery.clients.batch_reader import ObjectReader
from kustodian.delivery.model.live_metadata import LiveMetadata
from kustodian.delivery.model.policy import DeliveryPolicy
from kustodian.kube.api_resource import ApiResource
from kustodian.kube.client import Client
from kustodian.kube.errors import ApiError
from kustodian.kube.object_ref import ObjectRef
from kustodian.manifest.values import JsonObject


class MetadataReader(Protocol):
    """One build's view of the live objects."""

    async def get_metadata(
        self, resource: ApiResource, refs: Collection[ObjectRef]
    ) -> Mapping[ObjectRef, LiveMetadata]:
        """Return the metadata of those `refs`, all of `resource`, that exist."""

    def record_response(self, ref: ObjectRef, metadata: JsonObject | None) -> LiveMetadata | None:
        """Record and summarize the `metadata` of `ref` from a response, which may be newer than the watch.

        `metadata` is None if the object does not exist.
        """

    def get_tombstone(self, ref: ObjectRef) -> LiveMetadata | None:
        """Return the last metadata of `ref`, if its deletion was observed."""

    async def list_objects(
        self, resource: ApiResource, namespace: str | None, *, metadata_only: bool
    ) -> list[JsonObject]:
        """List objects of `resource` that affect the build but are not in it, such as StorageClasses."""


class DirectMetadataReader:
    """A `MetadataReader` without a cache, which gets objects with `object_reader` and lists with `client`.

    A list that `client` has no permission for counts as empty.
    """

    def __init__(self, client: Client, object_reader: ObjectReader, policy: DeliveryPolicy) -> None:
        self._client = client
        self._object_reader = object_reader
        self._policy = policy

    async def get_metadata(
        self, resource: ApiResource, refs: Collection[ObjectRef]
    ) -> Mapping[ObjectRef, LiveMetadata]:
        objects = await asyncio.gather(
            *(self._object_reader.get(resource, ref.namespace, ref.name, metadata_only=True) for ref in refs)
        )
        return {
            ref: self._summarize_metadata(live["metadata"])
            for ref, live in zip(refs, objects, strict=True)
            if live
        }

    def record_response(self, ref: ObjectRef, metadata: JsonObject | None) -> LiveMetadata | None:
        return self._summarize_metadata(metadata) if metadata else None

    def get_tombstone(self, ref: ObjectRef) -> LiveMetadata | None:
        return None

    async def list_objects(
        self, resource: ApiResource, namespace: str | None, *, metadata_only: bool
    ) -> list[JsonObject]:
        try:
            return await self._client.list(resource, namespace, metadata_only=metadata_only)
        except ApiError as error:
            if error.is_forbidden:
                return []
            raise

    def _summarize_metadata(self, metadata: JsonObject) -> LiveMetadata:
        return LiveMetadata.from_metadata(metadata, self._policy.build_key, self._policy.hasher)
