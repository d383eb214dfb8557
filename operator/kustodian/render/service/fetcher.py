"""Runs the operator's fetches: deduplicated, concurrency-limited, and authorized per tenant.

All tenants share the cache, but a build may read a cached commit or file only after the server has sent it
to the same credentials. The record of that is a grant.
"""

import asyncio
import hashlib
import threading
from collections.abc import AsyncIterator, Callable, Hashable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple
from weakref import WeakValueDictionary

from kustodian.errors import BuildError, FetchError
from kustodian.render.service.protocol import FetchRequest, ResolveRequest
from kustodian.source.access.credentials import GitCredentials
from kustodian.source.access.egress_policy import EgressPolicy
from kustodian.source.access.scoped_credentials import ScopedCredentials, select_scoped_credentials
from kustodian.source.access.tenant import TenantAccess
from kustodian.source.cache import DiskCache
from kustodian.source.cancellation import CancellationCheck
from kustodian.source.fetch import FetchOperation, fetch_pinned, get_cache_entry, get_cached_path
from kustodian.source.reference import is_commit_sha
from kustodian.source.url import Url, convert_oci_to_https

MAX_FETCHES_PER_URL = 2
MAX_FETCHES_PER_NAMESPACE = 16
MAX_CONCURRENT_FETCHES = 8
_SLOW_FETCH_SECONDS = 0.5
_SHUTDOWN_TIMEOUT_SECONDS = 0.3
_THREAD_NAME = "fetch"
_MAX_GRANTS = 10_000


class Tenant(NamedTuple):
    """The identity for which a fetch runs. `credentials` are configured for `source_url`."""

    namespace: str
    source_url: Url
    credentials: GitCredentials
    credentials_version: str
    scoped_credentials: Sequence[ScopedCredentials] = ()

    def find_scoped_credentials(self, url: Url) -> ScopedCredentials | None:
        """Return the entry of `spec.source.credentials` for `url`. The source itself never uses one."""
        return None if url == self.source_url else select_scoped_credentials(self.scoped_credentials, url)

    def select_credentials(self, url: Url) -> ScopedCredentials:
        """Return the configured credentials that apply to `url`, before they are restricted to its host."""
        default = ScopedCredentials(self.source_url, self.credentials, self.credentials_version)
        return self.find_scoped_credentials(url) or default

    def create_access(self, policy: EgressPolicy, url: Url) -> TenantAccess:
        """Return the access to `url` under `policy`. Only scoped credentials authenticate a download."""
        prefix, credentials, _ = self.select_credentials(url)
        download_url = url if self.find_scoped_credentials(url) else None
        return TenantAccess(policy, credentials.restrict_to_host(prefix, url), download_url)

    def get_secret_values(self) -> set[str]:
        """Return the values to redact from messages, including those in `source_url`."""
        url, credentials = self.source_url, self.credentials
        return credentials.get_secret_values().union(
            credentials.restrict_to_host(url, url).get_secret_values(),
            *(entry.credentials.get_secret_values() for entry in self.scoped_credentials),
        )


@dataclass
class _InFlightFetch:
    result: asyncio.Future[None]
    cancelled: threading.Event = field(default_factory=threading.Event)
    waiter_count: int = 0


