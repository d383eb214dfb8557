"""Calls the JSON API of a forge or a chat service, and turns its failures into errors without secrets.

An error never quotes the URL's path or the response body: the first may be a credential, and the second may
echo one.
"""

import asyncio
import ssl
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import lru_cache

from kustodian.errors import FetchError
from kustodian.source.access.egress_policy import EgressPolicy
from kustodian.source.access.outbound import OutboundResponse, parse_http_url, send_request
from kustodian.source.http.client import create_tls_context
from kustodian.source.url import parse_url

_DEFAULT_RATE_LIMIT_SECONDS = 60.0
_MAX_RATE_LIMIT_SECONDS = 3600.0
_INVALID_REQUEST_STATUSES = (400, 413, 422)
_HINTS = {
    401: "check the credentials in the Secret",
    403: "check the permissions of the credentials in the Secret",
    404: "check the address in the Secret, and that its credentials have access",
}


class ServiceError(FetchError):
    """`host` sent the unsuccessful `response`. `retry_after_seconds` is set if that is a rate limit."""

    def __init__(self, host: str, response: OutboundResponse) -> None:
        self.response = response
        self.retry_after_seconds = _get_retry_delay(response)
        hint = _HINTS.get(response.status)
        if self.retry_after_seconds is not None:
            hint = "the request is retried after the delay that it requested"
        elif response.status < 400:
            hint = "it redirects to another address, which receives no credentials; update the Secret"
        super().__init__(f"{host} responded with status {response.status}" + (f"; {hint}" if hint else ""))

    @property
    def is_invalid_request(self) -> bool:
        """Whether the service refused the content of the request."""
        return self.response.status in _INVALID_REQUEST_STATUSES


@dataclass(frozen=True)
class ServiceClient:
    """Sends requests under `policy`, and trusts the PEM `authorities` in addition to the system's."""

    policy: EgressPolicy
    authorities: bytes = b""

    async def send(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None = None
    ) -> OutboundResponse:
        """Send the JSON `body` to `url`. Raise `FetchError` unless the status is 2xx or 304."""
        tls_context = (
            await asyncio.to_thread(_load_authorities, self.authorities) if self.authorities else None
        )
        if body is not None:
            headers = {"Content-Type": "application/json", **headers}
        response = await send_request(
            self.policy, method, url, headers=headers, body=body, tls_context=tls_context
        )
        if response.status >= 300 and response.status != 304:
            raise ServiceError(parse_url(url).authority, response)
        return response

    async def validate_address(self, url: str) -> None:
        """Raise `FetchError` if `url` is malformed, or if the policy refuses its host. Nothing is sent."""
        await asyncio.to_thread(
            self.policy.resolve_addresses, parse_http_url(url)._replace(path="/", query="")
        )


@lru_cache(maxsize=8)
def _load_authorities(authorities: bytes) -> ssl.SSLContext:
    context = create_tls_context()
    try:
        context.load_verify_locations(cadata=authorities.decode("ascii", "ignore"))
    except ssl.SSLError, ValueError:
        raise FetchError("ca.crt in the Secret is not a PEM certificate", permanent=True) from None
    return context


def _get_retry_delay(response: OutboundResponse) -> float | None:
    """Return the seconds to wait if `response` reports a rate limit. GitHub also uses status 403 for one."""
    delay = None
    with suppress(ValueError):
        delay = _parse_delay_headers(response.headers)
    is_rate_limited = response.status == 429 or (response.status == 403 and b"rate limit" in response.body)
    if delay is None:
        return _DEFAULT_RATE_LIMIT_SECONDS if is_rate_limited else None
    return max(1.0, min(delay, _MAX_RATE_LIMIT_SECONDS))


def _parse_delay_headers(headers: Mapping[str, str]) -> float | None:
    if value := headers.get("Retry-After"):
        return float(value) if value[0].isdigit() else parsedate_to_datetime(value).timestamp() - time.time()
    for prefix in ("X-RateLimit", "RateLimit"):
        if headers.get(f"{prefix}-Remaining") == "0":
            return float(headers.get(f"{prefix}-Reset", "")) - time.time()
    return None
