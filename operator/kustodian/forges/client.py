"""The part of a forge's API client that all forges share: authentication, pagination and rate limits."""

import asyncio
import sys
import time
from collections import OrderedDict
from collections.abc import Collection, Hashable, Mapping
from dataclasses import astuple, dataclass, field
from typing import Any

import orjson

from kustodian.api.notifier import CommitState
from kustodian.errors import FetchError
from kustodian.forges import gitea, github, gitlab
from kustodian.forges.forge import Forge, ObservedStatus
from kustodian.source.access.egress_policy import EgressPolicy
from kustodian.source.access.github_app import GitHubApp, discard_installation_token, get_installation_token
from kustodian.source.access.outbound import OutboundResponse, parse_http_url
from kustodian.source.access.secret_values import read_secret_line
from kustodian.source.access.service_client import ServiceClient, ServiceError
from kustodian.source.url import Url, parse_url

FORGES: Mapping[str, Forge] = {"GitHub": github, "GitLab": gitlab, "Gitea": gitea}

_MAX_PAGES = 20
_MAX_LIST_BYTES = 8 << 20
_MAX_ACCOUNTS = 1000
_MAX_CACHED_BYTES = 16 << 20
_MIN_WRITE_INTERVAL_SECONDS = 1.0


@dataclass
class _Account:
    """The rate limit of one credential on one server. GitHub asks for serial requests, and spaced writes."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    rate_limit_error: ServiceError | None = None
    blocked_until: float = 0.0
    next_write_at: float = 0.0


class ForgeClientFactory:
    """Creates clients that obey `policy`, and share rate limits and cached responses."""

    def __init__(self, policy: EgressPolicy) -> None:
        self.policy = policy
        self._accounts: OrderedDict[Hashable, _Account] = OrderedDict()
        self._responses: OrderedDict[Hashable, tuple[str, bytes]] = OrderedDict()
        self._cached_bytes = 0

    def create_client(
        self, forge_name: str, secret_data: Mapping[str, bytes], source_url: str
    ) -> ForgeClient:
        """Return a client for the repository `source_url`. Raise `FetchError` if `secret_data` is invalid."""
        return ForgeClient(self, FORGES[forge_name], secret_data, parse_url(source_url))

    def get_account(self, key: Hashable) -> _Account:
        """Return the rate limit of the server and credential `key`."""
        account = self._accounts.setdefault(key, _Account())
        self._accounts.move_to_end(key)
        if len(self._accounts) > _MAX_ACCOUNTS:
            self._accounts.popitem(last=False)
        return account

    def get_cached_response(self, key: Hashable) -> tuple[str, bytes]:
        """Return the ETag and the body that are cached under `key`, or empty values."""
        return self._responses.get(key, ("", b""))

    def cache_response(self, key: Hashable, etag: str, body: bytes) -> None:
        """Cache `etag` and `body` under `key`, and evict the least recently used responses."""
        if previous := self._responses.pop(key, None):
            self._cached_bytes -= _measure_size((key, previous))
        self._cached_bytes += _measure_size((key, (etag, body)))
        self._responses[key] = etag, body
        while self._cached_bytes > _MAX_CACHED_BYTES:
            self._cached_bytes -= _measure_size(self._responses.popitem(last=False))


def _measure_size(value: object) -> int:
    """Return the approximate bytes of `value`, including the strings that are nested in it."""
    if isinstance(value, GitHubApp):
        return _measure_size(astuple(value))
    return sys.getsizeof(value) + (sum(map(_measure_size, value)) if isinstance(value, tuple) else 0)


class ForgeClient:
    """Reads and writes the commit statuses of the repository `source`. Its methods raise `FetchError`."""

    def __init__(
        self, factory: ForgeClientFactory, forge: Forge, secret_data: Mapping[str, bytes], source: Url
    ) -> None:
        self._factory = factory
        self._forge = forge
        self._client = ServiceClient(factory.policy, secret_data.get("ca.crt", b""))
        self._token = read_secret_line(secret_data, "token")
        self._app = GitHubApp.from_secret(secret_data) if forge is FORGES["GitHub"] else None
        if not self._token and not self._app:
            raise FetchError("the Secret has no key token, which a forge needs", permanent=True)
        address = read_secret_line(secret_data, "address").strip()
        server = parse_http_url(address) if address else None
        self.api_url, self._repository_path = forge.locate_repository(source, server)
        if self._app and self._app.api_url and not server:
            self.api_url = self._app.api_url
        self.has_configured_address = bool(server or (self._app and self._app.api_url))
        """If False, `source` decides which host gets the credentials."""
        source_api, api = parse_url(forge.locate_repository(source, None)[0]), parse_http_url(self.api_url)
        self.is_source_on_forge = (
            source_api.host == api.host if source.scheme == "ssh" else source_api.origin == api.origin
        )
        """If False, the path of `source` may name an unrelated repository at `api_url`."""
        self._account_key = self.api_url, self._token, self._app
        self.key: Hashable = self._account_key, self._repository_path
        """Equal for clients with the same credentials and repository."""

    async def post_status(self, commit: str, context: str, state: CommitState, description: str) -> None:
        """Set the status `context` of `commit` to `state` and `description`."""
        body = orjson.dumps(self._forge.build_status(context, state, description))
        try:
            await self._send("POST", f"/statuses/{commit}", {}, body)
        except ServiceError as error:
            if not self._forge.is_unchanged_status(error):
                raise

    async def list_statuses(self, commit: str, names: Collection[str]) -> list[ObservedStatus]:
        """Return the latest statuses and check runs of `commit` that have one of `names`."""
        try:
            statuses = await self._forge.list_statuses(self._list_items, commit, names)
            return [status for status in statuses if status.name in names]
        except ValueError, LookupError, TypeError:
            raise FetchError(
                f"{parse_url(self.api_url).authority} did not respond with a list of statuses; "
                "check the type of the forge, and the address in the Secret"
            ) from None

    async def _list_items(self, path: str, items_field: str | None) -> list[Any]:
        size_parameter, page_size = self._forge.PAGE_SIZE
        items: list[Any] = []
        total_bytes = 0
        for page_number in range(1, _MAX_PAGES + 1):
            body = await self._get_body(f"{path}?{size_parameter}={page_size}&page={page_number}")
            if (total_bytes := total_bytes + len(body)) > _MAX_LIST_BYTES:
                raise FetchError(f"the statuses of a commit exceed the limit of {_MAX_LIST_BYTES >> 20} MiB")
            document = orjson.loads(body)
            page = (document[items_field] if items_field else document) or []
            items += page
            if len(page) < page_size:
                return items
        raise FetchError(f"a commit has more than {_MAX_PAGES * page_size} statuses")

    async def _get_body(self, path: str) -> bytes:
        """Return the JSON at `path`. A response with status 304 is free of GitHub's rate limit."""
        etag, body = self._factory.get_cached_response((self.key, path))
        response = await self._send("GET", path, {"If-None-Match": etag} if etag else {})
        if response.status != 304:
            etag, body = response.headers.get("ETag", ""), response.body
        if etag:
            self._factory.cache_response((self.key, path), etag, body)
        return body

    async def _send(
        self, method: str, path: str, headers: dict[str, str], body: bytes | None = None
    ) -> OutboundResponse:
        account = self._factory.get_account(self._account_key)
        async with account.lock:
            if account.rate_limit_error and (delay := account.blocked_until - time.monotonic()) > 0:
                account.rate_limit_error.retry_after_seconds = delay
                raise account.rate_limit_error.with_traceback(None)
            if body is not None:
                await asyncio.sleep(account.next_write_at - time.monotonic())
                account.next_write_at = time.monotonic() + _MIN_WRITE_INTERVAL_SECONDS
            try:
                headers |= self._forge.build_headers(await self._get_token())
                url = f"{self.api_url}{self._repository_path}{path}"
                return await self._client.send(method, url, headers, body)
            except ServiceError as error:
                if error.retry_after_seconds is not None:
                    account.rate_limit_error = error
                    account.blocked_until = time.monotonic() + error.retry_after_seconds
                elif self._app and error.response.status == 401:
                    discard_installation_token(self._app, self.api_url)
                raise

    async def _get_token(self) -> str:
        return (
            await get_installation_token(self._client, self._app, self.api_url) if self._app else self._token
        )
