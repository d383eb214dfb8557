"""Serves the metadata of a build's objects from the shared informers, and reports relevant changes."""

import asyncio
from collections.abc import Callable, Collection, Iterable, Mapping

from kustodian.api.names import NamespacedName
from kustodian.concurrency.tasks import run_concurrently
from kustodian.delivery.model.digest import KeyedHasher
from kustodian.delivery.model.live_metadata import LiveMetadata
from kustodian.kube.api_resource import ApiResource
from kustodian.kube.cluster import Cluster
from kustodian.kube.errors import ApiError
from kustodian.kube.informer import Informer, WatchEvent
from kustodian.kube.object_ref import ObjectRef
from kustodian.kube.resource_version import has_reached_version
from kustodian.manifest.values import JsonObject

_MAX_WATCH_LAG_SECONDS = 10.0


class WatchEventRouter:
    """Routes each informer event to the readers that subscribed to its object."""

    def __init__(self, cluster: Cluster) -> None:
        self.client = cluster.client
        self._informers = cluster.informers
        self._subscribers: dict[ObjectRef, tuple[CachedMetadataReader, ...]] = {}

    async def get_informer(self, resource: ApiResource) -> Informer:
        """Return the synced informer of `resource`, and route its events from now on."""
        informer = await self._informers.get_informer(resource)
        informer.add_handler(self._route_event)
        return informer

    def subscribe(self, ref: ObjectRef, reader: CachedMetadataReader) -> None:
        """Pass the events of `ref` to `reader`."""
        self._subscribers[ref] = (*self._subscribers.get(ref, ()), reader)

    def unsubscribe(self, ref: ObjectRef, reader: CachedMetadataReader) -> None:
        """Stop passing the events of `ref` to `reader`."""
        if others := tuple(other for other in self._subscribers.pop(ref) if other is not reader):
            self._subscribers[ref] = others

    def _route_event(self, event: WatchEvent) -> None:
        ref = ObjectRef(event.resource.group, event.resource.kind, event.namespace, event.name)
        for reader in self._subscribers.get(ref, ()):
            reader.handle_event(ref, event)


