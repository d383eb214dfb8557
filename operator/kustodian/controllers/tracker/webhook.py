"""Serves `POST /hooks/{namespace}/{build}`. A verified request only asks for a poll; its body is not parsed.

The request becomes an annotation on the build, so any replica can receive it for any shard.
"""

import asyncio
import hmac
import logging
import re
import time
from codecs import BOM_UTF8
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

from aiohttp import web

from kustodian.api import names
from kustodian.api.build import KustomizeBuild
from kustodian.api.names import NamespacedName
from kustodian.builds.input_references import read_secret
from kustodian.concurrency.shared_results import SharedResults
from kustodian.concurrency.token_bucket import TokenBucket
from kustodian.errors import KustodianError
from kustodian.kube.api_resource import BUILDS
from kustodian.kube.client import Client
from kustodian.kube.errors import ApiError

log = logging.getLogger(__name__)

WEBHOOK_PATH = "/hooks/{namespace}/{build}"
MAX_BODY_BYTES = 1 << 20
_BODY_TIMEOUT_SECONDS = 10
_BUILD_KEYS_TTL_SECONDS = 10.0
_TOKEN_TTL_SECONDS = 1.0
_MIN_WRITE_INTERVAL_SECONDS = 1.0
_REQUESTS_PER_SECOND, _REQUEST_BURST = 10, 100
_NAME = re.compile("[a-z0-9][-.a-z0-9]{0,252}")
_FIELD = "spec.track.webhook.secretRef"
# GitHub and Gitea send the first, older Gitea the second, and clients of Flux's generic-hmac the third.
_SIGNATURE_HEADERS = ("X-Hub-Signature-256", "X-Gitea-Signature", "X-Signature")


def _create_bucket() -> TokenBucket:
    return TokenBucket(_REQUESTS_PER_SECOND, _REQUEST_BURST)


@dataclass
class _Endpoint:
    """A build that has had a verified request. Rejected requests do not count against its limit."""

    verified_limit: TokenBucket = field(default_factory=_create_bucket)
    is_poll_requested: bool = False
    write_task: asyncio.Task[None] | None = None


