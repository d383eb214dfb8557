"""An HTTP client that follows redirects itself, so that the URL of each one can be validated."""

import base64
import http.client
import socket
import ssl
import threading
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any
from urllib.parse import quote, urljoin

from kustodian.errors import FetchError
from kustodian.proxy import matches_no_proxy
from kustodian.source.cancellation import CancellationCheck
from kustodian.source.trees.content_checks import check_file_size
from kustodian.source.url import Url, build_rejection_error, parse_url

MAX_REDIRECTS = 10
IDLE_TIMEOUT_SECONDS = 30
REDIRECT_STATUSES = (301, 302, 303, 307, 308)
_CANCELLATION_POLL_SECONDS = 0.1
_AUTHENTICATION_HINT = "; check spec.source.credentials, or for the CLI your helm login or ~/.netrc"
_URL_SAFE_CHARACTERS = "!$%&'()*+,/:;=?@[]~"

AddressResolver = Callable[[Url], list[str]]
"""Validates a URL, and returns the IP addresses to connect to. An empty list allows any."""

TlsContextFactory = Callable[[], ssl.SSLContext]
"""Called only for https, because loading the system's CA certificates is slow."""


def create_tls_context() -> ssl.SSLContext:
    """Return a context that verifies the certificate chain and the hostname, as git and kustomize do."""
    context = ssl.create_default_context()
    # Strict mode would reject a private CA without a key usage extension, as `openssl req` creates.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


class HttpStatusError(FetchError):
    """The server responded with an error status."""

    challenge = ""
    """The WWW-Authenticate header of the response."""


class HttpClient:
    """Sends GET requests to the addresses from `resolve_addresses`, until `check_cancelled` raises."""

    def __init__(
        self,
        check_cancelled: CancellationCheck,
        resolve_addresses: AddressResolver = lambda _: [],
        tls_context_factory: Callable[[Url], ssl.SSLContext] = lambda _: create_tls_context(),
        find_authorization: Callable[[Url], str] = lambda _: "",
    ) -> None:
        """`find_authorization` returns the Authorization header for a URL that has no credentials itself."""
        self.find_authorization = find_authorization
        self.check_cancelled = check_cancelled
        self._resolve_addresses = resolve_addresses
        self._tls_context_factory = tls_context_factory

    def get(self, raw_url: str, *, accept: str = "*/*", authorization: str | None = None) -> bytes:
        """Return the body at `raw_url`. Its credentials or `authorization` go only to its own origin."""
        url = initial_url = parse_url(raw_url)
        authorization = (
            authorization
            or build_basic_auth(url.user, url.password)
            or (self.find_authorization(url) if authorization is None else "")
        )
        for _ in range(MAX_REDIRECTS + 1):
            is_same_origin = url.origin == initial_url.origin
            with self._send_request(url, authorization if is_same_origin else "", accept) as response:
                if response.status not in REDIRECT_STATUSES:
                    return _read_body(url, response)
                url = _parse_redirect(url, response)
        raise FetchError(f"cannot download {initial_url}: more than {MAX_REDIRECTS} redirects")

    def get_redirect_target(self, url: Url, authorization: str) -> Url:
        """Request `url` with the header `authorization`, and return the URL that it redirects to."""
        with self._send_request(url, authorization) as response:
            return _parse_redirect(url, response)

    @contextmanager
    def _send_request(
        self, url: Url, authorization: str, accept: str = "*/*"
    ) -> Iterator[http.client.HTTPResponse]:
        self.check_cancelled()
        if url.scheme == "ssh":
            raise build_rejection_error(str(url), "a download requires an https or http URL")
        opener = urllib.request.OpenerDirector()
        opener.add_handler(urllib.request.ProxyHandler({} if matches_no_proxy(url.authority) else None))
        handler = _FixedAddressHandler(
            url.host, self._resolve_addresses(url), partial(self._tls_context_factory, url)
        )
        opener.add_handler(handler)
        headers = {"User-Agent": "kustodian", "Accept": accept}
        if authorization:
            headers["Authorization"] = authorization
        request = urllib.request.Request(quote(str(url), _URL_SAFE_CHARACTERS), headers=headers)
        try:
            with (
                handler.abort_on_cancel(self.check_cancelled),
                opener.open(request, timeout=IDLE_TIMEOUT_SECONDS) as response,
            ):
                yield response
        except OSError as error:
            raise FetchError(f"cannot download {url}: {getattr(error, 'reason', error)}") from None
        except http.client.HTTPException, ValueError:
            raise FetchError(f"cannot download {url}: the response is not valid HTTP") from None


