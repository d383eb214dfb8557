"""The objects of one kind in this shard, as parsed models, and the predicate that enqueues them."""

import asyncio
import logging
from collections.abc import Callable, Collection
from typing import Protocol
from weakref import WeakValueDictionary

from kustodian.api.model import Metadata
from kustodian.api.names import GROUP, NamespacedName
from kustodian.errors import BuildError
from kustodian.kube.api_resource import ApiResource
from kustodian.manifest.values import JsonObject
from kustodian.runtime.work_queue import WorkQueue

log = logging.getLogger(__name__)


class ApiObject(Protocol):
    """A model of a custom resource."""

    @property
    def metadata(self) -> Metadata: ...


class ObjectCache[Model: ApiObject]:
    """Holds the latest version of each object of `resource`.

    It is also the event handler and the predicate: a changed trigger field adds the object to `queue`.
    """

    def __init__(self, resource: ApiResource, parse: Callable[[JsonObject], Model], queue: WorkQueue) -> None:
        self.resource = resource
        self._parse = parse
        self._queue = queue
        self._objects: dict[NamespacedName, Model] = {}
        self._orphaning_uids: set[str] = set()
        self._write_locks: WeakValueDictionary[NamespacedName, asyncio.Lock] = WeakValueDictionary()
        self._handlers: list[Callable[[NamespacedName], None]] = []

    def get(self, key: NamespacedName) -> Model | None:
        """Return the cached object named `key`."""
        return self._objects.get(key)

    def list_objects(self) -> Collection[Model]:
        """Return all cached objects."""
        return self._objects.values()

    def is_orphaning(self, model: Model) -> bool:
        """Return whether `model` was deleted with `--cascade=orphan`.

        The garbage collector removes the finalizer that shows this, often before a reconcile starts.
        """
        return model.metadata.uid in self._orphaning_uids

    def get_write_lock(self, key: NamespacedName) -> asyncio.Lock:
        """Return the lock with which controllers that share this cache serialize their writes to `key`."""
        return self._write_locks.setdefault(key, asyncio.Lock())

    def add_handler(self, handler: Callable[[NamespacedName], None]) -> None:
        """Call `handler` with the key of each object that is added, changed in any way, or removed."""
        self._handlers.append(handler)

    def record_response(self, stored: JsonObject) -> None:
        """Cache `stored`, the response to a write, so that the next reconcile need not wait for the watch."""
        cached = self.get(get_object_key(stored))
        if cached and cached.metadata.uid == stored["metadata"]["uid"]:
            self.handle_update(stored)

    def handle_update(self, stored: JsonObject, *, is_listed: bool = False) -> None:
        """Cache `stored` if it is newer, or if it `is_listed`: a restore of etcd lowers resource versions."""
        key, metadata = get_object_key(stored), stored["metadata"]
        if "deletionTimestamp" in metadata and "orphan" in metadata.get("finalizers", ()):
            self._orphaning_uids.add(metadata["uid"])
        if cached := self.get(key):
            version_delta = int(stored["metadata"]["resourceVersion"]) - int(cached.metadata.resource_version)
            if version_delta == 0 or (version_delta < 0 and not is_listed):
                return
        try:
            self._objects[key] = model = self._parse(stored)
        except BuildError as error:
            log.error("Skipping %s; check that the CRD matches this release: %s", key, error)
            return
        if not cached or cached.metadata.uid != model.metadata.uid:
            self._queue.restart(key)
        elif _get_trigger_fields(cached.metadata) != _get_trigger_fields(model.metadata):
            self._queue.interrupt(key)
        self._notify_handlers(key)

    def handle_delete(self, key: NamespacedName, uid: str) -> None:
        """Remove the object `key` if it has `uid`. It was deleted, or it moved to another shard."""
        cached = self.get(key)
        self._orphaning_uids.discard(uid)
        if cached and cached.metadata.uid == uid:
            del self._objects[key]
            self._queue.restart(key)
            self._notify_handlers(key)

    def remove_unlisted(self, listed_keys: Collection[NamespacedName]) -> None:
        """Remove each object that is not in `listed_keys`."""
        for key in self._objects.keys() - listed_keys:
            self.handle_delete(key, self._objects[key].metadata.uid)

    def _notify_handlers(self, key: NamespacedName) -> None:
        for handler in self._handlers:
            handler(key)


def get_object_key(stored: JsonObject) -> NamespacedName:
    """Return the namespace and name of `stored`."""
    return NamespacedName(stored["metadata"]["namespace"], stored["metadata"]["name"])


def _get_trigger_fields(metadata: Metadata) -> object:
    """Return the fields of `metadata` that trigger a reconcile. Status and finalizer writes change none."""
    annotations = {
        name: value for name, value in metadata.annotations.items() if name.startswith(f"{GROUP}/")
    }
    return metadata.generation, metadata.deletion_timestamp, annotations
