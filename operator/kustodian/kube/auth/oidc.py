"""The `oidc` auth-provider: uses the id-token in the kubeconfig, and refreshes it when it has expired."""

import base64
import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote_plus

import aiohttp
import orjson

from kustodian.errors import KustodianError
from kustodian.kube.auth.credential import Credential
from kustodian.kube.connection import create_verifying_context, select_proxy
from kustodian.kube.kubeconfig import UserEntry, read_kubeconfig
from kustodian.manifest.values import JsonObject

_EXPIRY_MARGIN_SECONDS = 10
_REQUEST_TIMEOUT = aiohttp.ClientTimeout(total=30)


async def get_oidc_credential(config: Mapping[str, str], user: UserEntry) -> Credential:
    """Return an unexpired id-token for the provider `config` of `user`, and save any new tokens."""
    id_token = config.get("id-token", "")
    if _get_expiry(id_token) <= time.time():
        try:
            # Locked first: a refresh token may be valid only once, so its successor must not be lost.
            with _lock_kubeconfig(user.file):
                tokens = await _refresh_tokens(config, user)
                _save_tokens(user, tokens)
        except (aiohttp.ClientError, OSError, ValueError) as error:
            reason = str(error) or "timed out"
            message = f'cannot refresh the id-token of the oidc auth-provider of user "{user.name}": {reason}'
            raise KustodianError(message, file=user.file) from None
        id_token = tokens["id-token"]
    return Credential(f"Bearer {id_token}", expires_at=_get_expiry(id_token))


def _get_expiry(id_token: str) -> float:
    """Return the Unix time at which to refresh the JWT `id_token`, or 0 if it is malformed."""
    with suppress(LookupError, TypeError, ValueError):
        claims = orjson.loads(base64.urlsafe_b64decode(id_token.split(".")[1] + "=="))
        return float(claims["exp"]) - _EXPIRY_MARGIN_SECONDS
    return 0


async def _refresh_tokens(config: Mapping[str, str], user: UserEntry) -> dict[str, str]:
    """Exchange the refresh token in `config`, and return the new values of `config`."""
    for key in ("idp-issuer-url", "client-id", "refresh-token"):
        if not config.get(key):
            raise ValueError(f"it has no {key}; log in again")
    authorities = user.read_pem(
        base64.b64decode(config.get("idp-certificate-authority-data", "")),
        config.get("idp-certificate-authority", ""),
    )
    connector = aiohttp.TCPConnector(ssl=create_verifying_context(authorities))
    async with aiohttp.ClientSession(connector=connector, timeout=_REQUEST_TIMEOUT) as session:
        discovery_url = f"{config['idp-issuer-url'].rstrip('/')}/.well-known/openid-configuration"
        metadata = await _request_json(session, "GET", discovery_url)
        form = {"grant_type": "refresh_token", "refresh_token": config["refresh-token"]}
        form |= {"client_id": config["client-id"]}
        if client_secret := config.get("client-secret"):
            form["client_secret"] = client_secret
        endpoint, headers = str(metadata.get("token_endpoint")), {}
        methods = metadata.get("token_endpoint_auth_methods_supported") or ()
        if client_secret and "client_secret_basic" in methods and "client_secret_post" not in methods:
            pair = f"{quote_plus(form.pop('client_id'))}:{quote_plus(form.pop('client_secret'))}"
            headers["Authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"
        response = await _request_json(session, "POST", endpoint, data=form, headers=headers)
    if not response.get("id_token"):
        raise ValueError("the issuer returned no id_token; log in again")
    refresh_token = response.get("refresh_token") or config["refresh-token"]
    return {"id-token": str(response["id_token"]), "refresh-token": str(refresh_token)}


async def _request_json(session: aiohttp.ClientSession, method: str, url: str, **options: Any) -> JsonObject:
    if not url.startswith("https://"):
        raise ValueError(f"{url} is not an https URL")
    async with session.request(
        method, url, proxy=select_proxy(url), allow_redirects=False, **options
    ) as response:
        if response.status != 200:
            raise ValueError(f"{url} responded with status {response.status}; log in again")
        content = orjson.loads(await response.read())
    if not isinstance(content, dict):
        raise ValueError(f"{url} did not respond with a JSON object")
    return content


@contextmanager
def _lock_kubeconfig(path: str) -> Iterator[None]:
    """Hold the lock file that kubectl creates while it writes the kubeconfig `path`."""
    os.close(os.open(f"{path}.lock", os.O_CREAT | os.O_EXCL, 0))
    try:
        yield
    finally:
        os.remove(f"{path}.lock")


def _save_tokens(user: UserEntry, tokens: Mapping[str, str]) -> None:
    """Replace the kubeconfig of `user` atomically with one whose auth-provider has `tokens`."""
    import yaml

    content, path = read_kubeconfig(user.file), os.path.realpath(user.file)
    for item in content["users"]:
        if str(item.get("name")) == user.name:
            item["user"]["auth-provider"]["config"] |= tokens
    with tempfile.NamedTemporaryFile("w", dir=os.path.dirname(path), delete=False) as file:
        yaml.safe_dump(content, file, sort_keys=False)
    shutil.copymode(path, file.name)
    os.replace(file.name, path)