def build_basic_auth(user: str, password: str) -> str:
    """Return the Authorization header for `user` and `password`, which is empty if `user` is."""
    return f"Basic {base64.b64encode(f'{user}:{password}'.encode()).decode()}" if user else ""


def _read_body(url: Url, response: http.client.HTTPResponse) -> bytes:
    if response.status // 100 != 2:
        hint = _AUTHENTICATION_HINT if response.status in (401, 403) else ""
        error = HttpStatusError(
            f"cannot download {url}: the server responded with status {response.status}{hint}"
        )
        error.challenge = response.getheader("WWW-Authenticate", "")
        raise error
    content = bytearray()
    while chunk := response.read1(1 << 20):
        content += chunk
        check_file_size(len(content) + (response.length or 0), str(url))
    if response.length:
        raise FetchError(f"cannot download {url}: the response is truncated")
    return bytes(content)


def _parse_redirect(url: Url, response: http.client.HTTPResponse) -> Url:
    location = response.getheader("Location")
    if not location:
        raise FetchError(f"cannot fetch {url}: the redirect has no Location header")
    target = parse_url(urljoin(str(url), location))
    if target.scheme not in (url.scheme, "https"):
        raise build_rejection_error(str(url), f"it redirects from {url.scheme} to {target.scheme}")
    return target


class _FixedAddressHandler(urllib.request.AbstractHTTPHandler):
    """Connects to `host` at the validated `addresses`. A second DNS lookup would allow DNS rebinding."""

    def __init__(self, host: str, addresses: list[str], tls_context_factory: TlsContextFactory) -> None:
        super().__init__()
        self._addresses_by_host = {host: addresses}
        self._tls_context_factory = tls_context_factory
        self._sockets: list[socket.socket] = []

    @contextmanager
    def abort_on_cancel(self, check_cancelled: CancellationCheck) -> Iterator[None]:
        """Shut the sockets down when `check_cancelled` raises, even if the server keeps sending slowly."""
        finished = threading.Event()

        def poll_cancellation() -> None:
            with suppress(FetchError):
                while not finished.wait(_CANCELLATION_POLL_SECONDS):
                    check_cancelled()
                return
            for open_socket in self._sockets:
                with suppress(OSError):
                    open_socket.shutdown(socket.SHUT_RDWR)

        thread = threading.Thread(target=poll_cancellation, daemon=True)
        thread.start()
        try:
            yield
        finally:
            finished.set()
            thread.join()
            for open_socket in self._sockets:
                open_socket.close()
            check_cancelled()

    http_request = https_request = urllib.request.AbstractHTTPHandler.do_request_

    def http_open(self, request: urllib.request.Request) -> http.client.HTTPResponse:
        return self.do_open(self._build_connection_factory(http.client.HTTPConnection), request)

    def https_open(self, request: urllib.request.Request) -> http.client.HTTPResponse:
        factory = self._build_connection_factory(http.client.HTTPSConnection)
        return self.do_open(factory, request, context=self._tls_context_factory())

    def _build_connection_factory(self, connection_class: type[http.client.HTTPConnection]) -> Any:
        def create_connection(host: str, **options: Any) -> http.client.HTTPConnection:
            connection = connection_class(host, **options)
            # This instance attribute is the only socket factory hook that http.client has.
            connection._create_connection = self._connect_socket  # type: ignore[attr-defined]
            return connection

        return create_connection

    def _connect_socket(self, target: tuple[str, int], *options: Any) -> socket.socket:
        host, port = target
        *preferred_addresses, last_address = self._addresses_by_host.get(host) or [host]
        for address in preferred_addresses:
            with suppress(OSError):
                return self._track_socket(socket.create_connection((address, port), *options))
        return self._track_socket(socket.create_connection((last_address, port), *options))

    def _track_socket(self, open_socket: socket.socket) -> socket.socket:
        self._sockets.append(open_socket.dup())  # The TLS wrapper detaches the original.
        return open_socket
