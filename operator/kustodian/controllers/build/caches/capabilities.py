"""Keeps the cluster's version and API list current. It sends no request until a build renders a chart."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from kustodian.api.names import NamespacedName
from kustodian.builds.cluster_capabilities import read_capabilities
from kustodian.engine.plugin import Capabilities
from kustodian.errors import FetchError
from kustodian.kube.api_resource import CRDS, ApiResource
from kustodian.kube.cluster import Cluster
from kustodian.kube.errors import ApiError

log = logging.getLogger(__name__)

_API_SERVICES = ApiResource("apiregistration.k8s.io", "v1", "APIService", "apiservices", False)
# Discovery lags behind a watch event, so it is read after each of these delays.
_REFRESH_DELAYS_SECONDS = (1.0, 4.0)
# No event reports an upgrade of the API server.
_POLL_INTERVAL_SECONDS = 60.0


class CapabilitiesCache:
    """The capabilities of `cluster`. When they change, `enqueue` is called for each build that used them."""

    def __init__(self, cluster: Cluster, enqueue: Callable[[NamespacedName], None]) -> None:
        self._cluster = cluster
        self._enqueue = enqueue
        self._current: Capabilities | None = None
        self._build_keys: set[NamespacedName] = set()
        self._lock = asyncio.Lock()
        self._is_used = asyncio.Event()
        self._has_watch_event = asyncio.Event()
        self._is_outdated = False

    async def get_capabilities(self, build_key: NamespacedName) -> Capabilities:
        """Return the capabilities, and enqueue the build `build_key` from now on whenever they change."""
        async with self._lock:
            capabilities = await self._refresh() if self._is_outdated or not self._current else self._current
        self._build_keys.add(build_key)
        self._is_used.set()
        return capabilities

    def get_cached(self, build_key: NamespacedName) -> Capabilities | None:
        """Return the latest capabilities, or None unless the build `build_key` has requested them."""
        return self._current if build_key in self._build_keys else None

    def evict(self, build_key: NamespacedName) -> None:
        """Stop enqueuing the build `build_key`."""
        self._build_keys.discard(build_key)

    async def watch_changes(self) -> NoReturn:
        """Refresh after each change of a CRD or an APIService, and periodically, until cancelled."""
        await self._is_used.wait()
        for resource in (CRDS, _API_SERVICES):
            try:
                informer = await self._cluster.informers.get_informer(resource)
                informer.add_handler(lambda _: self._handle_watch_event())
            except ApiError as error:
                log.warning("Cannot watch %s, so the API list is only polled: %s", resource, error.message)
        while True:
            self._has_watch_event.clear()
            for delay in _REFRESH_DELAYS_SECONDS:
                await asyncio.sleep(delay)
                async with self._lock:
                    await self._refresh()
            while not self._has_watch_event.is_set():
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._has_watch_event.wait(), _POLL_INTERVAL_SECONDS)
                async with self._lock:
                    await self._refresh()

    def _handle_watch_event(self) -> None:
        self._is_outdated = True
        self._has_watch_event.set()

    async def _refresh(self) -> Capabilities:
        """Read the capabilities. If that fails, keep the last known ones, and raise only without any."""
        previous, self._is_outdated = self._current, False
        try:
            self._current = await read_capabilities(self._cluster.client, previous)
        except FetchError as error:
            if not previous:
                raise
            log.warning("Charts keep the last known API list: %s", error.message)
            return previous
        for build_key in self._build_keys if self._current != previous else ():
            self._enqueue(build_key)
        return self._current
