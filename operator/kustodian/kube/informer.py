"""Informers: caches that list a resource, watch it, and list it again after the watch fails.

Handlers receive only actual changes, including deletions that occurred while the watch was disconnected.
"""

import asyncio
import logging
import random
import time
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator
from contextlib import suppress
from contextvars import Context
from typing import NamedTuple, TypedDict

import orjson

from kustodian.concurrency.backoff import ExponentialBackoff
from kustodian.concurrency.memory_budget import FairQuota
from kustodian.kube.api_resource import INVENTORIES, ApiResource
from kustodian.kube.client import Client
from kustodian.kube.errors import ApiError
from kustodian.manifest.values import JsonObject

log = logging.getLogger(__name__)

# Removed from every object, because it can contain the plaintext of a Secret.
_LAST_APPLIED_ANNOTATION = "kubectl.kubernetes.io/last-applied-configuration"
_IDENTITY_FIELDS = ("namespace", "name", "uid", "resourceVersion", "deletionTimestamp")
_WATCH_TIMEOUT_RANGE_SECONDS = (60, 120)
_INITIAL_BACKOFF_SECONDS = 0.1
_MAX_BACKOFF_SECONDS = 5.0
_MAX_UNKNOWN_KIND_BACKOFF_SECONDS = 120.0
_MIN_ESTABLISHED_WATCH_SECONDS = 15.0
_MAX_RETRY_AFTER_SECONDS = 60


class WatchEvent(NamedTuple):
    """The creation, update or deletion of one object."""

    resource: ApiResource
    namespace: str
    name: str
    object: JsonObject
    is_deleted: bool

    @property
    def metadata(self) -> JsonObject:
        metadata: JsonObject = self.object["metadata"]
        return metadata


EventHandler = Callable[[WatchEvent], None]


class _ListOptions(TypedDict):
    selector: str
    name: str
    metadata_only: bool


