"""The event source of a controller: Kopf watches one kind and feeds an `ObjectCache`.

Only `kopf.on.event` is used. Kopf's other handlers store state on the objects, take five times the memory
and cannot be interrupted, and its peering lets a paused replica continue to write.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Collection
from typing import Any, NoReturn

import aiohttp
import kopf
import orjson

from kustodian.kube.credentials import ClusterCredentials
from kustodian.kube.discovery import Discovery
from kustodian.kube.errors import DiscoveryError, UnknownKindError
from kustodian.runtime.object_cache import ApiObject, ObjectCache, get_object_key
from kustodian.runtime.watch_liveness import WatchLiveness

log = logging.getLogger(__name__)

_RETRY_DELAY_SECONDS = 1.0


class _NullDiffBaseStorage(kopf.DiffBaseStorage):
    """Stops Kopf from copying each object to compare it with an annotation that is never written."""

    def build(self, **_: Any) -> kopf.BodyEssence:
        return {}

    def fetch(self, **_: Any) -> None:
        return None

    def store(self, **_: Any) -> None:
        return None


class KopfEventSource[Model: ApiObject]:
    """Keeps `cache` in sync with the objects that match `label_selector`.

    Kopf replaces the handlers of SIGTERM and SIGINT when it starts; `restore_signal_handlers` undoes that.
    """

    def __init__(
        self,
        credentials: ClusterCredentials,
        discovery: Discovery,
        cache: ObjectCache[Model],
        *,
        label_selector: str,
        watch_timeout_seconds: int,
        restore_signal_handlers: Callable[[], None],
    ) -> None:
        self.resource = cache.resource
        self._credentials = credentials
        self._discovery = discovery
        self._cache = cache
        self._label_selector = label_selector
        self._restore_signal_handlers = restore_signal_handlers
        self._liveness = WatchLiveness(watch_timeout_seconds, time.monotonic())
        self._last_error_message = ""

    def is_alive(self) -> bool:
        """Return whether the watch still receives responses."""
        return self._liveness.is_alive(time.monotonic())

    async def run(self) -> NoReturn:
        """Watch until cancelled, and restart Kopf after any failure."""
        while True:
            try:
                await self._discovery.resolve(self.resource.api_version, self.resource.kind)
                await self._run_kopf()
                self._discovery.invalidate()
            except UnknownKindError:
                # A restart would not install the CRD, so the liveness probe keeps passing.
                self._liveness.record_heartbeat(time.monotonic())
                self._cache.remove_unlisted(())
                self._log_watch_error(f"the CRD {self.resource} is not installed")
            except DiscoveryError as error:
                self._log_watch_error(error.message)
            await asyncio.sleep(_RETRY_DELAY_SECONDS)

    async def _run_kopf(self) -> None:
        """Run Kopf until one of its tasks ends. `kopf.operator` would also cancel every other task."""
        resource = self.resource
        async with self._credentials.create_session(self._inspect_response) as session:

            async def get_connection(**_: Any) -> kopf.AiohttpSession:
                return kopf.AiohttpSession(server=self._credentials.server, aiohttp_session=session)

            registry = kopf.OperatorRegistry()
            kopf.on.login(registry=registry)(get_connection)
            kopf.on.event(resource.group, resource.version, resource.plural, registry=registry)(
                self._handle_event
            )
            tasks = await kopf.spawn_tasks(
                registry=registry, settings=self._build_settings(), clusterwide=True, standalone=True
            )
            self._restore_signal_handlers()
            try:
                await self._wait_for_failure(tasks)
            finally:
                for task in tasks:
                    task.cancel()
                results = await asyncio.gather(*tasks, return_exceptions=True)
        errors = [repr(result) for result in results if isinstance(result, Exception)]
        self._log_watch_error("; ".join(errors) or "the watch timed out")

    async def _wait_for_failure(self, tasks: Collection[asyncio.Task[Any]]) -> None:
        """Kopf runs discovery only once. If it misses the kind, its `tasks` live on and watch nothing."""
        while True:
            ended_tasks, _ = await asyncio.wait(tasks, timeout=60, return_when=asyncio.FIRST_COMPLETED)
            if ended_tasks or not self.is_alive():
                return

    def _build_settings(self) -> kopf.OperatorSettings:
        settings = kopf.OperatorSettings()
        settings.process.ultimate_exiting_timeout = None
        settings.posting.enabled = False
        # Scanning would download every CRD of the cluster with its schema.
        settings.scanning.disabled = True
        settings.networking.error_backoffs = (0.1, 0.5, _RETRY_DELAY_SECONDS)
        settings.networking.request_timeout = 60
        settings.persistence.diffbase_storage = _NullDiffBaseStorage()
        settings.queueing.idle_timeout = 0.5
        settings.watching.server_timeout = self._liveness.server_timeout_seconds
        settings.watching.client_timeout = self._liveness.client_timeout_seconds
        if self._label_selector:
            settings.watching.label_selectors[self.resource.group, self.resource.plural] = (
                self._label_selector
            )
        return settings

    async def _handle_event(self, event: Any, **_: Any) -> None:
        stored = event["object"]
        if event["type"] == "DELETED":
            self._cache.handle_delete(get_object_key(stored), stored["metadata"]["uid"])
        else:
            self._cache.handle_update(stored, is_listed=event["type"] is None)

    async def _inspect_response(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """Kopf reports neither that its watch is established, nor the deletions that a relist reveals."""
        response = await send(request)
        if response.ok and request.url.name == self.resource.plural:
            if "watch" in request.url.query:
                self._liveness.record_heartbeat(time.monotonic())
                self._last_error_message = ""
            else:
                items = orjson.loads(await response.read())["items"]
                self._cache.remove_unlisted(set(map(get_object_key, items)))
        return response

    def _log_watch_error(self, message: str) -> None:
        if message != self._last_error_message:
            self._last_error_message = message
            log.warning("Cannot watch %s, and will retry: %s", self.resource.plural, message)
