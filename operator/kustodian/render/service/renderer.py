"""Renders for the operator. This process fetches, and a worker process that can be killed does the build."""

import asyncio
import dataclasses
import logging
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import NoReturn, Self

from kustodian.concurrency.backoff import ExponentialBackoff
from kustodian.engine.plugin import Capabilities, HelmOptions
from kustodian.errors import KustodianError, RenderAbortedError
from kustodian.plugins.discovery.search_path import compute_plugins_fingerprint
from kustodian.render.error_redaction import redact_error
from kustodian.render.job import RenderJob
from kustodian.render.request import RenderRequest
from kustodian.render.result import RenderResult
from kustodian.render.service.fetcher import Fetcher, Tenant
from kustodian.render.service.mounted_keys import MountedKeys, extract_secret_keys
from kustodian.render.service.protocol import (
    CapabilitiesRequest,
    FetchRequest,
    RenderDeferred,
    RenderLimits,
    RenderOutcome,
    ResolveRequest,
    WorkerMessage,
    WorkerRequest,
    WorkerResponse,
)
from kustodian.render.service.repository import RepositoryClient
from kustodian.render.service.worker_pool import WorkerPool
from kustodian.render.service.worker_process import WorkerEvictedError, WorkerExitedError, WorkerProcess
from kustodian.source.access.credentials import GitCredentials
from kustodian.source.access.egress_policy import EgressPolicy
from kustodian.source.access.scoped_credentials import ScopedCredentials
from kustodian.source.cache import DEFAULT_CACHE_BYTES, DiskCache
from kustodian.source.url import convert_oci_to_https, parse_url

log = logging.getLogger(__name__)

_SCAN_INTERVAL_SECONDS = 1.0
_DEFERRAL_CHECK_SECONDS = 0.5
_INITIAL_EVICTION_DELAY_SECONDS = 0.5
_MAX_EVICTION_DELAY_SECONDS = 8.0


class RenderService:
    """Owns the source cache and the worker pool. Enter it as an async context manager before use.

    `timeout`, in seconds, and `memory_limit`, in bytes, apply to each render.
    """

    def __init__(
        self,
        *,
        cache_dir: str,
        egress_policy: EgressPolicy,
        keys_dir: str | None = None,
        cache_size: int = DEFAULT_CACHE_BYTES,
        timeout: float = 120,
        memory_limit: int = 1 << 30,
    ) -> None:
        self._fetcher = Fetcher(DiskCache(cache_dir, cache_size), egress_policy)
        self._pool = WorkerPool(RenderLimits(timeout, memory_limit))
        self.memory_limit = memory_limit
        self._timeout = timeout
        self._mounted_keys = MountedKeys(keys_dir)
        self._plugins_fingerprint = ""

    async def __aenter__(self) -> Self:
        await self._scan_keys_and_plugins()
        await self._pool.start_idle_worker()
        self._maintenance_task = asyncio.create_task(self._run_maintenance_loop())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._maintenance_task.cancel()
        await self._fetcher.close()
        await self._pool.close()

    def get_fingerprint(self, namespace: str) -> str:
        """Return a string that changes at the next scan after a plugin or a key of `namespace` changes."""
        return f"{self._mounted_keys.get_fingerprint(namespace)}/{self._plugins_fingerprint}"

    async def render(self, request: RenderRequest) -> RenderResult:
        """Fetch and render `request`. Cancellation stops the fetch or the worker. Errors are redacted."""
        job = RenderJob.from_spec(request.spec, request.variables, request.secret_variables)
        tenant = _create_tenant(request)
        secrets = tenant.get_secret_values()
        keys = [*self._mounted_keys.read_keys(request.namespace), *extract_secret_keys(request.keys)]
        session = _RenderSession(self._fetcher, self._pool, tenant, self._timeout, request.get_capabilities)
        helm = HelmOptions(default_release_name=request.build_name, default_namespace=request.namespace)
        try:
            result = await session.render(job, keys, helm, pins_new_inputs=request.pins_new_inputs)
        except KustodianError as error:
            raise redact_error(error, secrets) from None
        return dataclasses.replace(result, secrets=result.secrets | secrets)

    def create_repository_client(self, request: RenderRequest) -> RepositoryClient:
        """Return a client for the repository of `request`, with its credentials."""
        tenant = _create_tenant(request)._replace(scoped_credentials=())
        return RepositoryClient(self._fetcher, tenant, request.spec.source.url)

    async def _run_maintenance_loop(self) -> NoReturn:
        while True:
            await asyncio.sleep(_SCAN_INTERVAL_SECONDS)
            self._pool.stop_surplus_workers()
            try:
                await self._scan_keys_and_plugins()
            except (OSError, KustodianError) as error:
                log.warning("Cannot scan for changed plugins: %s", error)

    async def _scan_keys_and_plugins(self) -> None:
        await asyncio.to_thread(self._mounted_keys.scan_for_changes)
        fingerprint = await asyncio.to_thread(compute_plugins_fingerprint)
        if fingerprint != self._plugins_fingerprint:
            self._pool.recycle_workers()  # A worker cannot unload an imported Python plugin.
            self._plugins_fingerprint = fingerprint


def _create_tenant(request: RenderRequest) -> Tenant:
    url, credentials = parse_url(request.spec.source.url), GitCredentials.from_secret(request.credentials)
    scoped_credentials = [
        ScopedCredentials(
            parse_url(convert_oci_to_https(prefix)),
            GitCredentials.from_secret(data, "spec.source.credentials"),
            version,
        )
        for prefix, data, version in request.scoped_secrets
    ]
    return Tenant(request.namespace, url, credentials, request.credentials_version, scoped_credentials)


