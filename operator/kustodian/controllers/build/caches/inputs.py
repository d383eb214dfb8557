"""The inputs of a render besides the spec: Secrets, ConfigMaps, mounted keys and plugins.

Objects are read as the build's ServiceAccount. A changed input enqueues the builds that use it.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from typing import NoReturn

from kustodian.api.build import KustomizeBuild
from kustodian.api.names import NamespacedName
from kustodian.api.spec import BuildSpec
from kustodian.builds.input_references import (
    VARIABLES_FIELD,
    InputReference,
    get_input_references,
    load_render_request,
)
from kustodian.controllers.build.caches.capabilities import CapabilitiesCache
from kustodian.controllers.build.metrics import BuildMetrics
from kustodian.engine.plugin import Capabilities
from kustodian.kube.api_resource import ApiResource
from kustodian.kube.cluster import Cluster
from kustodian.kube.informer import Informer, WatchEvent
from kustodian.render.request import RenderRequest
from kustodian.render.result import RenderResult
from kustodian.render.service.renderer import RenderService
from kustodian.runtime.reverse_index import ReverseIndex
from kustodian.runtime.work_queue import WorkQueue

_POLL_INTERVAL_SECONDS = 1.0


class InputTracker:
    """Watches the inputs of all builds, and renders a spec with them."""

    def __init__(
        self, cluster: Cluster, renderer: RenderService, queue: WorkQueue, metrics: BuildMetrics
    ) -> None:
        self.capabilities = CapabilitiesCache(cluster, queue.enqueue)
        self._cluster = cluster
        self._renderer = renderer
        self._queue = queue
        self._metrics = metrics
        self._informers: dict[ApiResource, Informer] = {}
        self._builds_by_input: ReverseIndex[tuple[ApiResource, str, str]] = ReverseIndex()
        self._fingerprints: dict[NamespacedName, str] = {}

    async def watch_inputs(self, build: KustomizeBuild) -> None:
        """Enqueue `build` from now on whenever one of its inputs changes."""
        namespace, references = build.metadata.namespace, get_input_references(build.spec)
        self._builds_by_input.set_values(
            build.key, ((reference.resource, namespace, reference.name) for reference in references)
        )
        self._fingerprints[build.key] = self._renderer.get_fingerprint(namespace)
        for resource in {reference.resource for reference in references} - self._informers.keys():
            self._informers[resource] = await self._cluster.informers.get_informer(resource)
            self._informers[resource].add_handler(self._handle_watch_event)

    def evict(self, key: NamespacedName) -> None:
        """Stop watching the inputs of the build `key`."""
        self._builds_by_input.set_values(key, ())
        self._fingerprints.pop(key, None)
        self.capabilities.evict(key)

    def get_inputs_version(self, build: KustomizeBuild) -> str:
        """Return a string that changes whenever an input of `build` does."""
        fingerprint = self._renderer.get_fingerprint(build.metadata.namespace)
        return f"{fingerprint} {self._join_versions(build, get_input_references(build.spec))}"

    def get_variables_version(self, build: KustomizeBuild) -> str:
        """Return the versions of the objects in `spec.substitute.from`, which are equal on all replicas."""
        references = get_input_references(build.spec)
        return self._join_versions(
            build, (reference for reference in references if reference.field == VARIABLES_FIELD)
        )

    async def render_spec(
        self,
        build: KustomizeBuild,
        spec: BuildSpec,
        *,
        pins_new_inputs: bool = False,
        get_capabilities: Callable[[], Awaitable[Capabilities]] | None = None,
    ) -> RenderResult:
        """Render `spec`, the current or an earlier spec of `build`. `RenderRequest` has the options."""
        request = await self._load_request(build, spec)
        result = await self._renderer.render(
            replace(
                request,
                pins_new_inputs=pins_new_inputs,
                build_name=build.metadata.name,
                get_capabilities=get_capabilities or partial(self.capabilities.get_capabilities, build.key),
            )
        )
        self._metrics.observe_render(result)
        return result

    async def load_source_request(self, build: KustomizeBuild) -> RenderRequest:
        """Return a request with the credentials of `build`, and without its keys and variables."""
        return await self._load_request(
            build, build.spec.model_copy(update={"decryption": None, "substitute": None})
        )

    async def poll_keys_and_plugins(self) -> NoReturn:
        """Enqueue each build whose mounted keys or plugins have changed, until cancelled."""
        while True:
            await asyncio.sleep(_POLL_INTERVAL_SECONDS)
            get_fingerprint = cache(self._renderer.get_fingerprint)
            for key, fingerprint in self._fingerprints.items():
                if fingerprint != get_fingerprint(key.namespace):
                    self._queue.enqueue(key)

    async def _load_request(self, build: KustomizeBuild, spec: BuildSpec) -> RenderRequest:
        client = self._cluster.client.impersonate(build.metadata.namespace, build.spec.service_account_name)
        return await load_render_request(client, client.namespace, spec)

    def _join_versions(self, build: KustomizeBuild, references: Iterable[InputReference]) -> str:
        namespace = build.metadata.namespace
        return " ".join(
            self._informers[reference.resource].get_resource_version(namespace, reference.name) or "-"
            for reference in references
        )

    def _handle_watch_event(self, event: WatchEvent) -> None:
        for key in self._builds_by_input.get_keys((event.resource, event.namespace, event.name)):
            self._queue.interrupt(key)
