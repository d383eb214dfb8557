"""Exchanges the private key of a GitHub App for installation tokens, which git and the REST API accept."""

import asyncio
import time
from codecs import BOM_UTF8
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from urllib.parse import quote

import orjson

from kustodian.errors import FetchError
from kustodian.source.access.secret_values import read_secret_line
from kustodian.source.access.service_client import ServiceClient, ServiceError
from kustodian.source.url import Url

GIT_USERNAME = "x-access-token"
API_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}

_RENEWAL_MARGIN_SECONDS = 300
_CLOCK_SKEW_SECONDS = 60
# GitHub refuses a JWT that expires more than ten minutes ahead of its own clock.
_JWT_LIFETIME_SECONDS = 540
_MAX_CACHED_TOKENS = 1000


@dataclass(frozen=True, repr=False)
class GitHubApp:
    """One installation of an App, identified by `installation_id` or by its `owner`."""

    app_id: str
    installation_id: str
    owner: str
    private_key: bytes
    api_url: str

    @classmethod
    def from_secret(cls, data: Mapping[str, bytes]) -> GitHubApp | None:
        """Parse Flux's `githubApp…` keys in the Secret `data`. Return None if it has none."""
        if not any(key.startswith("githubApp") for key in data):
            return None
        app = cls(
            app_id=read_secret_line(data, "githubAppID") or read_secret_line(data, "githubAppClientID"),
            installation_id=read_secret_line(data, "githubAppInstallationID"),
            owner=read_secret_line(data, "githubAppInstallationOwner"),
            private_key=data.get("githubAppPrivateKey", b"").removeprefix(BOM_UTF8),
            api_url=read_secret_line(data, "githubAppBaseURL").rstrip("/"),
        )
        if not (app.app_id and app.private_key and (app.installation_id or app.owner)):
            raise FetchError(
                "the Secret of a GitHub App needs githubAppID, githubAppPrivateKey, and "
                "githubAppInstallationID or githubAppInstallationOwner",
                permanent=True,
            )
        return app


class _Token(NamedTuple):
    value: str
    renew_at: float


# The key includes the private key, so a tenant gets only a token that it could request itself.
_tokens: dict[tuple[GitHubApp, str], _Token] = {}


def get_api_url(server: Url) -> str:
    """Return the root of the REST API for `server`, the base URL of GitHub or of its API."""
    path = server.path.rstrip("/")
    if server.host in ("github.com", "www.github.com", "ssh.github.com"):
        return "https://api.github.com"
    if server.host.startswith("api.") or path.endswith("/api/v3"):
        return f"{server.scheme}://{server.authority}{path}"
    if server.host.endswith(".ghe.com"):
        return f"https://api.{server.host}"
    return f"{server.scheme}://{server.authority}{path}/api/v3"


async def get_installation_token(client: ServiceClient, app: GitHubApp, default_api_url: str) -> str:
    """Return a cached or new token of `app`. `default_api_url` applies unless `app` names its own."""
    api_url = app.api_url or default_api_url
    token = _tokens.get((app, api_url))
    if not token or token.renew_at < time.time():
        token = await _request_token(client, app, api_url)
        if len(_tokens) >= _MAX_CACHED_TOKENS:
            _tokens.clear()
        _tokens[app, api_url] = token
    return token.value


def discard_installation_token(app: GitHubApp, default_api_url: str) -> None:
    """Remove the cached token of `app`, which the server refused, so that a retry requests a new one."""
    _tokens.pop((app, app.api_url or default_api_url), None)


async def _request_token(client: ServiceClient, app: GitHubApp, api_url: str) -> _Token:
    headers = API_HEADERS | {"Authorization": f"Bearer {await asyncio.to_thread(_sign_jwt, app)}"}
    try:
        installation_id = app.installation_id or await _find_installation(client, app, api_url, headers)
        url = f"{api_url}/app/installations/{quote(installation_id, safe='')}/access_tokens"
        document = orjson.loads((await client.send("POST", url, headers)).body)
        if not document["token"].isprintable():
            raise ValueError
        expires_at = datetime.fromisoformat(document["expires_at"]).timestamp()
        return _Token(document["token"], expires_at - _RENEWAL_MARGIN_SECONDS)
    except FetchError as error:
        error.message = f"cannot get a token for the GitHub App: {error.message}"
        raise
    except ValueError, LookupError, TypeError, AttributeError:
        raise FetchError(
            "cannot get a token for the GitHub App: the response is not GitHub's; check githubAppBaseURL"
        ) from None


async def _find_installation(
    client: ServiceClient, app: GitHubApp, api_url: str, headers: Mapping[str, str]
) -> str:
    """Return the ID of the installation in the organization or user account `app.owner`."""
    path = f"{quote(app.owner, safe='')}/installation"
    try:
        response = await client.send("GET", f"{api_url}/orgs/{path}", headers)
    except ServiceError as error:
        if error.response.status != 404:
            raise
        response = await client.send("GET", f"{api_url}/users/{path}", headers)
    return str(orjson.loads(response.body)["id"])


def _sign_jwt(app: GitHubApp) -> str:
    import jwt

    now = int(time.time())
    claims = {"iss": app.app_id, "iat": now - _CLOCK_SKEW_SECONDS, "exp": now + _JWT_LIFETIME_SECONDS}
    try:
        return jwt.encode(claims, jwt.Key.load(app.private_key, "RS256"), algorithm="RS256")
    except jwt.PyJWTError, ValueError, TypeError, AttributeError:
        raise FetchError(
            "githubAppPrivateKey in the Secret is not an unencrypted RSA private key in PEM", permanent=True
        ) from None
