"""A reverse proxy between an operator and the API server that injects errors, partitions and watch expiry."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from ssl import create_default_context
from typing import Self

import aiohttp
from aiohttp import web
from yarl import URL

from devcluster import event_loop as background
from devcluster.certificates import Certificates
from devcluster.cluster import ClusterClient, KubeObject
from devcluster.process import LOOPBACK, find_free_port

_HOP_BY_HOP_HEADERS = {"host", "connection", "content-length", "transfer-encoding"}


def _make_status(status_code: int, reason: str = "") -> KubeObject:
    message = "error injected by the test proxy"
    return {
        "apiVersion": "v1",
        "kind": "Status",
        "status": "Failure",
        "code": status_code,
        "reason": reason,
        "message": message,
    }


class ApiProxy:
    """Serves `url` with the API server's own certificate while the context is entered."""

    def __init__(self, cluster: ClusterClient) -> None:
        self._cluster = cluster
        self._port = find_free_port()
        self.url = f"https://{LOOPBACK}:{self._port}"
        # Maps the method and the path with its query to a status code to return, or None to forward.
        self.reject_request: Callable[[str, str], int | None] = lambda method, path: None
        # Like `reject_request`, but the request is forwarded first, which simulates a lost response.
        self.drop_response: Callable[[str, str], int | None] = lambda method, path: None
        self.fault_count = 0
        self._watches: dict[web.StreamResponse, aiohttp.ClientResponse] = {}
        self._connected = asyncio.Event()
        self._connected.set()

    def __enter__(self) -> Self:
        background.run_coroutine(self._start())
        return self

    def __exit__(self, *_: object) -> None:
        background.run_coroutine(self._stop())

    def disconnect(self) -> None:
        """Block every request and every watch event until `reconnect` is called."""
        background.run_coroutine(self._set_connected(False))

    def reconnect(self) -> None:
        """Forward the requests and watch events that `disconnect` blocked."""
        background.run_coroutine(self._set_connected(True))

    def expire_watches(self) -> None:
        """End each watch with 410 Gone. Events that `disconnect` blocked are dropped."""
        background.run_coroutine(self._expire_watches())

    async def _set_connected(self, is_connected: bool) -> None:
        (self._connected.set if is_connected else self._connected.clear)()

    async def _expire_watches(self) -> None:
        expiry_event = json.dumps({"type": "ERROR", "object": _make_status(410, "Expired")}).encode() + b"\n"
        while self._watches:
            response, upstream = self._watches.popitem()
            upstream.close()
            self.fault_count += 1
            with suppress(ConnectionError, RuntimeError):
                await response.write(expiry_event)
                await response.write_eof()

    async def _start(self) -> None:
        connector = aiohttp.TCPConnector(
            ssl=create_default_context(cadata=self._cluster.ca_certificate), limit=0
        )
        self._session = aiohttp.ClientSession(
            connector=connector,
            timeout=aiohttp.ClientTimeout(),
            auto_decompress=False,
            skip_auto_headers=["Accept-Encoding"],
        )
        self._runner = web.ServerRunner(
            web.Server(self._forward, handler_cancellation=True), shutdown_timeout=0.1
        )
        await self._runner.setup()
        context = Certificates(self._cluster.kubeconfig.parent / "pki").create_server_context()
        await web.TCPSite(self._runner, LOOPBACK, self._port, ssl_context=context).start()

    async def _stop(self) -> None:
        await self._runner.cleanup()
        await self._session.close()

    def _inject_error(self, status_code: int) -> web.Response:
        self.fault_count += 1
        return web.json_response(
            _make_status(status_code),
            status=status_code,
            headers={"Retry-After": "1"} if status_code == 429 else {},
        )

    async def _forward(self, request: web.BaseRequest) -> web.StreamResponse:
        body = await request.content.read()
        await self._connected.wait()
        if status_code := self.reject_request(request.method, request.path_qs):
            return self._inject_error(status_code)
        url = URL(self._cluster.server + request.raw_path, encoded=True)
        headers = [
            (name, value)
            for name, value in request.headers.items()
            if name.lower() not in _HOP_BY_HOP_HEADERS
        ]
        try:
            upstream = await self._session.request(request.method, url, headers=headers, data=body or None)
        except aiohttp.ClientError:
            return self._inject_error(502)
        async with upstream:
            if status_code := self.drop_response(request.method, request.path_qs):
                return self._inject_error(status_code)
            response_headers = {
                name: value
                for name, value in upstream.headers.items()
                if name.lower() not in _HOP_BY_HOP_HEADERS
            }
            if "watch" not in request.query or not upstream.ok:
                return web.Response(
                    status=upstream.status, headers=response_headers, body=await upstream.read()
                )
            return await self._relay_watch(request, upstream, web.StreamResponse(headers=response_headers))

    async def _relay_watch(
        self, request: web.BaseRequest, upstream: aiohttp.ClientResponse, response: web.StreamResponse
    ) -> web.StreamResponse:
        await response.prepare(request)
        self._watches[response] = upstream
        pending = b""
        try:
            with suppress(aiohttp.ClientError, ConnectionError):
                async for chunk in upstream.content.iter_any():
                    # Forward complete lines only, so that an expiry is never written inside an event.
                    lines, newline, pending = (pending + chunk).rpartition(b"\n")
                    await self._connected.wait()
                    if response not in self._watches:
                        break
                    await response.write(lines + newline)
        finally:
            self._watches.pop(response, None)
        return response