class CachedMetadataReader:
    """The `MetadataReader` of one build. `on_change` is passed whether only a status changed."""

    def __init__(
        self,
        router: WatchEventRouter,
        build_key: NamespacedName,
        hasher: KeyedHasher,
        on_change: Callable[[bool], None],
    ) -> None:
        self._router = router
        self._build_key = build_key
        self._hasher = hasher
        self._on_change = on_change
        self._metadata: dict[ObjectRef, LiveMetadata | None] = {}
        self._informers: dict[ObjectRef, Informer] = {}
        self._tombstones: dict[ObjectRef, LiveMetadata] = {}
        self._unconfirmed_refs: set[ObjectRef] = set()
        """The objects for which a response is newer than the informer."""
        self._unread_refs: set[ObjectRef] = set()
        """The objects whose metadata needs a request, because the informer had no room for it."""
        self._expiry_timer: asyncio.TimerHandle | None = None
        self._requested_refs: set[ObjectRef] = set()
        self._status_trigger_refs: set[ObjectRef] = set()
        self._is_reconciling = True

    def begin_reconcile(self) -> None:
        """Report every change until `end_reconcile`, since the relevant objects are not known yet."""
        self._requested_refs, self._status_trigger_refs, self._is_reconciling = set(), set(), True

    def watch_status(self, refs: Iterable[ObjectRef]) -> None:
        """Report every change of `refs` until the next reconcile, also one that affects only the status."""
        self._status_trigger_refs.update(refs)

    def end_reconcile(self, *, is_complete: bool) -> None:
        """If the reconcile `is_complete`, unsubscribe from the objects that it did not request."""
        if is_complete:
            self._unsubscribe_refs(self._metadata.keys() - self._requested_refs)
        self._requested_refs, self._is_reconciling = set(), False

    def close(self) -> None:
        """Unsubscribe from all objects."""
        self._unsubscribe_refs(list(self._metadata))
        if self._expiry_timer:
            self._expiry_timer.cancel()
            self._expiry_timer = None

    async def get_metadata(
        self, resource: ApiResource, refs: Collection[ObjectRef]
    ) -> Mapping[ObjectRef, LiveMetadata]:
        """Subscribe to `refs`, which are of `resource`, and return the metadata of those that exist."""
        informer = await self._router.get_informer(resource)
        self._requested_refs.update(refs)
        for ref in refs:
            if self._informers.get(ref) is not informer:
                if ref not in self._informers:
                    self._router.subscribe(ref, self)
                self._informers[ref] = informer
                self._metadata[ref] = self._read_informer(ref)
        if self._unread_refs:
            await self._request_metadata(resource, self._unread_refs.intersection(refs))
        return {ref: live for ref in refs if (live := self._metadata[ref])}

    def record_response(self, ref: ObjectRef, metadata: JsonObject | None) -> LiveMetadata | None:
        """Cache and return the `metadata` that a request for `ref` returned; None means not found."""
        live = self._parse_metadata(metadata)
        if not (informer := self._informers.get(ref)):
            return live
        watched_version = informer.get_resource_version(ref.namespace, ref.name)
        # The informer may already have observed a later change, or the deletion.
        is_outdated = live and (
            has_reached_version(watched_version, live.resource_version)
            or (ref in self._tombstones and self._tombstones[ref].uid == live.uid)
        )
        if not is_outdated and (live or watched_version or self._metadata[ref]):
            self._metadata[ref] = live
            self._unconfirmed_refs.add(ref)
            if not self._expiry_timer:
                self._schedule_expiry(set())
        return live

    def get_tombstone(self, ref: ObjectRef) -> LiveMetadata | None:
        """Return the last metadata of `ref`, if its deletion was observed."""
        return self._tombstones.get(ref)

    async def list_objects(
        self, resource: ApiResource, namespace: str | None, *, metadata_only: bool
    ) -> list[JsonObject]:
        """List `resource` in `namespace` with the operator's identity."""
        return await self._router.client.list(resource, namespace, metadata_only=metadata_only)

    def handle_event(self, ref: ObjectRef, event: WatchEvent) -> None:
        """Cache `event` of the object `ref`, unless a response was newer."""
        if event.resource != self._informers[ref].resource:
            return
        old, new = self._metadata[ref], self._parse_metadata(event.metadata)
        assert new
        self._unread_refs.discard(ref)
        if event.is_deleted:
            self._tombstones[ref] = new
        if ref in self._unconfirmed_refs:
            has_caught_up = (
                has_reached_version(new.resource_version, old.resource_version) if old else event.is_deleted
            )
            if not has_caught_up:
                return
            self._unconfirmed_refs.remove(ref)
        self._update_metadata(ref, None if event.is_deleted else new)

    def _update_metadata(self, ref: ObjectRef, new: LiveMetadata | None) -> None:
        old, self._metadata[ref] = self._metadata[ref], new
        if (old and old.change_key) != (new and new.change_key):
            self._on_change(False)
        elif old != new and (self._is_reconciling or ref in self._status_trigger_refs):
            self._on_change(True)

    def _schedule_expiry(self, refs: set[ObjectRef]) -> None:
        loop = asyncio.get_running_loop()
        self._expiry_timer = loop.call_later(_MAX_WATCH_LAG_SECONDS, self._expire_unconfirmed_responses, refs)

    def _expire_unconfirmed_responses(self, overdue_refs: set[ObjectRef]) -> None:
        """Trust the informer again: an object created and deleted during a watch outage has no event."""
        for ref in overdue_refs & self._unconfirmed_refs:
            self._unconfirmed_refs.remove(ref)
            self._update_metadata(ref, self._read_informer(ref))
            if ref in self._unread_refs:
                self._on_change(False)
        self._expiry_timer = None
        if self._unconfirmed_refs:
            self._schedule_expiry(set(self._unconfirmed_refs))

    def _read_informer(self, ref: ObjectRef) -> LiveMetadata | None:
        """Return the informer's metadata of `ref`. If that is truncated, mark `ref` as unread instead."""
        informer = self._informers[ref]
        if informer.is_truncated(ref.namespace, ref.name):
            self._unread_refs.add(ref)
            return self._metadata.get(ref)
        return self._parse_metadata(informer.get_metadata(ref.namespace, ref.name))

    async def _request_metadata(self, resource: ApiResource, refs: Collection[ObjectRef]) -> None:
        """Read the unread `refs` of `resource`. From then on, events keep their metadata current."""

        async def request_object(ref: ObjectRef) -> None:
            # The operator has the permission `list`, but not `get`.
            client = self._router.client
            items = await client.list(resource, ref.namespace, name=ref.name, metadata_only=True)
            if ref in self._unread_refs:
                self._unread_refs.remove(ref)
                self._metadata[ref] = self._parse_metadata(items[0]["metadata"] if items else None)

        try:
            await run_concurrently(refs, request_object)
        except* ApiError as errors:
            raise errors.exceptions[0] from None

    def _parse_metadata(self, metadata: JsonObject | None) -> LiveMetadata | None:
        return LiveMetadata.from_metadata(metadata, self._build_key, self._hasher) if metadata else None

    def _unsubscribe_refs(self, refs: Collection[ObjectRef]) -> None:
        for ref in refs:
            self._router.unsubscribe(ref, self)
            del self._metadata[ref], self._informers[ref]
            self._tombstones.pop(ref, None)
            self._unconfirmed_refs.discard(ref)
            self._unread_refs.discard(ref)
