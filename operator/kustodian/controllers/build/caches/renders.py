"""Renders the specs of one build in the background, and caches the results.

So drift is corrected while git is slow or down, and a reconcile with unchanged inputs renders nothing.
All builds share one memory budget. A render that it evicts is repeated when a reconcile needs it.
"""

import asyncio
import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

from kustodian.api import names
from kustodian.api.build import KustomizeBuild
from kustodian.api.inventory import Revision
from kustodian.api.spec import BuildSpec
from kustodian.api.status import UsedPlugin
from kustodian.concurrency.memory_budget import MemoryBudget, Reservation
from kustodian.controllers.build.caches.inputs import InputTracker
from kustodian.delivery.model.desired import DesiredState, build_desired_state, collect_kinds
from kustodian.delivery.model.digest import KeyedHasher, encode_canonical_json
from kustodian.delivery.planning.revisions import get_render_inputs
from kustodian.engine.plugin import Capabilities
from kustodian.errors import BuildError, FetchError
from kustodian.kube.discovery import Discovery
from kustodian.kube.errors import ApiError
from kustodian.manifest.redaction import redact_secrets
from kustodian.manifest.values import JsonObject
from kustodian.render.result import RenderResult
from kustodian.runtime.requeue import create_retry_backoff
from kustodian.runtime.work_queue import WorkQueue

log = logging.getLogger(__name__)

# Preparing a larger render on the event loop would delay other builds.
_MAX_INLINE_BYTES = 4 << 20
# The memory of a `DesiredObject` besides its content.
_OBJECT_OVERHEAD_BYTES = 700


@dataclass(frozen=True)
class Render:
    """The desired state that one spec renders to."""

    desired: DesiredState
    revision: Revision
    plugins: list[UsedPlugin]
    is_deterministic: bool
    reservation: Reservation
    capabilities_digest: str | None = None
    """Identifies the version and API list that its charts saw. None if it has no chart."""


@dataclass
class _CacheEntry:
    result: Render | BuildError | FetchError | None = None
    """The latest result. A transient error stays here while the retry runs."""
    has_result: asyncio.Event = field(default_factory=asyncio.Event)
    task: asyncio.Task[None] | None = None
    is_awaited: bool = False
    capabilities: Capabilities | None = None
    """What the charts of this render see, if it has any."""


