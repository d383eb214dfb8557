"""Parses https, http and ssh URLs, and rejects all other input.

The syntax is deliberately stricter than git's or curl's. If two parsers could disagree on the host or the
path, a URL could pass the egress policy under one interpretation and be fetched under the other.
"""

import re
from typing import NamedTuple
from urllib.parse import unquote

from kustodian.errors import FetchError
from kustodian.source.reference import strip_credentials

DEFAULT_PORTS = {"https": 443, "http": 80, "ssh": 22}

_HOST_PATTERN = r"(?P<host>[a-z0-9_][-a-z0-9_.]*|\[[0-9a-f:.]+\])"
_USER_PATTERN = r"(?P<user>[\w.~%+=][-\w.~%+=]*)"
_URL_PATTERN = re.compile(
    rf"(?P<scheme>https|http|ssh)://(?:{_USER_PATTERN}(?::(?P<password>[-\w.~%+=!$&'()*,;:]*))?@)?"
    rf"{_HOST_PATTERN}(?::(?P<port>[0-9]{{1,5}}))?(?P<path>/[^?#]*)?(?P<query>[?#].*)?",
    re.ASCII | re.IGNORECASE,
)
_SCP_PATTERN = re.compile(
    rf"{_USER_PATTERN}@{_HOST_PATTERN}:(?P<path>[^-:?#][^?#]*)", re.ASCII | re.IGNORECASE
)


class Url(NamedTuple):
    """The components of a validated URL."""

    scheme: str
    user: str
    password: str
    host: str
    port: int
    path: str  # starts with a slash, except in the form user@host:path
    query: str  # includes the `?`

    @property
    def origin(self) -> tuple[str, str, int]:
        return self.scheme, self.host, self.port

    @property
    def bracketed_host(self) -> str:
        return f"[{self.host}]" if ":" in self.host else self.host

    @property
    def authority(self) -> str:
        return self.bracketed_host + ("" if self.port == DEFAULT_PORTS[self.scheme] else f":{self.port}")

    def __str__(self) -> str:
        """Format the URL without credentials."""
        user = f"{self.user}@" if self.scheme == "ssh" and self.user else ""
        if not self.path.startswith("/"):
            return f"{user}{self.authority}:{self.path}"
        return f"{self.scheme}://{user}{self.authority}{self.path}{self.query}"


def parse_url(raw_url: str) -> Url:
    """Parse `raw_url`. Raise a permanent `FetchError` if it is unsupported or ambiguous."""
    match = _URL_PATTERN.fullmatch(raw_url) or _SCP_PATTERN.fullmatch(raw_url)
    if match is None or not raw_url.isprintable():
        raise build_rejection_error(raw_url, "a source must be an https, http or ssh URL, or user@host:path")
    groups = match.groupdict("")
    scheme = groups.get("scheme", "ssh").lower()
    url = Url(
        scheme=scheme,
        user=unquote(groups["user"]),
        password=unquote(groups.get("password", "")),
        host=groups["host"].strip("[]").lower(),
        port=int(groups.get("port") or DEFAULT_PORTS[scheme]),
        path=groups["path"] or "/",
        query=groups.get("query", "").partition("#")[0],
    )
    path = unquote(url.path)
    if "\\" in path or not path.isprintable() or any(segment.startswith("..") for segment in path.split("/")):
        raise build_rejection_error(raw_url, "the path must not contain `..`, `\\` or control characters")
    # git decodes an ssh URL and searches all of it for brackets before it extracts the host.
    if scheme == "ssh" and (not re.fullmatch(r"(\w[-\w.+]*)?", url.user) or "[" in path or url.query):
        raise build_rejection_error(
            raw_url, "an ssh URL must not have a query, `[` in its path or special characters in its username"
        )
    if not 0 < url.port < 65536:
        raise build_rejection_error(raw_url, "the port must be between 1 and 65535")
    return url


def convert_oci_to_https(url: str) -> str:
    """Replace an `oci://` scheme in `url` with `https://`, over which registries are contacted."""
    return re.sub("^oci://", "https://", url)


def build_rejection_error(url: str, reason: str) -> FetchError:
    """Return the permanent error that rejects `url` for `reason`."""
    display_url = strip_credentials(url)
    return FetchError(
        f"{display_url if display_url.isprintable() else ascii(display_url)} is rejected: {reason}",
        permanent=True,
    )
