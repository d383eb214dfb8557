"""Evaluates NO_PROXY, for both the API client and the clients of sources."""

import ipaddress
import urllib.request
from contextlib import suppress
from urllib.parse import urlsplit


def matches_no_proxy(authority: str) -> bool:
    """Return whether NO_PROXY has the host and optional port `authority`, its domain or its CIDR range."""
    entries = [entry.strip() for entry in urllib.request.getproxies_environment().get("no", "").split(",")]
    for entry in entries:
        with suppress(ValueError):
            address = ipaddress.ip_address(urlsplit(f"//{authority}").hostname or "")
            if address in ipaddress.ip_network(entry, strict=False):
                return True
    proxies = {"no": ",".join(entries).replace("*.", ".")}
    return bool(urllib.request.proxy_bypass_environment(authority, proxies))  # type: ignore[attr-defined]
