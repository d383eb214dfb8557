"""The TLS and proxy settings of a connection, with the defaults of Go's HTTP client, which kubectl uses."""

import ipaddress
import ssl
import tempfile
import urllib.request
from contextlib import suppress
from urllib.parse import urlsplit

from kustodian.errors import KustodianError
from kustodian.proxy import matches_no_proxy


def create_verifying_context(authorities: bytes) -> ssl.SSLContext:
    """Return a context that trusts only the PEM `authorities`, or the system's if there are none."""
    # Comments between the certificates may be UTF-8, which `cadata` does not accept.
    pem_text = authorities.decode("ascii", "backslashreplace")
    context = ssl.create_default_context(cadata=pem_text or None)
    # Strict X.509 verification rejects the certificates of most clusters.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def load_client_certificate(context: ssl.SSLContext, key_pair: bytes) -> None:
    """Make new connections of `context` present `key_pair`: a certificate chain and its key, as PEM."""
    with tempfile.NamedTemporaryFile() as file:  # OpenSSL reads a key only from a file.
        file.write(key_pair)
        file.flush()
        context.load_cert_chain(file.name, password="")  # Without a password, OpenSSL prompts for one.


def select_proxy(url: str, configured_proxy: str = "") -> str | None:
    """Return the proxy for `url`: `configured_proxy`, or else the one that the environment sets."""
    proxy = configured_proxy or _get_environment_proxy(url)
    if not proxy:
        return None
    scheme, separator, _ = proxy.partition("://")
    if separator and scheme not in ("http", "https"):
        raise KustodianError(f"a {scheme} proxy is not supported; use an http or https proxy")
    return proxy if separator else f"http://{proxy}"


def _get_environment_proxy(url: str) -> str | None:
    """Return HTTPS_PROXY or HTTP_PROXY, unless `url` is loopback or matches NO_PROXY."""
    parts, proxies = urlsplit(url), urllib.request.getproxies_environment()
    if parts.netloc.partition(":")[0] == "localhost":
        return None
    with suppress(ValueError):
        if ipaddress.ip_address(parts.hostname or "").is_loopback:
            return None
    is_bypassed = matches_no_proxy(parts.netloc)
    return None if is_bypassed else proxies.get(parts.scheme)
