"""Creates aiohttp sessions that connect and authenticate to the cluster of a kubeconfig, or of the Pod."""

import asyncio
import logging
import math
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self
from urllib.parse import quote

import aiohttp

from kustodian.errors import KustodianError
from kustodian.kube.auth.credential import Credential
from kustodian.kube.auth.user import obtain_credential
from kustodian.kube.connection import create_verifying_context, load_client_certificate, select_proxy
from kustodian.kube.kubeconfig import KubeContext, UserEntry, load_context

log = logging.getLogger(__name__)

_MIN_REFRESH_INTERVAL_SECONDS = 5.0


class ClusterCredentials:
    """Credentials for one cluster. They are refreshed on expiry and after a 401, so they can rotate."""

    def __init__(self, context: KubeContext, kubeconfig: str | None) -> None:
        self.namespace = context.namespace
        self.server = _get_server_url(context)
        self._context = context
        self._kubeconfig = kubeconfig
        # A Pod's HTTPS_PROXY is meant for git servers, and seldom reaches the cluster's Service range.
        self._proxy = select_proxy(self.server, context.cluster.proxy_url) if context.name else None
        self._tls_context = _create_tls_context(context)
        self._impersonation_headers = _build_impersonation_headers(context.user)
        self._credential = Credential()
        self._refreshed_at = -math.inf
        self._refresh_lock = asyncio.Lock()

    @classmethod
    async def load(cls, context: str | None = None, kubeconfig: str | None = None) -> Self:
        """Load `context` from `kubeconfig`, with kubectl's defaults for both."""
        with _translate_file_errors():
            credentials = cls(load_context(context, kubeconfig), kubeconfig)
            await credentials._update_credential(credentials._context)
        return credentials

    def create_session(self, *middlewares: aiohttp.ClientMiddlewareType) -> aiohttp.ClientSession:
        """Return a new session that passes each request through `middlewares`, then authenticates it."""
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=self._tls_context),
            headers={"User-Agent": "kustodian"},
            proxy=self._proxy,
            cookie_jar=aiohttp.DummyCookieJar(),
            middlewares=(*middlewares, self._authenticate_request),
        )

    async def _authenticate_request(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        if time.time() >= self._credential.expires_at:
            await self._refresh_credential()
        sent_credential = self._credential
        if "Impersonate-User" not in request.headers:
            request.headers.extend(self._impersonation_headers)
        response = await send(self._add_credential(request))
        if response.status == 401:
            await self._refresh_credential()
            if self._credential != sent_credential:
                response.close()
                return await send(self._add_credential(request))
        return response

    def _add_credential(self, request: aiohttp.ClientRequest) -> aiohttp.ClientRequest:
        request.server_hostname = self._context.cluster.tls_server_name or None
        if self._credential.authorization:
            request.headers["Authorization"] = self._credential.authorization
        return request

    async def _refresh_credential(self) -> None:
        """Read the kubeconfig again and obtain a new credential, unless another request has just done so."""
        async with self._refresh_lock:
            if time.monotonic() - self._refreshed_at < _MIN_REFRESH_INTERVAL_SECONDS:
                return
            try:
                with _translate_file_errors():
                    # By name, so that `kubectl config use-context` cannot redirect a running process.
                    name = self._context.name
                    await self._update_credential(
                        load_context(name, self._kubeconfig) if name else self._context
                    )
            except KustodianError as error:
                log.warning("Cannot refresh the credentials; keeping the previous ones: %s", error)
            self._refreshed_at = time.monotonic()

    async def _update_credential(self, context: KubeContext) -> None:
        if _get_server_url(context) != self.server:
            raise KustodianError(f'the context "{context.name}" now refers to another server')
        # Like kubectl, send no credential in cleartext.
        if self.server.startswith("https://"):
            credential = await obtain_credential(context)
            if credential.key_pair not in (b"", self._credential.key_pair):
                load_client_certificate(self._tls_context, credential.key_pair)
            self._credential = credential


@contextmanager
def _translate_file_errors() -> Iterator[None]:
    try:
        yield
    except ssl.SSLError as error:
        raise KustodianError(f"cannot use the cluster's certificates: {error}") from None
    except OSError as error:
        raise KustodianError(f"cannot load the cluster's credentials: {error}") from None


def _get_server_url(context: KubeContext) -> str:
    server = context.cluster.server.rstrip("/")
    return server if "://" in server else f"https://{server}"


def _create_tls_context(context: KubeContext) -> ssl.SSLContext:
    cluster = context.cluster
    authorities = cluster.read_authorities()
    if cluster.insecure_skip_tls_verify and authorities:
        message = f'cluster "{cluster.name}" has both a certificate-authority and insecure-skip-tls-verify'
        raise KustodianError(message, file=cluster.file)
    tls_context = create_verifying_context(authorities)
    if cluster.insecure_skip_tls_verify:
        tls_context.check_hostname, tls_context.verify_mode = False, ssl.CERT_NONE
    return tls_context


def _build_impersonation_headers(user: UserEntry) -> list[tuple[str, str]]:
    headers = [("Impersonate-User", user.as_user), ("Impersonate-Uid", user.as_uid)]
    headers += [("Impersonate-Group", group) for group in user.as_groups]
    for key, values in user.as_user_extra.items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    return [(name, value) for name, value in headers if value]
