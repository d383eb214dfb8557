"""The operator's HTTP server, and the handlers for metrics and probes."""

from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CollectorRegistry
from prometheus_client.exposition import choose_encoder

from kustodian.errors import KustodianError


@asynccontextmanager
async def serve_http(
    host: str, port: int, routes: Iterable[web.RouteDef], flag: str = "--listen"
) -> AsyncIterator[None]:
    """Serve `routes` on `host` and `port` while the block runs. An error names the address's `flag`."""
    application = web.Application()
    application.add_routes(routes)
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise KustodianError(f"cannot listen on {host}:{port}: {error.strerror}; set {flag}") from None
        yield
    finally:
        await runner.cleanup()


def create_metrics_handler(registry: CollectorRegistry) -> Handler:
    """Create a handler that exposes `registry` in the format that the scraper accepts."""

    async def handle_request(request: web.Request) -> web.Response:
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        return web.Response(body=encode(registry), headers={"Content-Type": content_type})

    return handle_request


def create_probe_handler(get_error: Callable[[], str | None]) -> Handler:
    """Create a handler that responds with 503 and the text of `get_error`, or with 200 if there is none."""

    async def handle_request(_: web.Request) -> web.Response:
        error = get_error()
        return web.Response(status=503 if error else 200, text=f"{error or 'ok'}\n")

    return handle_request
