"""The operator process: it waits as a standby, leads while it holds the Lease, and releases it on exit."""

import asyncio
import gc
import logging
import signal
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack
from functools import partial

from aiohttp import web
from prometheus_client.core import Metric

from kustodian.concurrency.tasks import run_until_first_completed
from kustodian.controllers.build.metrics import BuildMetrics
from kustodian.controllers.tracker.webhook import WEBHOOK_PATH, WebhookReceiver
from kustodian.errors import KustodianError
from kustodian.kube.api_resource import LEASES
from kustodian.kube.client import Client
from kustodian.kube.credentials import ClusterCredentials
from kustodian.kube.errors import ApiError
from kustodian.kube.transport import Transport
from kustodian.manager.leader_session import LeaderSession
from kustodian.manager.settings import ManagerSettings
from kustodian.render.service.renderer import RenderService
from kustodian.runtime.http_server import create_metrics_handler, create_probe_handler, serve_http
from kustodian.runtime.leader_election import LeaderElector
from kustodian.runtime.log_context import configure_logging
from kustodian.runtime.metrics import RuntimeMetrics, build_gauge
from kustodian.source.access.egress_policy import EgressPolicy

log = logging.getLogger(__name__)


def run_manager(settings: ManagerSettings) -> None:
    """Run the operator with `settings` until SIGTERM or SIGINT."""
    configure_logging(settings.log_level, settings.log_format)
    # Most allocations are JSON, which has no cycles. The default threshold would spend a large share of a
    # large build's time in the garbage collector.
    gc.freeze()
    gc.set_threshold(50_000, 10, 10)
    asyncio.run(_start_manager(settings))


async def _start_manager(settings: ManagerSettings) -> None:
    credentials = await ClusterCredentials.load()
    metrics = RuntimeMetrics()
    async with AsyncExitStack() as stack:
        session = await stack.enter_async_context(credentials.create_session())

        def create_client(is_write_allowed: Callable[[], bool]) -> Client:
            transport = Transport(
                session,
                credentials.server,
                is_write_allowed=is_write_allowed,
                on_response=metrics.count_api_response,
            )
            return Client(transport, credentials.namespace)

        # The elector has its own transport, so that a renewal never queues behind the requests of builds.
        elector = LeaderElector(create_client(lambda: True), settings.shard_selector, settings.lease_duration)
        fenced_client = create_client(elector.is_leader)
        await _validate_shard_selector(fenced_client, settings.shard_selector)
        egress_policy = EgressPolicy(settings.allow_source, settings.allow_private_host)
        renderer = RenderService(
            cache_dir=settings.cache_dir,
            keys_dir=settings.keys_dir,
            egress_policy=egress_policy,
            cache_size=settings.cache_size,
            timeout=settings.render_timeout,
            memory_limit=settings.render_memory,
        )
        await stack.enter_async_context(renderer)
        manager = Manager(
            elector,
            partial(
                LeaderSession,
                credentials,
                fenced_client,
                renderer,
                BuildMetrics(metrics),
                settings,
                egress_policy,
                elector.lease_name,
            ),
        )
        metrics.registry.register(manager)
        routes = [
            web.get("/metrics", create_metrics_handler(metrics.registry)),
            web.get("/healthz", create_probe_handler(manager.get_liveness_error)),
            web.get("/readyz", create_probe_handler(manager.get_readiness_error)),
        ]
        await stack.enter_async_context(serve_http(*settings.listen, routes))
        if settings.webhook_listen:
            # A standby accepts webhooks too, so this client is not fenced by the Lease.
            receiver = WebhookReceiver(create_client(lambda: True))
            stack.push_async_callback(receiver.close)
            webhook_routes = [web.post(WEBHOOK_PATH, receiver.handle_request)]
            await stack.enter_async_context(
                serve_http(*settings.webhook_listen, webhook_routes, "--webhook-listen")
            )
        log.info("Started, for the cluster at %s", credentials.server)
        await manager.run()


async def _validate_shard_selector(client: Client, selector: str) -> None:
    """Let the API server parse `selector`. If it is unreachable, the watch of builds logs the error later."""
    try:
        if selector:
            await client.list(LEASES, client.namespace, selector=selector, metadata_only=True)
    except ApiError as error:
        if error.is_bad_request:
            raise KustodianError(f"--shard-selector is not a valid label selector: {error.message}") from None


class Manager:
    """Runs a `LeaderSession` whenever `elector` holds the Lease.

    `create_session` takes the function that reinstalls the manager's signal handlers.
    """

    def __init__(
        self, elector: LeaderElector, create_session: Callable[[Callable[[], None]], LeaderSession]
    ) -> None:
        self._elector = elector
        self._create_session = create_session
        self._session: LeaderSession | None = None
        self._stop_requested = asyncio.Event()

    async def run(self) -> None:
        """Take part in the election until SIGTERM or SIGINT."""
        self._install_signal_handlers()
        await run_until_first_completed(self._run_election_loop(), self._stop_requested.wait())
        log.info("Stopped")

    def get_liveness_error(self) -> str | None:
        """Return why the process needs a restart, if it does."""
        # A session whose Lease has expired cannot reach the API server, which a restart would not fix.
        dead_watches = (
            self._session.find_dead_watches() if self._session and self._elector.is_leader() else []
        )
        return f"dead watch: {', '.join(dead_watches)}" if dead_watches else None

    def get_readiness_error(self) -> str | None:
        """Return why this replica cannot lead. A standby is ready, or a rolling update would never finish."""
        return None if self._elector.is_api_reachable() else f"cannot read Lease {self._elector.lease_name}"

    def collect(self) -> Iterator[Metric]:
        """Yield the gauges of one scrape, as a Prometheus collector."""
        is_leader = self._elector.is_leader()
        samples = [([self._elector.lease_name], is_leader)]
        yield build_gauge("leader", "Whether this replica holds its Lease.", ["lease"], samples)
        if self._session and is_leader:
            yield from self._session.collect_gauges()

    async def _run_election_loop(self) -> None:
        try:
            while True:
                await self._elector.acquire()
                self._session = self._create_session(self._install_signal_handlers)
                await run_until_first_completed(self._session.run(), self._elector.renew_until_lost())
                self._session = None
        finally:
            await self._elector.release()

    def _install_signal_handlers(self) -> None:
        for signal_number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(signal_number, self._stop_requested.set)
