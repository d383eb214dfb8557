"""Records Kubernetes events in the background, each only once."""

import asyncio
import hashlib
import logging
from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime
from weakref import WeakValueDictionary

from kustodian.api.model import Metadata
from kustodian.api.names import FIELD_MANAGER, NamespacedName
from kustodian.kube.api_resource import EVENTS, ApiResource
from kustodian.kube.client import Client
from kustodian.kube.errors import ApiError, NotLeaderError
from kustodian.manifest.values import JsonObject

log = logging.getLogger(__name__)

_COMPONENT = "kustodian"
_MAX_MESSAGE_LENGTH = 1024
_MAX_RECENT_DIGESTS = 64


class EventRecorder:
    """Records events about the objects of `resource`.

    The name of an event contains a digest of its content, so the API server rejects a duplicate even from
    a new leader.
    """

    def __init__(self, client: Client, resource: ApiResource) -> None:
        self._client = client
        self._resource = resource
        self._recent_digests: dict[NamespacedName, deque[str]] = {}
        self._namespace_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._tasks: set[asyncio.Task[None]] = set()
        self._handlers: list[Callable[[NamespacedName, str, str], None]] = []

    def add_handler(self, handler: Callable[[NamespacedName, str, str], None]) -> None:
        """Call `handler` with the object's key, the reason and the message of each new event."""
        self._handlers.append(handler)

    def record_event(
        self,
        metadata: Metadata,
        reason: str,
        message: str,
        *,
        is_warning: bool = False,
        deduplication_key: str = "",
    ) -> None:
        """Log and record an event about the object with `metadata`.

        The same `reason` and `message` are recorded once for each generation and `deduplication_key`.
        """
        identity = repr((metadata.uid, metadata.generation, reason, message, deduplication_key))
        digest = hashlib.sha256(identity.encode()).hexdigest()[:16]
        key = NamespacedName(metadata.namespace, metadata.name)
        recent_digests = self._recent_digests.setdefault(key, deque(maxlen=_MAX_RECENT_DIGESTS))
        if digest in recent_digests:
            return
        recent_digests.append(digest)
        for handler in self._handlers:
            handler(key, reason, message)
        log.log(logging.WARNING if is_warning else logging.INFO, "%s: %s", reason, message)
        if len(message) > _MAX_MESSAGE_LENGTH:
            message = f"{message[: _MAX_MESSAGE_LENGTH - 1]}…"
        timestamp = format_current_time()
        event = {
            "metadata": {"namespace": key.namespace, "name": f"{key.name[:200].rstrip('.-')}.{digest}"},
            "involvedObject": {
                "apiVersion": self._resource.api_version,
                "kind": self._resource.kind,
                "namespace": key.namespace,
                "name": key.name,
                "uid": metadata.uid,
            },
            "type": "Warning" if is_warning else "Normal",
            "reason": reason,
            "message": message,
            "source": {"component": _COMPONENT},
            "reportingComponent": _COMPONENT,
            "firstTimestamp": timestamp,
            "lastTimestamp": timestamp,
            "count": 1,
        }
        task = asyncio.create_task(self._create_event(event))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def evict(self, key: NamespacedName) -> None:
        """Release the deduplication state of the object `key`."""
        self._recent_digests.pop(key, None)

    async def close(self) -> None:
        """Cancel the requests that are pending."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _create_event(self, event: JsonObject) -> None:
        try:
            # One request at a time for a namespace keeps the order, and leaves capacity for its applies.
            async with self._namespace_locks.setdefault(event["metadata"]["namespace"], asyncio.Lock()):
                await self._client.create(EVENTS, event, manager=FIELD_MANAGER)
        except (ApiError, NotLeaderError) as error:
            # The event is in the log, and a terminating Namespace rejects all events.
            log.debug("An event was not recorded: %r", error)


def format_current_time() -> str:
    """Return the current time in the format of a Kubernetes `Time` field."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