class Fetcher:
    """Fetches into `cache` from the servers that `policy` allows."""

    def __init__(self, cache: DiskCache, policy: EgressPolicy) -> None:
        self._cache = cache
        self._policy = policy
        self._grants: dict[Hashable, None] = {}
        self._in_flight: dict[Hashable, _InFlightFetch] = {}
        self._semaphores: WeakValueDictionary[Hashable, asyncio.Semaphore] = WeakValueDictionary()
        self._global_semaphore = asyncio.Semaphore(MAX_CONCURRENT_FETCHES)

    async def fetch_to_cache(self, tenant: Tenant, request: FetchRequest) -> tuple[str, bool]:
        """Return the cache path of the content of `request`, and whether it was a cache miss for `tenant`."""
        pin, force_refetch = request
        url = self._policy.validate_url(pin.url if pin.commit else convert_oci_to_https(pin.url))
        prefix, configured, version = tenant.select_credentials(url)
        credentials = configured.restrict_to_host(prefix, url)
        entry = get_cache_entry(self._cache, pin)
        grant = entry.directory, pin.digest, credentials
        has_url_credentials = url.password or credentials.username not in ("", configured.username)
        reader_id = compute_reader_id(credentials, "" if has_url_credentials else version)
        must_be_reachable = self._policy.restricts_sources
        if reader_id and must_be_reachable:
            reader_id += ".reachable"  # A grant from before the allowlist was set does not prove that.

        def is_cached() -> bool:
            has_grant = grant in self._grants or bool(reader_id and entry.has_grant(pin.digest, reader_id))
            return has_grant and not force_refetch and entry.touch_digest(pin.digest)

        is_miss = not is_cached()
        if is_miss and grant in self._in_flight:
            await self._wait_for_fetch(grant)
        elif is_miss:
            # A fetch becomes shared only once it has a slot, so no other namespace waits in this one's queue.
            # Downloads are buffered in memory, so all those of a namespace share one queue.
            async with self._acquire_slot(tenant.namespace, pin.url if pin.commit else "downloads"):
                if not is_cached():
                    if grant not in self._in_flight:
                        access = tenant.create_access(self._policy, url)
                        fetch = partial(
                            fetch_pinned,
                            self._cache,
                            access,
                            pin,
                            force_refetch,
                            must_be_reachable=must_be_reachable,
                        )
                        self._start_fetch(grant, fetch)
                    await self._wait_for_fetch(grant)
        self._grants[grant] = None
        if len(self._grants) > _MAX_GRANTS:
            del self._grants[next(iter(self._grants))]
        if reader_id:
            entry.add_grant(pin.digest, reader_id)
        return get_cached_path(entry, pin), is_miss

    async def resolve_digest(self, tenant: Tenant, request: ResolveRequest) -> str:
        """Return the current commit or SHA-256 digest of the input in `request`."""
        url, ref, is_repository = request

        def resolve(fetch: FetchOperation) -> str:
            if not is_repository:
                return hashlib.sha256(fetch.download(ref or None)).hexdigest()
            if not ref.isprintable():
                raise BuildError(f"the ref {ref!a} contains a control character")
            return fetch.fetch_commit(ref.lower()) if is_commit_sha(ref) else fetch.resolve_ref(ref or "HEAD")

        return await self.run_operation(tenant, url, resolve, is_download=not is_repository)

    async def run_operation[T](
        self, tenant: Tenant, url: str, operate: Callable[[FetchOperation], T], *, is_download: bool = False
    ) -> T:
        """Return the result of `operate`, which contacts `url` as `tenant`. It is not cached or shared."""
        target = self._policy.validate_url(convert_oci_to_https(url) if is_download else url)
        access = tenant.create_access(self._policy, target)
        results: list[T] = []

        def store_result(check_cancelled: CancellationCheck) -> None:
            results.append(operate(FetchOperation(self._cache, access, url, check_cancelled=check_cancelled)))

        async with self._acquire_slot(tenant.namespace, "downloads" if is_download else url):
            self._start_fetch(store_result, store_result)
            await self._wait_for_fetch(store_result)
        return results[0]

    async def close(self) -> None:
        """Cancel all fetches, and wait briefly for each thread to kill its git, which would be orphaned."""
        for fetch in self._in_flight.values():
            fetch.cancelled.set()
        threads = [thread for thread in threading.enumerate() if thread.name == _THREAD_NAME]
        await asyncio.gather(
            *(asyncio.to_thread(thread.join, _SHUTDOWN_TIMEOUT_SECONDS) for thread in threads)
        )

    @asynccontextmanager
    async def _acquire_slot(self, namespace: str, queue_name: str) -> AsyncIterator[None]:
        """Wait for the concurrency limits of `queue_name`, of `namespace` and of the whole process."""
        semaphores = self._semaphores
        queue_semaphore = semaphores.setdefault(
            (namespace, queue_name), asyncio.Semaphore(MAX_FETCHES_PER_URL)
        )
        namespace_semaphore = semaphores.setdefault(namespace, asyncio.Semaphore(MAX_FETCHES_PER_NAMESPACE))
        async with queue_semaphore, namespace_semaphore:
            # The global limit bounds a burst of git processes. A slow fetch stops counting against it.
            await self._global_semaphore.acquire()
            release_timer = asyncio.ensure_future(asyncio.sleep(_SLOW_FETCH_SECONDS))
            release_timer.add_done_callback(lambda _: self._global_semaphore.release())
            try:
                yield
            finally:
                release_timer.cancel()

    def _start_fetch(self, key: Hashable, run_fetch: Callable[[CancellationCheck], None]) -> None:
        """Start `run_fetch` in a new thread. Hung fetches would exhaust a thread pool."""
        loop = asyncio.get_running_loop()
        fetch = self._in_flight[key] = _InFlightFetch(loop.create_future())

        def check_cancelled() -> None:
            if fetch.cancelled.is_set():
                raise FetchError("the fetch was cancelled")

        def set_result(error: Exception | None) -> None:
            if error is None:
                fetch.result.set_result(None)
            elif not fetch.cancelled.is_set():
                fetch.result.set_exception(error)
                fetch.result.exception()  # Otherwise asyncio logs it if the last waiter is cancelled.

        def run_thread() -> None:
            fetch_error = None
            try:
                run_fetch(check_cancelled)
            except Exception as error:
                fetch_error = error
            with suppress(RuntimeError):  # The loop is closed.
                loop.call_soon_threadsafe(set_result, fetch_error)

        threading.Thread(target=run_thread, name=_THREAD_NAME, daemon=True).start()

    async def _wait_for_fetch(self, key: Hashable) -> None:
        """Wait for the fetch of `key`. It is cancelled when its last waiter is."""
        fetch = self._in_flight[key]
        fetch.waiter_count += 1
        try:
            # Not asyncio.shield, which logs an error that arrives after its caller was cancelled.
            await asyncio.wait([fetch.result])
            fetch.result.result()
        finally:
            fetch.waiter_count -= 1
            if not fetch.waiter_count:
                fetch.cancelled.set()
                del self._in_flight[key]


def compute_reader_id(credentials: GitCredentials, version: str) -> str:
    """Return the name of `credentials` in on-disk grants. It is not derived from any secret value.

    Without the Secret's `version` it is empty, and the grant is stored only in memory.
    """
    field_names = [name for name, value in vars(credentials).items() if value]
    if not field_names:
        return "anyone"
    return version and hashlib.sha256(f"{version} {field_names}".encode()).hexdigest()[:32]