class Informer:
    """Caches the metadata of the objects of `resource` that match `namespace`, `selector` and `name`.

    It runs from construction until `task` is cancelled. Events carry complete objects unless `metadata_only`
    is set. With `versions_only`, the cache keeps only names and resourceVersions, enough to detect changes.
    It does the same for an object whose namespace has no room in `quota`.
    """

    def __init__(
        self,
        client: Client,
        resource: ApiResource,
        namespace: str | None = None,
        *,
        selector: str = "",
        name: str = "",
        metadata_only: bool = True,
        versions_only: bool = False,
        quota: FairQuota | None = None,
    ) -> None:
        self.resource = resource
        self.last_error: ApiError | None = None
        self._client = client
        self._namespace = namespace
        self._list_options = _ListOptions(selector=selector, name=name, metadata_only=metadata_only)
        self._versions_only = versions_only
        # (namespace, name) -> (resourceVersion, metadata). JSON takes a tenth of the memory of dicts.
        self._cache: dict[tuple[str, str], tuple[str, bytes]] = {}
        self._quota = quota
        self._truncated_keys: set[tuple[str, str]] = set()
        self._handlers: dict[EventHandler, None] = {}
        self._is_synced = False
        self._has_logged_error = False
        self._skip_backoff = asyncio.Event()
        self._sync_waiters: list[asyncio.Future[None]] = []
        # An empty context keeps the name of the build that first requested the informer out of its logs.
        self.task = asyncio.create_task(
            self._list_and_watch(), name=f"the watch of {resource}", context=Context()
        )

    def get_metadata(self, namespace: str | None, name: str) -> JsonObject | None:
        """Return the cached metadata of the object `name` in `namespace`, or None."""
        entry = self._cache.get((namespace or "", name))
        return orjson.loads(entry[1]) if entry else None

    def is_truncated(self, namespace: str | None, name: str) -> bool:
        """Return whether the cache has only the identity and version of the object `name` in `namespace`."""
        return (namespace or "", name) in self._truncated_keys

    def get_resource_version(self, namespace: str | None, name: str) -> str | None:
        """Return the cached resourceVersion of the object `name`, without decoding its metadata."""
        entry = self._cache.get((namespace or "", name))
        return entry[0] if entry else None

    def list_metadata(self) -> Iterator[JsonObject]:
        """Iterate over the metadata of all cached objects."""
        return (orjson.loads(metadata) for _, metadata in self._cache.values())

    def add_handler(self, handler: EventHandler) -> Callable[[], None]:
        """Call `handler` on each subsequent event. Return a function that removes it."""
        self._handlers[handler] = None
        return lambda: self._handlers.pop(handler, None)

    async def wait_for_sync(self) -> None:
        """Wait until the cache is synced. Raise ApiError if the next list request fails."""
        if not self._is_synced:
            waiter = asyncio.get_running_loop().create_future()
            self._sync_waiters.append(waiter)
            self._skip_backoff.set()
            await waiter

    async def _list_and_watch(self) -> None:
        backoff = ExponentialBackoff(_INITIAL_BACKOFF_SECONDS, _MAX_BACKOFF_SECONDS, jitter=0.5)
        while True:
            try:
                resource_version = await self._list_objects()
                self._record_sync_result(None)
                while True:
                    previous_version = resource_version
                    resource_version, throttling_error = await self._watch_once(resource_version)
                    if throttling_error:
                        self._log_error(throttling_error)
                        await asyncio.sleep(_get_retry_after(throttling_error) + backoff.next_delay())
                        continue
                    backoff.reset()
                    self._has_logged_error = False
                    if resource_version == previous_version:
                        await asyncio.sleep(_INITIAL_BACKOFF_SECONDS)
            except ApiError as error:
                if not error.is_expired:
                    self._record_sync_result(error)
                self._is_synced = False
                # Unlike the backoff, this delay is not skipped for a caller of `wait_for_sync`.
                await asyncio.sleep(_get_retry_after(error))
            is_unknown_kind = self.last_error and self.last_error.is_not_found
            delay = backoff.next_delay(
                max_seconds=_MAX_UNKNOWN_KIND_BACKOFF_SECONDS if is_unknown_kind else None
            )
            self._skip_backoff.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._skip_backoff.wait(), delay)

    def _log_error(self, error: ApiError) -> None:
        """Log `error`, unless one was logged since the last successful watch."""
        if not self._has_logged_error:
            self._has_logged_error = True
            log.warning("Cannot watch %s, retrying: %s", self.resource, error)

    def _record_sync_result(self, error: ApiError | None) -> None:
        """Store `error`, which is None after a successful list, and resume the callers of `wait_for_sync`."""
        if error and not error.is_not_found:
            self._log_error(error)
        self.last_error = error
        self._is_synced = error is None
        waiters, self._sync_waiters = self._sync_waiters, []
        for waiter in waiters:
            if waiter.done():
                continue
            if error:
                waiter.set_exception(ApiError(error.code, error.status))
            else:
                waiter.set_result(None)

    async def _list_objects(self) -> str:
        """Sync the cache with a new list, and return the list's resourceVersion."""
        unlisted_keys = set(self._cache)
        try:
            async for page in self._client.list_pages(self.resource, self._namespace, **self._list_options):
                unlisted_keys -= {self._handle_object(item, is_deleted=False) for item in page["items"]}
        except ApiError as error:
            if error.is_not_found:
                self._evict_objects(unlisted_keys)
            raise
        self._evict_objects(unlisted_keys)
        return str(page["metadata"].get("resourceVersion", ""))

    def _evict_objects(self, keys: set[tuple[str, str]]) -> None:
        for key in keys:
            self._handle_object({"metadata": self.get_metadata(*key)}, is_deleted=True)

    async def _watch_once(self, resource_version: str) -> tuple[str, ApiError | None]:
        """Handle one watch request from `resource_version`.

        Return the version to resume from, and the error if the server throttled the request.
        """
        started_at = time.monotonic()
        events = self._client.watch(
            self.resource,
            self._namespace,
            resource_version=resource_version,
            timeout_seconds=random.randint(*_WATCH_TIMEOUT_RANGE_SECONDS),
            **self._list_options,
        )
        try:
            async for event in events:
                document = event["object"]
                if event["type"] == "ERROR":
                    raise ApiError(document.get("code", 500), document)
                resource_version = document["metadata"].get("resourceVersion", resource_version)
                if event["type"] != "BOOKMARK":
                    self._handle_object(document, is_deleted=event["type"] == "DELETED")
        except ApiError as error:
            if error.is_throttled:
                return resource_version, error
            # Load balancers close idle connections, which needs no relist. An unreachable server does need
            # one: it may be restored from a backup, in which `resource_version` is meaningless.
            if (
                not error.is_connection_error
                or time.monotonic() - started_at < _MIN_ESTABLISHED_WATCH_SECONDS
            ):
                raise
        return resource_version, None

    def _handle_object(self, document: JsonObject, *, is_deleted: bool) -> tuple[str, str]:
        """Update the cache with `document`, call the handlers if it changed, and return its cache key."""
        metadata = document["metadata"]
        (metadata.get("annotations") or {}).pop(_LAST_APPLIED_ANNOTATION, None)
        key = metadata.get("namespace", ""), metadata["name"]
        resource_version = metadata.get("resourceVersion", "")
        if is_deleted:
            self._remove_entry(key)
        elif key in self._cache and self._cache[key][0] == resource_version:
            return key
        else:
            self._store_entry(key, metadata)
        event = WatchEvent(self.resource, *key, document, is_deleted)
        for handler in tuple(self._handlers):
            try:
                handler(event)
            except Exception:
                log.exception("Failed to handle a watch event for %s %s", self.resource, "/".join(key))
        return key

    def _store_entry(self, key: tuple[str, str], metadata: JsonObject) -> None:
        self._remove_entry(key)
        content, quota = orjson.dumps(metadata), self._quota
        if self._versions_only or (quota and not quota.has_room(key[0], len(content))):
            content = orjson.dumps({name: metadata[name] for name in _IDENTITY_FIELDS if name in metadata})
            self._truncated_keys.add(key)
        elif quota:
            quota.add_usage(key[0], len(content))
        # Copied, because orjson returns its whole buffer, which is far larger than a small document.
        self._cache[key] = metadata.get("resourceVersion", ""), bytes(memoryview(content))

    def _remove_entry(self, key: tuple[str, str]) -> None:
        if (entry := self._cache.pop(key, None)) and self._quota and key not in self._truncated_keys:
            self._quota.add_usage(key[0], -len(entry[1]))
        self._truncated_keys.discard(key)


