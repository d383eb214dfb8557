"""Determines whether a HorizontalPodAutoscaler targets an object, also one that the build does not render."""

import asyncio

from kustodian.delivery.clients.metadata_reader import MetadataReader
from kustodian.delivery.model.desired import DesiredState
from kustodian.kube.api_resource import ApiResource
from kustodian.kube.discovery import Discovery
from kustodian.kube.object_ref import HORIZONTAL_POD_AUTOSCALER, ObjectRef
from kustodian.manifest.paths import lookup


class AutoscalerFinder:
    """Lists the autoscalers of each namespace at most once, with `metadata_reader`. Use for one reconcile."""

    def __init__(self, discovery: Discovery, metadata_reader: MetadataReader) -> None:
        self._discovery = discovery
        self._metadata_reader = metadata_reader
        self._lock = asyncio.Lock()
        self._autoscalers_by_namespace: dict[str, dict[tuple[str, str], ObjectRef]] = {}

    async def is_autoscaled(self, desired: DesiredState, ref: ObjectRef, *, is_scaled: bool) -> bool:
        """Return whether an autoscaler of `desired` targets `ref`, or a live one does.

        The latter counts only if the object `is_scaled`: a client has written its scale subresource.
        """
        if (ref.kind, ref.namespace, ref.name) in desired.autoscaled_targets:
            return True
        if not is_scaled or not ref.namespace:
            return False
        resource = await self._discovery.resolve_preferred_version(*HORIZONTAL_POD_AUTOSCALER)
        async with self._lock:
            if ref.namespace not in self._autoscalers_by_namespace:
                await self._list_autoscalers(resource, ref.namespace)
        autoscaler = self._autoscalers_by_namespace[ref.namespace].get((ref.kind, ref.name))
        # Reading its metadata makes the deletion of the autoscaler trigger a reconcile.
        if autoscaler and not await self._metadata_reader.get_metadata(resource, [autoscaler]):
            await self._list_autoscalers(resource, ref.namespace)
        return (ref.kind, ref.name) in self._autoscalers_by_namespace[ref.namespace]

    async def _list_autoscalers(self, resource: ApiResource, namespace: str) -> None:
        autoscalers = {}
        for document in await self._metadata_reader.list_objects(resource, namespace, metadata_only=False):
            kind, name = (str(lookup(document, ("spec", "scaleTargetRef", key))) for key in ("kind", "name"))
            autoscalers[kind, name] = ObjectRef(
                *HORIZONTAL_POD_AUTOSCALER, namespace, document["metadata"]["name"]
            )
        self._autoscalers_by_namespace[namespace] = autoscalers