class _RenderSession:
    """One render, including its retries. `timeout` covers only time in the worker: a fetch has its own."""

    def __init__(
        self,
        fetcher: Fetcher,
        pool: WorkerPool,
        tenant: Tenant,
        timeout: float,
        get_capabilities: Callable[[], Awaitable[Capabilities]] | None,
    ) -> None:
        self._get_capabilities = get_capabilities
        self._fetcher = fetcher
        self._pool = pool
        self._tenant = tenant
        self._timeout = timeout
        self._phase_seconds = {"fetch": 0.0, "render": 0.0}
        self._has_crashed = False
        self._eviction_backoff = ExponentialBackoff(
            _INITIAL_EVICTION_DELAY_SECONDS, _MAX_EVICTION_DELAY_SECONDS
        )
        self._is_miss_by_request: dict[FetchRequest | ResolveRequest, bool] = {}
        self._resolved_digests: dict[ResolveRequest, str] = {}
        self._fetch_task: asyncio.Task[str] | None = None

    async def render(
        self, job: RenderJob, decryption_keys: list[bytes], helm: HelmOptions, *, pins_new_inputs: bool
    ) -> RenderResult:
        """Render `job`. After a deferral, wait for the slow fetch without a worker, and start again."""
        request = WorkerRequest(
            job,
            decryption_keys,
            await self._fetch_to_cache(FetchRequest(job.source_pin)),
            helm,
            pins_new_inputs,
        )
        try:
            while isinstance(outcome := await self._render_in_worker(request), RenderDeferred):
                assert self._fetch_task
                await self._fetch_task
        finally:
            if self._fetch_task:
                self._fetch_task.cancel()
        if isinstance(outcome, KustodianError):
            raise outcome
        lookups = Counter(
            ("source", "miss" if is_miss else "hit") for is_miss in self._is_miss_by_request.values()
        )
        return dataclasses.replace(
            outcome, phase_seconds=self._phase_seconds, cache_lookups=outcome.cache_lookups | lookups
        )

    async def _render_in_worker(self, request: WorkerRequest) -> RenderOutcome:
        """Run `request` in a worker. Retry after each eviction, and once after a crash."""
        affinity = request.job.url, (request.job.url, request.job.path)
        try:
            async with self._pool.acquire_worker(self._tenant.namespace, affinity) as worker:
                await worker.wait_until_ready()
                message = await self._exchange_message(worker, request)
                while not isinstance(message, WorkerResponse):
                    if isinstance(message, CapabilitiesRequest):
                        reply: object = await self._handle_capabilities_request()
                    else:
                        reply = await self._handle_fetch_request(message)
                    message = await self._exchange_message(worker, reply)
                worker.is_reusable &= not message.is_out_of_memory
                return message.outcome
        except TimeoutError:
            raise RenderAbortedError(
                f"the render timed out after {self._timeout:g} s; "
                "split the build, or raise the operator's --render-timeout"
            ) from None
        except WorkerEvictedError:
            await asyncio.sleep(self._eviction_backoff.next_delay())
        except WorkerExitedError as error:
            if self._has_crashed:
                raise RenderAbortedError(
                    f"the render crashed twice ({error}); "
                    "check the build's plugins, and the memory limit of the operator's Pod"
                ) from None
            # The kernel may have OOM-killed this worker because of another one.
            self._has_crashed = True
        return await self._render_in_worker(request)

    async def _exchange_message(self, worker: WorkerProcess, message: object) -> WorkerMessage:
        start_time = time.monotonic()
        try:
            async with asyncio.timeout(self._timeout - self._phase_seconds["render"]):
                reply: WorkerMessage = await worker.exchange_message(message)
                return reply
        finally:
            self._phase_seconds["render"] += time.monotonic() - start_time

    async def _handle_capabilities_request(self) -> Capabilities | KustodianError:
        try:
            return await self._get_capabilities() if self._get_capabilities else Capabilities("", ())
        except KustodianError as error:
            return redact_error(error, ())

    async def _handle_fetch_request(
        self, request: FetchRequest | ResolveRequest
    ) -> str | KustodianError | RenderDeferred:
        """Return the reply to `request`. Defer if the fetch is slow and another build needs a worker."""
        is_deferrable = request not in self._is_miss_by_request
        task = self._fetch_task = asyncio.create_task(self._fetch_to_cache(request))
        while not (await asyncio.wait([task], timeout=_DEFERRAL_CHECK_SECONDS))[0]:
            if is_deferrable and self._pool.has_waiters:
                return RenderDeferred()
        try:
            return task.result()
        except KustodianError as error:
            return error

    async def _fetch_to_cache(self, request: FetchRequest | ResolveRequest) -> str:
        """Return the cache path or the digest that `request` asks for."""
        start_time = time.monotonic()
        try:
            if isinstance(request, FetchRequest):
                reply, is_miss = await self._fetcher.fetch_to_cache(self._tenant, request)
            else:
                reply, is_miss = await self._resolve_digest(request), True
        except KustodianError as error:
            # Copy the error: all waiters of a fetch share one instance, and each adds its own location.
            raise redact_error(error, self._tenant.get_secret_values()) from None
        self._phase_seconds["fetch"] += time.monotonic() - start_time
        self._is_miss_by_request.setdefault(request, is_miss)
        return reply

    async def _resolve_digest(self, request: ResolveRequest) -> str:
        if request not in self._resolved_digests:
            self._resolved_digests[request] = await self._fetcher.resolve_digest(self._tenant, request)
        return self._resolved_digests[request]