class WebhookReceiver:
    """Reads builds and annotates them through `client`, which must be able to write without the Lease."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._tokens: SharedResults[bytes] = SharedResults(_TOKEN_TTL_SECONDS)
        self._endpoints: dict[NamespacedName, _Endpoint] = {}
        self._unknown_build_limit = _create_bucket()
        self._rejected_limit = _create_bucket()
        self._build_keys: SharedResults[set[NamespacedName]] = SharedResults(_BUILD_KEYS_TTL_SECONDS)

    async def handle_request(self, request: web.Request) -> web.Response:
        """Respond with 202 to a verified `request`. An unknown build gets the same 401 as a bad signature."""
        key = NamespacedName(request.match_info["namespace"], request.match_info["build"])
        if (request.content_length or 0) > MAX_BODY_BYTES:
            raise web.HTTPRequestEntityTooLarge(MAX_BODY_BYTES, request.content_length or 0)
        try:
            token = await self._find_token(key)
        except ApiError:
            raise web.HTTPServiceUnavailable(text="the API server is unavailable\n") from None
        is_verified = _is_verified(request.headers, token, await _sign_body(request, token))
        if not token:
            self._endpoints.pop(key, None)
        elif is_verified:
            endpoint = self._endpoints.setdefault(key, _Endpoint())
            self._request_poll(key, endpoint)
            _enforce_limit(endpoint.verified_limit)
            return web.Response(status=202, text="accepted\n")
        _enforce_limit(self._rejected_limit)
        raise web.HTTPUnauthorized(text=f"the signature does not match the key `token` of {_FIELD}\n")

    async def close(self) -> None:
        """Wait for the annotations of the requests that were accepted."""
        tasks = [endpoint.write_task for endpoint in self._endpoints.values() if endpoint.write_task]
        if tasks:
            await asyncio.wait(tasks, timeout=_MIN_WRITE_INTERVAL_SECONDS)

    async def _find_token(self, key: NamespacedName) -> bytes:
        """Return the token of the build `key`. Above the rate limit, read it only if the build is listed."""
        may_exist = (
            key in self._endpoints
            or self._unknown_build_limit.try_acquire(time.monotonic())
            or key in await self._build_keys.get_or_compute(None, self._list_build_keys)
        )
        return await self._tokens.get_or_compute(key, partial(self._read_token, key)) if may_exist else b""

    async def _list_build_keys(self) -> set[NamespacedName]:
        items = await self._client.list(BUILDS, metadata_only=True)
        return {NamespacedName(item["metadata"]["namespace"], item["metadata"]["name"]) for item in items}

    async def _read_token(self, key: NamespacedName) -> bytes:
        """Return the token of the build `key`, or an empty one if it accepts no webhook."""
        if not all(map(_NAME.fullmatch, key)) or not (stored := await self._client.get(BUILDS, *key)):
            return b""
        try:
            build = KustomizeBuild.parse(stored)
            if not build.spec.track or not build.spec.track.webhook:
                return b""
            data = await read_secret(self._client, build, _FIELD, build.spec.track.webhook.secret_ref)
        except KustodianError as error:
            log.warning("Rejecting a webhook for %s: %s", key, error)
            return b""
        if not (token := data.get("token", b"").removeprefix(BOM_UTF8).strip(b"\r\n")):
            log.warning("Rejecting a webhook for %s: the Secret in %s has no key `token`", key, _FIELD)
        return token

    def _request_poll(self, key: NamespacedName, endpoint: _Endpoint) -> None:
        endpoint.is_poll_requested = True
        if not endpoint.write_task or endpoint.write_task.done():
            endpoint.write_task = asyncio.create_task(self._write_annotations(key, endpoint))

    async def _write_annotations(self, key: NamespacedName, endpoint: _Endpoint) -> None:
        """Write the first request at once, and combine those that follow within each interval."""
        while endpoint.is_poll_requested:
            endpoint.is_poll_requested = False
            patch = {"metadata": {"annotations": {names.WEBHOOK_RECEIVED_AT: datetime.now(UTC).isoformat()}}}
            try:
                await self._client.patch(BUILDS, *key, patch, manager=names.FIELD_MANAGER)
            except ApiError as error:
                log.warning("Cannot request a poll for %s; it is polled at its interval: %s", key, error)
            await asyncio.sleep(_MIN_WRITE_INTERVAL_SECONDS)


def _enforce_limit(limit: TokenBucket) -> None:
    if not limit.try_acquire(time.monotonic()):
        raise web.HTTPTooManyRequests(headers={"Retry-After": "1"})


async def _sign_body(request: web.Request, token: bytes) -> bytes:
    """Return the hexadecimal HMAC of the body of `request`, without buffering the body."""
    signature, size = hmac.new(token, digestmod="sha256"), 0
    try:
        async with asyncio.timeout(_BODY_TIMEOUT_SECONDS):
            async for chunk in request.content.iter_any():
                if (size := size + len(chunk)) > MAX_BODY_BYTES:
                    raise web.HTTPRequestEntityTooLarge(MAX_BODY_BYTES, size)
                signature.update(chunk)
    except TimeoutError:
        raise web.HTTPRequestTimeout from None
    except ConnectionError, web.RequestPayloadError:
        raise web.HTTPBadRequest from None
    return signature.hexdigest().encode()


def _is_verified(headers: Mapping[str, str], token: bytes, signature: bytes) -> bool:
    """Return whether `headers` have `signature`, or GitLab's plain `token`, comparing in constant time."""

    def read_header(name: str) -> bytes:
        return headers.get(name, "").encode(errors="surrogateescape")

    return hmac.compare_digest(read_header("X-Gitlab-Token"), token) or any(
        hmac.compare_digest(read_header(name).removeprefix(b"sha256="), signature)
        for name in _SIGNATURE_HEADERS
    )