class RenderCache:
    """Holds the renders that the last reconcile of a build requested, as long as `budget` has room.

    `on_evict` is called when the budget evicts one, and must drop other references to its objects.
    """

    def __init__(
        self,
        discovery: Discovery,
        inputs: InputTracker,
        queue: WorkQueue,
        hasher: KeyedHasher,
        budget: MemoryBudget,
        on_evict: Callable[[], None],
    ) -> None:
        self.active_render: Render | None = None
        """The render of the inventory's current revision, against which drift is corrected."""
        self._discovery = discovery
        self._inputs = inputs
        self._queue = queue
        self._hasher = hasher
        self._entries: dict[bytes, _CacheEntry] = {}
        self._requested_keys: set[bytes] = set()
        self._budget = budget
        self._on_evict = on_evict
        self._reservations: set[Reservation] = set()
        self._used_reservations: set[Reservation] = set()
        """Those that the running reconcile may use. A new render stays pinned until one has."""

    @contextmanager
    def pin_renders(self) -> Iterator[None]:
        """Protect the renders from eviction for the duration of a reconcile."""
        self._used_reservations = set(self._reservations)
        for reservation in self._used_reservations:
            self._budget.pin(reservation)
        try:
            yield
        finally:
            for reservation in self._used_reservations:
                self._budget.unpin(reservation)

    async def get_render(
        self, build: KustomizeBuild, render_inputs: JsonObject, timeout_seconds: float
    ) -> Render | BuildError | FetchError | None:
        """Return the result of rendering the spec fields `render_inputs` for `build`.

        After `timeout_seconds`, return None. The render continues, and enqueues `build` when it ends.
        """
        requested_at = build.metadata.annotations.get(names.REQUESTED_AT)
        cache_key = encode_canonical_json(
            (
                render_inputs,
                build.spec.service_account_name,
                self._inputs.get_inputs_version(build),
                requested_at,
            )
        )
        self._requested_keys.add(cache_key)
        entry = self._entries.get(cache_key)
        is_outdated = entry and entry.capabilities not in (
            None,
            self._inputs.capabilities.get_cached(build.key),
        )
        if not entry or is_outdated or await self._has_wrong_scope(entry.result):
            if entry and entry.task:
                entry.task.cancel()
            entry = self._entries[cache_key] = _CacheEntry()
            entry.task = asyncio.create_task(self._render_with_retries(entry, build, render_inputs))
        if not entry.result and timeout_seconds:
            entry.is_awaited = True
            try:
                with suppress(TimeoutError):
                    await asyncio.wait_for(entry.has_result.wait(), timeout_seconds)
            finally:
                entry.is_awaited = False
        if isinstance(entry.result, Render):
            self._used_reservations.add(entry.result.reservation)
        return entry.result

    def activate_render(self, render: Render) -> None:
        """Keep `render` for drift correction, even when the spec changes."""
        self.active_render = render
        self._release_unused_memory()

    def list_desired_states(self) -> list[DesiredState]:
        """Return the desired state of each cached render."""
        return [render.desired for render in self._list_renders()]

    def evict_unused(self) -> None:
        """Remove, or cancel, each render that was not requested since the last call."""
        for cache_key in self._entries.keys() - self._requested_keys:
            if task := self._entries.pop(cache_key).task:
                task.cancel()
        self._requested_keys = set()
        self._release_unused_memory()

    def close(self) -> None:
        """Remove or cancel all renders but the active one."""
        self._requested_keys = set()
        self.evict_unused()

    def clear(self) -> None:
        """Remove or cancel all renders, including the active one."""
        self.active_render = None
        self.close()

    def _list_renders(self) -> list[Render]:
        results = (self.active_render, *(entry.result for entry in self._entries.values()))
        return [result for result in results if isinstance(result, Render)]

    def _release_unused_memory(self) -> None:
        for reservation in self._reservations - {render.reservation for render in self._list_renders()}:
            self._reservations.discard(reservation)
            self._budget.release(reservation)

    def _drop_render(self, reservation: Reservation) -> None:
        """Remove the render whose `reservation` the budget has evicted."""

        def is_evicted(result: object) -> bool:
            return isinstance(result, Render) and result.reservation is reservation

        self._reservations.discard(reservation)
        self._entries = {key: entry for key, entry in self._entries.items() if not is_evicted(entry.result)}
        if is_evicted(self.active_render):
            self.active_render = None
        self._on_evict()

    async def _has_wrong_scope(self, result: object) -> bool:
        """Return whether a kind that was unknown, and so assumed namespaced, is cluster-scoped."""
        if not isinstance(result, Render) or not result.desired.unresolved_kinds:
            return False
        return False in (await self._discovery.get_scopes(result.desired.unresolved_kinds)).values()

    async def _render_with_retries(
        self, entry: _CacheEntry, build: KustomizeBuild, render_inputs: JsonObject
    ) -> None:
        backoff = create_retry_backoff()
        while True:
            entry.result = result = await self._attempt_render(entry, build, render_inputs)
            entry.has_result.set()
            if not entry.is_awaited:
                self._queue.enqueue(build.key)
            if not isinstance(result, FetchError) or result.permanent:
                entry.task = None
                return
            await asyncio.sleep(backoff.next_delay())

    async def _attempt_render(
        self, entry: _CacheEntry, build: KustomizeBuild, render_inputs: JsonObject
    ) -> Render | BuildError | FetchError:
        try:
            return await self._create_render(entry, build, render_inputs)
        except (BuildError, FetchError) as error:
            # The frames of the traceback would keep all rendered objects alive.
            return error.with_traceback(None)
        except ApiError as error:
            return FetchError(f"the API server responded with status {error.code}")
        except Exception:
            log.exception("Render failed with an internal error")
            return FetchError("the render failed with an internal error; see the operator's log")

    async def _create_render(
        self, entry: _CacheEntry, build: KustomizeBuild, render_inputs: JsonObject
    ) -> Render:
        spec = BuildSpec.model_validate(
            render_inputs | {"serviceAccountName": build.spec.service_account_name}
        )
        variables_version = self._inputs.get_variables_version(build)
        result = await self._render_spec(entry, build, spec)
        size_bytes = result.size_bytes + _OBJECT_OVERHEAD_BYTES * len(result.objects)
        reservation = Reservation(build.metadata.namespace, size_bytes, self._drop_render)
        with ExitStack() as on_failure:
            on_failure.callback(self._budget.release, reservation)
            if not self._budget.try_reserve(reservation):
                del result  # Waiting with it would occupy the memory that the budget has refused.
                await self._budget.reserve(reservation)
                result = await self._render_spec(entry, build, spec)
            render = await self._prepare_render(entry, build, spec, variables_version, result, reservation)
            on_failure.pop_all()
        self._reservations.add(reservation)
        return render

    async def _render_spec(self, entry: _CacheEntry, build: KustomizeBuild, spec: BuildSpec) -> RenderResult:
        """Render `spec` of `build`. All renders for `entry` see the same capabilities."""

        async def get_capabilities() -> Capabilities:
            if not entry.capabilities:
                entry.capabilities = await self._inputs.capabilities.get_capabilities(build.key)
            return entry.capabilities

        return await self._inputs.render_spec(build, spec, get_capabilities=get_capabilities)

    async def _prepare_render(
        self,
        entry: _CacheEntry,
        build: KustomizeBuild,
        spec: BuildSpec,
        variables_version: str,
        result: RenderResult,
        reservation: Reservation,
    ) -> Render:
        """Convert `result`, which `spec` of `build` rendered at `variables_version`, to a desired state."""
        second_render = (
            () if result.is_deterministic else (await self._render_spec(entry, build, spec)).objects
        )
        scopes = await self._discovery.get_scopes(collect_kinds(result.objects))
        build_state = partial(
            build_desired_state,
            result.objects,
            build.key,
            self._hasher,
            scopes,
            result.generated_base_names,
            result.secrets,
            second_render,
            default_namespace=spec.get_default_namespace(build.metadata.namespace),
        )
        try:
            is_large = reservation.size_bytes > _MAX_INLINE_BYTES
            desired = await asyncio.to_thread(build_state) if is_large else build_state()
        except BuildError as error:
            raise BuildError(redact_secrets(error.message, result.secrets)) from None
        normalized_inputs = get_render_inputs(spec)
        revision = Revision(
            spec=normalized_inputs,
            inputs_digest=self._hasher.hash_value((normalized_inputs, variables_version, result.plugins)),
            objects_digest=desired.digest,
        )
        plugins = [
            UsedPlugin(name=name, version=version or None, digest=digest or None)
            for name, version, digest in result.plugins
        ]
        capabilities_digest = (
            self._hasher.hash_value(tuple(entry.capabilities)) if entry.capabilities else None
        )
        return Render(desired, revision, plugins, result.is_deterministic, reservation, capabilities_digest)
