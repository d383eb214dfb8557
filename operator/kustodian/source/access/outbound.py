"""Sends one asynchronous HTTP request, subject to the egress policy, to a server that a tenant chose."""

import asyncio
import socket
import ssl
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple
from urllib.parse import urljoin

import aiohttp
from aiohttp.abc import ResolveResult

from kustodian.errors import FetchError
from kustodian.source.access.egress_policy import EgressPolicy, get_proxy_url
from kustodian.source.http.client import (
    MAX_REDIRECTS,
    REDIRECT_STATUSES,
    build_basic_auth,
    create_tls_context,
)
from kustodian.source.url import Url, parse_url

MAX_RESPONSE_BYTES = 8 << 20
_get_default_tls_context = cache(create_tls_context)


class OutboundResponse(NamedTuple):
    """A complete response, of any status. The keys of `headers` are case-insensitive."""

    status: int
    headers: Mapping[str, str]
    body: bytes


async def send_request(
    policy: EgressPolicy,
    method: str,
    raw_url: str,
    *,
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
    timeout_seconds: float = 15,
    tls_context: ssl.SSLContext | None = None,
) -> OutboundResponse:
    """Send a request to `raw_url`, at an address that `policy` allows, or raise `FetchError`.

    `--allow-source` does not restrict it. A redirect is followed only if it keeps the origin and the method,
    and is otherwise returned. An error names only the host, because the path of a webhook URL is a secret.
    """
    url = parse_http_url(raw_url)
    try:
        async with asyncio.timeout(timeout_seconds):
            addresses = await asyncio.to_thread(policy.resolve_addresses, url._replace(path="/", query=""))
            tls = tls_context or url.scheme == "http" or await asyncio.to_thread(_get_default_tls_context)
            proxy_url = get_proxy_url(url)
            connector = aiohttp.TCPConnector(
                ssl=tls, resolver=None if proxy_url else _FixedResolver(addresses)
            )
            async with aiohttp.ClientSession(
                connector=connector,
                proxy=proxy_url,
                headers={"User-Agent": "kustodian", **_build_auth_header(url), **(headers or {})},
            ) as session:
                return await _follow_redirects(session, method, url, body)
    except TimeoutError:
        reason = f"timed out after {timeout_seconds:g} s"
    except aiohttp.ClientConnectorCertificateError as error:
        reason = str(error.certificate_error)
    except OSError as error:
        reason = error.strerror or type(error).__name__
    except (aiohttp.ClientError, ValueError) as error:
        reason = f"the request or the response is not valid HTTP ({type(error).__name__})"
    raise FetchError(f"no response from {url.authority}: {reason}")


def parse_http_url(raw_url: str) -> Url:
    """Parse `raw_url`, or raise a `FetchError` that does not quote it."""
    try:
        if (url := parse_url(raw_url)).scheme != "ssh":
            return url
    except FetchError:
        pass
    raise FetchError("the address is not a valid https or http URL", permanent=True)


def _build_auth_header(url: Url) -> dict[str, str]:
    return {"Authorization": build_basic_auth(url.user, url.password)} if url.user else {}


async def _follow_redirects(
    session: aiohttp.ClientSession, method: str, url: Url, body: bytes | None
) -> OutboundResponse:
    followed_statuses = REDIRECT_STATUSES if method == "GET" else (307, 308)
    for _ in range(MAX_REDIRECTS + 1):
        async with session.request(method, str(url), data=body, allow_redirects=False) as response:
            location = response.headers.get("Location") if response.status in followed_statuses else None
            if not location or (target := parse_http_url(urljoin(str(url), location))).origin != url.origin:
                return OutboundResponse(response.status, response.headers, await _read_body(url, response))
        url = target
    raise FetchError(f"{url.authority} responded with more than {MAX_REDIRECTS} redirects")


async def _read_body(url: Url, response: aiohttp.ClientResponse) -> bytes:
    content = bytearray()
    async for chunk in response.content.iter_any():
        content += chunk
        if len(content) > MAX_RESPONSE_BYTES:
            raise FetchError(f"the response of {url.authority} exceeds {MAX_RESPONSE_BYTES >> 20} MiB")
    return bytes(content)


class _FixedResolver(aiohttp.abc.AbstractResolver):
    """Returns the validated `addresses`. A second DNS lookup would allow DNS rebinding."""

    def __init__(self, addresses: list[str]) -> None:
        self._addresses = addresses

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        return [
            ResolveResult(
                hostname=host,
                host=address,
                port=port,
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST,
            )
            for address in self._addresses
        ]

    async def close(self) -> None:
        pass
