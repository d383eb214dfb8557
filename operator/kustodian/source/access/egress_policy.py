"""Decides which servers the operator may contact for a tenant."""

import os
import re
import socket
import urllib.request
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple, Self
from urllib.parse import unquote

from kustodian.errors import FetchError
from kustodian.proxy import matches_no_proxy
from kustodian.source.access.addresses import (
    IpAddress,
    PrivateHostPattern,
    is_internal_name,
    is_metadata_address,
    is_private_address,
    parse_address,
)
from kustodian.source.url import Url, build_rejection_error, convert_oci_to_https, parse_url

_ALLOW_PATTERN_SYNTAX = re.compile(
    r"(?:(?P<scheme>[^:/]+)://)?(?:[^@/]*@)?"
    r"(?P<authority>(?P<host>(?:\[[^\]]*\]|[^:/])*)(?::[0-9*]+(?=/|$))?)[:/]?(?P<path>.*)",
    re.DOTALL,
)


class EgressPolicy:
    """Allows the source URLs that match one of `source_patterns`, or all if there are none.

    A loopback or private address is allowed only if one of `private_hosts`, or a source pattern whose host
    has no wildcard, names it. Link-local and cloud metadata addresses are always rejected.
    """

    def __init__(self, source_patterns: Sequence[str] = (), private_hosts: Sequence[str] = ()) -> None:
        self._source_patterns = [_SourcePattern.parse(pattern) for pattern in source_patterns]
        self._private_hosts = [PrivateHostPattern.parse(pattern) for pattern in private_hosts]
        self._mirrors = _load_mirrors()

    @property
    def restricts_sources(self) -> bool:
        """Whether there is a source allowlist."""
        return bool(self._source_patterns)

    def validate_url(self, raw_url: str) -> Url:
        """Parse the source URL `raw_url`, and apply the checks that need no DNS lookup."""
        url = parse_url(raw_url)
        if self._source_patterns and not any(pattern.matches(url) for pattern in self._source_patterns):
            raise build_rejection_error(raw_url, "it matches no --allow-source pattern of the operator")
        self._validate_literal_address(url)
        return url

    def apply_mirror(self, url: Url) -> Url:
        """Rewrite the validated `url` to the mirror that the administrator has configured for it, if any."""
        raw_url = str(url)
        prefix = max(filter(raw_url.startswith, self._mirrors), key=len, default=None)
        return url if prefix is None else parse_url(self._mirrors[prefix] + raw_url.removeprefix(prefix))

    def resolve_addresses(self, url: Url) -> list[str]:
        """Return the allowed IP addresses of `url`, IPv4 first, or none if only a proxy can resolve it.

        A name that does not exist and one with a private address raise the same error. Otherwise a tenant
        could probe the cluster's DNS for the Services of other namespaces.
        """
        self._validate_literal_address(url)
        is_proxied = get_proxy_url(url) is not None
        try:
            records = socket.getaddrinfo(url.host, url.port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError) as error:
            if is_proxied and self._is_allowed(url, None):
                return []
            if error.args[0] == socket.EAI_AGAIN or self._is_listed(url, None):
                raise FetchError(f"cannot fetch {url}: cannot resolve {url.host}: {error.args[-1]}") from None
            records = []
        records = sorted(records, key=lambda record: record[0] != socket.AF_INET)
        addresses = dict.fromkeys(str(socket_address[0]) for *_, socket_address in records)
        allowed_addresses = [
            address for address in addresses if self._is_allowed(url, parse_address(address))
        ]
        # A proxy resolves the name again, and may choose any of its addresses.
        if not allowed_addresses or (is_proxied and len(allowed_addresses) < len(addresses)):
            raise FetchError(
                f"cannot fetch {url}: cannot resolve {url.host} to a public IP address; "
                f"check the name, or {_describe_private_host_setting(url)}"
            )
        return allowed_addresses

    def _validate_literal_address(self, url: Url) -> None:
        if (address := parse_address(url.host)) and not self._is_allowed(url, address):
            reason = f"{address} is a loopback or private address; {_describe_private_host_setting(url)}"
            raise build_rejection_error(str(url), reason)

    def _is_allowed(self, url: Url, address: IpAddress | None) -> bool:
        """Return whether `url` may be contacted at `address`. Raise for a cloud metadata address."""
        if address and is_metadata_address(address):
            raise build_rejection_error(str(url), f"{address} is a link-local or cloud metadata address")
        is_private = is_internal_name(url.host) or (address is not None and is_private_address(address))
        return not is_private or self._is_listed(url, address)

    def _is_listed(self, url: Url, address: IpAddress | None) -> bool:
        return any(pattern.matches(url.host, url.port, address) for pattern in self._private_hosts) or any(
            pattern.has_literal_host and pattern.matches_authority(url) for pattern in self._source_patterns
        )


def get_proxy_url(url: Url) -> str | None:
    """Return the proxy that the environment configures for `url`, if any."""
    proxy_url = urllib.request.getproxies().get(url.scheme)
    if not proxy_url or matches_no_proxy(url.authority):
        return None
    return proxy_url if "://" in proxy_url else f"http://{proxy_url}"


def _describe_private_host_setting(url: Url) -> str:
    host = parse_address(url.host) or url.host
    return f"allow it with the operator's --allow-private-host={host} (KUSTODIAN_ALLOW_PRIVATE_HOST)"


class _SourcePattern(NamedTuple):
    """An `--allow-source` pattern. Its parts match separately, so `*` in the host cannot match a path."""

    scheme: str
    authority: str
    path: str
    has_literal_host: bool

    @classmethod
    def parse(cls, pattern: str) -> Self:
        match = _ALLOW_PATTERN_SYNTAX.fullmatch(convert_oci_to_https(pattern))
        assert match
        return cls(
            scheme=(match["scheme"] or "*").lower(),
            authority=match["authority"].lower().replace("[", "[[]"),
            path=match["path"].strip("/").removesuffix(".git"),
            has_literal_host=not {"*", "?"} & set(match["host"]),
        )

    def matches_authority(self, url: Url) -> bool:
        authorities = url.authority, f"{url.bracketed_host}:{url.port}"
        return any(fnmatchcase(authority, self.authority) for authority in authorities)

    def matches(self, url: Url) -> bool:
        path = unquote(url.path).strip("/")
        return (
            fnmatchcase(url.scheme, self.scheme)
            and self.matches_authority(url)
            and (not self.path or any(fnmatchcase(path, self.path + suffix) for suffix in ("", ".git", "/*")))
        )


def _load_mirrors() -> dict[str, str]:
    """Return git's `url.<base>.insteadOf` settings from the environment, never from configuration files."""
    mirrors = {}
    for index in range(int(os.environ.get("GIT_CONFIG_COUNT") or 0)):
        match = re.fullmatch(r"url\.(.+)\.insteadof", os.environ.get(f"GIT_CONFIG_KEY_{index}", ""), re.I)
        if match:
            mirrors[os.environ.get(f"GIT_CONFIG_VALUE_{index}", "")] = match[1]
    return mirrors