def _get_retry_after(error: ApiError) -> int:
    """Return the seconds that the server requests, in `error`, before the next request."""
    return min(error.retry_after_seconds, _MAX_RETRY_AFTER_SECONDS)


class InformerFactory:
    """Shares one cluster-wide metadata informer for each resource and label selector.

    Together they cache at most `limit_bytes` of metadata, shared fairly between namespaces.
    """

    def __init__(self, client: Client, limit_bytes: int) -> None:
        self._client = client
        self._quota = FairQuota(limit_bytes)
        self._informers: dict[tuple[ApiResource, str], Informer] = {}

    async def get_informer(self, resource: ApiResource, selector: str = "") -> Informer:
        """Return the synced informer for `resource` and `selector`, starting it on first use."""
        key = resource, selector
        if key not in self._informers:
            # Only the operator writes inventories, and it finds them by their labels.
            quota = None if resource == INVENTORIES else self._quota
            self._informers[key] = Informer(self._client, resource, selector=selector, quota=quota)
        await self._informers[key].wait_for_sync()
        return self._informers[key]

    def list_informers(self) -> list[Informer]:
        """Return the informers that have been started."""
        return list(self._informers.values())

    async def close(self) -> None:
        """Stop all informers."""
        tasks = [informer.task for informer in self.list_informers()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def watch_objects(
    client: Client,
    resource: ApiResource,
    namespace: str | None = None,
    *,
    name: str = "",
    known_keys: Iterable[tuple[str, str]] = (),
) -> AsyncGenerator[WatchEvent]:
    """Yield an event for each existing object of `resource` in `namespace`, then one for each change.

    `name` selects a single object. Only an error of the initial list is raised; later errors are retried.
    """
    events: asyncio.Queue[WatchEvent] = asyncio.Queue()
    informer = Informer(client, resource, namespace, name=name, metadata_only=False, versions_only=True)
    informer.add_handler(events.put_nowait)
    try:
        await informer.wait_for_sync()
        # The caller read `known_keys` earlier, so one that the first list lacks was deleted in between.
        for key in known_keys:
            if informer.get_resource_version(*key) is None:
                yield WatchEvent(resource, *key, {"metadata": {"namespace": key[0], "name": key[1]}}, True)
        while True:
            yield await events.get()
    finally:
        informer.task.cancel()
