"""Watches the builds of one context, and the images of their workloads."""

import asyncio
import logging
from collections import defaultdict
from contextlib import suppress
from enum import StrEnum
from typing import NamedTuple

from kustodian.api.build import KustomizeBuild
from kustodian.builds.object_tree import WORKLOADS
from kustodian.builds.pod_specs import list_images
from kustodian.errors import BuildError, KustodianError
from kustodian.kube.api_resource import BUILDS, ApiResource
from kustodian.kube.client import Client
from kustodian.kube.cluster import connect_cluster
from kustodian.kube.discovery import Discovery
from kustodian.kube.errors import ApiError
from kustodian.kube.informer import EventHandler, Informer, WatchEvent
from kustodian.web.build_entry import BuildEntry, BuildId, parse_owner
from kustodian.web.changes import ANY_BUILD, CONNECTIONS, ChangeNotifier

log = logging.getLogger(__name__)

_STATE_POLL_SECONDS = 0.2
_CREDENTIALS_RETRY_SECONDS = 15

_WorkloadKey = tuple[str, str, str]
"""A kind, a namespace and a name."""


class ConnectionState(StrEnum):
    """Whether the builds of a context can be watched."""

    CONNECTING = "connecting"
    CONNECTED = "connected"
    FORBIDDEN = "forbidden"
    NOT_INSTALLED = "not-installed"
    DISCONNECTED = "disconnected"


class Connection(NamedTuple):
    """The clients for one context."""

    client: Client
    discovery: Discovery


class ClusterCache:
    """Caches the builds of `context` in `kubeconfig` while `run` runs, and reports changes to `notifier`.

    Without `namespace` it watches all namespaces, or that of the context if the user may not list them all.
    After a disconnection it keeps the last known builds.
    """

    def __init__(
        self, context: str, kubeconfig: str | None, namespace: str, notifier: ChangeNotifier
    ) -> None:
        self.context = context
        self.kubeconfig = kubeconfig
        self.namespace = namespace
        self.state = ConnectionState.CONNECTING
        self.error_message = ""
        self.entries: dict[BuildId, BuildEntry] = {}
        self._notifier = notifier
        self._connection: Connection | None = None
        self._workload_owners: dict[_WorkloadKey, BuildId] = {}
        self._images: defaultdict[BuildId, dict[_WorkloadKey, list[str]]] = defaultdict(dict)

    def get_connection(self) -> Connection:
        """Return the clients, or raise KustodianError if the credentials are not loaded."""
        if self._connection is None:
            raise KustodianError(self.error_message or f'the context "{self.context}" is not connected yet')
        return self._connection

    def get_images(self, build_id: BuildId) -> list[str]:
        """Return the sorted images of the workloads that the build `build_id` applied."""
        return sorted({image for images in self._images.get(build_id, {}).values() for image in images})

    async def run(self) -> None:
        """Connect and watch until cancelled."""
        while True:
            try:
                async with connect_cluster(self.context, self.kubeconfig) as client:
                    self._connection = Connection(client, Discovery(client))
                    await self._watch_cluster(client)
            except KustodianError as error:
                self._set_state(ConnectionState.DISCONNECTED, str(error))
            await asyncio.sleep(_CREDENTIALS_RETRY_SECONDS)

    async def _watch_cluster(self, client: Client) -> None:
        await self._watch_scope(client, stop_if_forbidden=not self.namespace)
        self.namespace = client.namespace
        await self._watch_scope(client, stop_if_forbidden=False)

    async def _watch_scope(self, client: Client, *, stop_if_forbidden: bool) -> None:
        """Watch `self.namespace`. With `stop_if_forbidden`, return if the builds could never be listed."""
        builds = self._start_informer(client, BUILDS, self._handle_build)
        informers = [builds]
        try:
            with suppress(ApiError):
                await builds.wait_for_sync()
            while True:
                state = _classify_error(error := builds.last_error)
                if state is ConnectionState.FORBIDDEN and stop_if_forbidden and not self.entries:
                    return
                if state is ConnectionState.CONNECTED and len(informers) == 1:
                    informers += (
                        self._start_informer(client, kind, self._handle_workload) for kind in WORKLOADS
                    )
                self._set_state(state, error.message if error else "")
                # An informer has no callback for its errors. Reading them sends no request.
                await asyncio.sleep(_STATE_POLL_SECONDS)
        finally:
            for informer in informers:
                informer.task.cancel()

    def _start_informer(self, client: Client, resource: ApiResource, handler: EventHandler) -> Informer:
        informer = Informer(client, resource, self.namespace, metadata_only=False, versions_only=True)
        informer.add_handler(handler)
        return informer

    def _set_state(self, state: ConnectionState, error_message: str) -> None:
        if (state, error_message) != (self.state, self.error_message):
            self.state, self.error_message = state, error_message
            self._notifier.notify(CONNECTIONS)

    def _handle_build(self, event: WatchEvent) -> None:
        build_id = BuildId(self.context, event.namespace, event.name)
        self.entries.pop(build_id, None)
        if not event.is_deleted:
            try:
                self.entries[build_id] = BuildEntry.from_build(
                    self.context, KustomizeBuild.parse(event.object)
                )
            except BuildError as error:
                log.warning("Cannot show %s/%s: %s", event.namespace, event.name, error)
        self._notifier.notify(ANY_BUILD, build_id)

    def _handle_workload(self, event: WatchEvent) -> None:
        key = event.resource.kind, event.namespace, event.name
        owner = (
            None if event.is_deleted else parse_owner(self.context, event.metadata.get("annotations") or {})
        )
        images = list_images(event.object)
        if owner and self._images.get(owner, {}).get(key) == images:
            return
        if previous_owner := self._workload_owners.pop(key, None):
            del self._images[previous_owner][key]
            if not self._images[previous_owner]:
                del self._images[previous_owner]
            self._notifier.notify(ANY_BUILD, previous_owner)
        if owner:
            self._workload_owners[key], self._images[owner][key] = owner, images
            self._notifier.notify(ANY_BUILD, owner)


def _classify_error(error: ApiError | None) -> ConnectionState:
    if error is None:
        return ConnectionState.CONNECTED
    if error.is_forbidden:
        return ConnectionState.FORBIDDEN
    return ConnectionState.NOT_INSTALLED if error.is_not_found else ConnectionState.DISCONNECTED
