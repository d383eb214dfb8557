"""Sends HTTP requests to the API server, with a concurrency limit, retries and write fencing."""

import asyncio
import random
import re
from collections.abc import AsyncIterator, Callable, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import urlencode

import aiohttp
import orjson
from aiohttp.abc import AbstractStreamWriter
from yarl import URL

from kustodian.concurrency.fair_semaphore import FairSemaphore
from kustodian.kube.errors import ApiError, NotLeaderError
from kustodian.manifest.values import JsonObject

# Higher concurrency does not increase the API server's throughput.
MAX_CONCURRENT_REQUESTS = 16
# The API server times a request out after 60 s.
_REQUEST_TIMEOUT = aiohttp.ClientTimeout(total=70, sock_connect=10)
_RETRY_DELAYS_SECONDS = (0.02, 0.05, 0.1, 0.25, 0.5)
_MAX_RETRY_AFTER_SECONDS = 10
_WARNING_PATTERN = re.compile(r'299 \S+ "((?:[^"\\]|\\.)*)"')

WarningHandler = Callable[[str], None]
"""Receives the text of each Warning header of a successful response."""


class Transport:
    """Sends requests to the URL `server` over `session`.

    A write raises NotLeaderError unless `is_write_allowed` returns true. `on_response` receives the method
    and the status code of every attempt.
    """

    def __init__(
        self,
        session: aiohttp.ClientSession,
        server: str,
        *,
        is_write_allowed: Callable[[], bool] = lambda: True,
        on_response: Callable[[str, int], None] = lambda method, code: None,
    ) -> None:
        self._session = session
        self._server = server
        self._is_write_allowed = is_write_allowed
        self._on_response = on_response
        self._semaphore = FairSemaphore(MAX_CONCURRENT_REQUESTS, hold_timeout=2.0)

    async def send(
        self,
        method: str,
        path: str,
        query: Mapping[str, str],
        headers: Mapping[str, str],
        body: bytes | None,
        *,
        tenant: str,
        max_retries: int | None = None,
        on_warning: WarningHandler | None = None,
        decode: Callable[[bytes], Any] | None = None,
    ) -> Any:
        """Send a request through the queue of `tenant`, and return the decoded response.

        A retryable error is retried up to `max_retries` times, by default five. The response is JSON
        unless `decode` is set.
        """
        url = self._build_url(path, query)
        delays = iter(_RETRY_DELAYS_SECONDS[:max_retries])
        while True:
            try:
                async with self._semaphore.acquire(tenant):
                    return await self._send_once(
                        method, url, headers, body, on_warning, decode or _decode_json
                    )
            except ApiError as error:
                delay = next(delays, None)
                if delay is None or not error.is_retryable:
                    raise
                delay = max(delay, min(error.retry_after_seconds, _MAX_RETRY_AFTER_SECONDS))
                await asyncio.sleep(delay * random.uniform(1, 1.25))

    async def stream(
        self, path: str, query: Mapping[str, str], headers: Mapping[str, str], *, timeout_seconds: int
    ) -> AsyncIterator[JsonObject]:
        """Yield the events of one watch request, which the server closes after `timeout_seconds`."""
        url = self._build_url(path, {**query, "watch": "true", "timeoutSeconds": str(timeout_seconds)})
        # If the server does not close the watch in time, the connection is broken.
        timeout = aiohttp.ClientTimeout(
            total=timeout_seconds + 15, sock_connect=_REQUEST_TIMEOUT.sock_connect
        )
        try:
            async with self._session.get(url, headers=headers, timeout=timeout) as response:
                self._on_response("WATCH", response.status)
                if not response.ok:
                    raise _parse_error_response(response, await response.read())
                partial_line = b""
                async for chunk in response.content.iter_any():
                    *lines, partial_line = (partial_line + chunk).split(b"\n")
                    for line in lines:
                        yield orjson.loads(line)
        except (aiohttp.ClientError, TimeoutError, orjson.JSONDecodeError) as error:
            raise self._build_connection_error(error) from None

    async def _send_once(
        self,
        method: str,
        url: URL,
        headers: Mapping[str, str],
        body: bytes | None,
        on_warning: WarningHandler | None,
        decode: Callable[[bytes], Any],
    ) -> Any:
        if method != "GET" and not self._is_write_allowed():
            raise NotLeaderError
        payload = None if body is None else _FencedPayload(body, self._is_write_allowed)
        try:
            # Only an aggregated API could redirect, and following it would send the token to another host.
            async with self._session.request(
                method, url, headers=headers, data=payload, timeout=_REQUEST_TIMEOUT, allow_redirects=False
            ) as response:
                content = await response.read()
            self._on_response(method, response.status)
            if response.status >= 300:
                raise _parse_error_response(response, content)
            if on_warning:
                for warning in _parse_warnings(response):
                    on_warning(warning)
            return decode(content)
        except (aiohttp.ClientError, TimeoutError, orjson.JSONDecodeError) as error:
            self._on_response(method, 0)
            raise self._build_connection_error(error) from None

    def _build_url(self, path: str, query: Mapping[str, str]) -> URL:
        return URL(f"{self._server}{path}?{_encode_query(*query.items())}", encoded=True)

    def _build_connection_error(self, error: Exception) -> ApiError:
        reason = str(error) or "timed out"
        return ApiError(0, {"message": f"no response from the API server at {self._server}: {reason}"})


class _FencedPayload(aiohttp.BytesPayload):
    """Checks `is_write_allowed` again as the body is sent, because connecting can take arbitrarily long."""

    def __init__(self, body: bytes, is_write_allowed: Callable[[], bool]) -> None:
        super().__init__(body)
        self._is_write_allowed = is_write_allowed

    async def write_with_length(self, writer: AbstractStreamWriter, content_length: int | None) -> None:
        if not self._is_write_allowed():
            raise NotLeaderError
        await super().write_with_length(writer, content_length)


@lru_cache
def _encode_query(*parameters: tuple[str, str]) -> str:
    """Encode the non-empty `parameters`. Cached, because all writes of a build use the same ones."""
    return urlencode([(name, value) for name, value in parameters if value])


def _decode_json(content: bytes) -> Any:
    return orjson.loads(content) if content else {}


def _parse_warnings(response: aiohttp.ClientResponse) -> list[str]:
    """Return the unquoted text of each Warning header of `response`. A proxy may have joined the headers."""
    headers = ", ".join(response.headers.getall("Warning", ()))
    return [re.sub(r"\\(.)", r"\1", text) for text in _WARNING_PATTERN.findall(headers)]


def _parse_error_response(response: aiohttp.ClientResponse, content: bytes) -> ApiError:
    # Proxies and the API server's rate limiter respond with plain text instead of a Status object.
    try:
        status = orjson.loads(content)
    except orjson.JSONDecodeError:
        status = None
    if not isinstance(status, dict):
        status = {"message": content[:500].decode(errors="replace").strip()}
    if (retry_after := response.headers.get("Retry-After", "")).isdecimal():
        status["details"] = (status.get("details") or {}) | {"retryAfterSeconds": int(retry_after)}
    return ApiError(response.status, status)
