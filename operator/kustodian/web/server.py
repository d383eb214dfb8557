"""Routes the requests of the dashboard, and serves it until it is cancelled."""

import asyncio
import secrets
from collections.abc import Callable
from functools import partial
from pathlib import Path

from aiohttp import WSCloseCode, web
from yarl import URL

from kustodian.errors import KustodianError
from kustodian.web.actions import handle_action
from kustodian.web.fleet import Fleet
from kustodian.web.live import stream_view
from kustodian.web.page import View
from kustodian.web.security import TOKEN_PARAMETER, add_response_headers, create_access_middleware
from kustodian.web.templating import render_page
from kustodian.web.views.build import show_build
from kustodian.web.views.build_list import show_build_list
from kustodian.web.views.graph import show_graph

_BUILD_PATH = "/builds/{context}/{namespace}/{name}"
_VIEWS: dict[str, View] = {
    "/": show_build_list,
    "/graph": show_graph,
    _BUILD_PATH: show_build,
    f"{_BUILD_PATH}/{{tab}}": show_build,
}
_HEARTBEAT_SECONDS = 20
_SOCKETS = web.AppKey("sockets", set[web.WebSocketResponse])


async def serve_dashboard(fleet: Fleet, host: str, port: int, on_listening: Callable[[str], None]) -> None:
    """Serve `fleet` on `host` and `port`. `on_listening` receives the URL with the session token."""
    token = secrets.token_urlsafe(32)
    # An access log would contain the token.
    runner = web.AppRunner(create_application(fleet, token), access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise KustodianError(
                f"cannot listen: {error.strerror}; choose another port with --listen"
            ) from None
        url = URL.build(scheme="http", host=host, port=runner.addresses[0][1], path="/")
        on_listening(str(url.with_query({TOKEN_PARAMETER: token})))
        await asyncio.gather(*(cluster.run() for cluster in fleet.clusters.values()))
    finally:
        await runner.cleanup()


def create_application(fleet: Fleet, token: str) -> web.Application:
    """Return the application that shows `fleet` to the holder of `token`."""
    application = web.Application(middlewares=[create_access_middleware(token)])
    application[_SOCKETS] = set()
    application.on_response_prepare.append(add_response_headers)
    application.on_shutdown.append(_close_sockets)
    for path, view in _VIEWS.items():
        application.router.add_get(path, partial(_handle_view, fleet, view))
    application.router.add_post(f"{_BUILD_PATH}/actions/{{action}}", partial(handle_action, fleet))
    application.router.add_static("/static", Path(__file__).with_name("static"))
    return application


async def _handle_view(fleet: Fleet, view: View, request: web.Request) -> web.StreamResponse:
    """Respond with the page of `view`, or stream its updates if `request` opens a WebSocket."""
    socket = web.WebSocketResponse(heartbeat=_HEARTBEAT_SECONDS, compress=False)
    if not socket.can_prepare(request):
        page = await view(fleet, request)
        html = render_page(fleet, request, page)
        return web.Response(text=html, content_type="text/html", status=page.http_status)
    await socket.prepare(request)
    request.app[_SOCKETS].add(socket)
    try:
        await stream_view(fleet, view, request, socket)
    finally:
        request.app[_SOCKETS].discard(socket)
    return socket


async def _close_sockets(application: web.Application) -> None:
    await asyncio.gather(*(socket.close(code=WSCloseCode.GOING_AWAY) for socket in application[_SOCKETS]))
