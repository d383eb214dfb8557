"""Parses the URL formats in which a kustomization refers to a directory in a git repository."""

import posixpath
from typing import NamedTuple

_HTTP_SCHEMES = ("https://", "http://")
_SCHEMES = (*_HTTP_SCHEMES, "ssh://", "file://")
_GITHUB_PREFIXES = ("github.com/", "github.com:")
_FALSE_VALUES = ("0", "f", "F", "false", "False", "FALSE")
_SECONDS_PER_UNIT = {"h": 3600, "m": 60, "s": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9}


class GitReference(NamedTuple):
    """A directory in a git repository, with the options from the query string of its URL."""

    url: str  # the clone URL
    path: str  # the directory in the repository, without a leading slash
    ref: str  # empty for the default branch
    submodules: bool
    timeout: float | None


def is_remote(location: str) -> bool:
    """Return whether `location` is a URL.

    As in kustomize, a local file of that name takes precedence, and a local directory does not.
    """
    if ":" not in location and "@" not in location and location[:11].lower() != "github.com/":
        return False
    return is_http_url(location) or parse_reference(location) is not None


def is_http_url(location: str) -> bool:
    """Return whether `location` has the scheme http or https."""
    return location[:8].lower().startswith(_HTTP_SCHEMES)


def is_commit_sha(ref: str) -> bool:
    """Return whether `ref` is a full SHA-1 or SHA-256 object ID."""
    return len(ref) in (40, 64) and not ref.strip("0123456789abcdefABCDEF")


def is_likely_repository(url: str) -> bool:
    """Return whether `url` more likely refers to a directory in a repository than to a file to download."""
    if not is_http_url(url):
        return True
    location, _, query = url.lower().partition("?")
    host, _, path = location.partition("://")[2].partition("/")
    if "//" in path or "/_git/" in path or ".git/" in f"{path}/":
        return True
    if path.removesuffix("/raw").endswith((".yaml", ".yml", ".json")) or "/releases/download/" in path:
        return False
    return host == "github.com" or not _parse_query(query).keys().isdisjoint(("ref", "version"))


def strip_credentials(url: str) -> str:
    """Return `url` without its password. Except for ssh, also remove the username, which is often a token."""
    scheme, separator, remainder = url.partition("://")
    authority, slash, path = remainder.partition("/")
    userinfo, at_sign, host = authority.rpartition("@")
    if not at_sign and "@" in path and authority.rpartition("]")[2].partition(":")[2].strip("0123456789"):
        # The colon is not followed by a port, so it starts a password that contains a slash.
        return scheme + separator + path.partition("@")[2]
    if not at_sign:
        return url
    user_prefix = f"{userinfo.partition(':')[0]}@" if scheme.lower().endswith("ssh") else ""
    return scheme + separator + user_prefix + host + slash + path


def canonicalize_url(url: str) -> str:
    """Return `url` without credentials, trailing slash or `.git` suffix, for comparing repositories."""
    return strip_credentials(url).rstrip("/").removesuffix(".git")


def parse_reference(url: str) -> GitReference | None:
    """Parse `url` as kustomize does. Return None if it does not refer to a repository."""
    location, _, query = url.partition("?")
    host, remainder = _split_host(location[5:] if location[:5].lower() == "git::" else location)
    if not host:
        return None
    repository, path = _split_repository(remainder, is_file_url=host == "file://")
    path = posixpath.normpath(path.lstrip("/"))
    if not repository or path.partition("/")[0] == "..":
        return None
    options = _parse_query(query)
    return GitReference(
        url=host + repository,
        path="" if path == "." else path,
        ref=options.get("ref") or options.get("version", ""),
        submodules=options.get("submodules") not in _FALSE_VALUES,
        timeout=_parse_timeout(options.get("timeout", "")),
    )


def _split_host(location: str) -> tuple[str, str]:
    """Split `location` before the repository path. The first part is empty if `location` is not a URL."""
    scheme = next((scheme for scheme in _SCHEMES if location.lower().startswith(scheme)), "")
    remainder = location[len(scheme) :]
    if scheme == "file://":
        return scheme, remainder
    name, at_sign, after_user = remainder.partition("@")
    user = ""
    if at_sign and name.isascii() and name[:1].isalpha() and name.replace("-", "").isalnum():
        user, remainder = name + at_sign, after_user
    is_github = remainder.lower().startswith(_GITHUB_PREFIXES)
    if not (scheme or user or is_github):
        return "", location
    separator_indexes = [index for index in map(remainder.find, "/" if scheme else "/:") if index >= 0]
    path_start = min(separator_indexes) + 1 if separator_indexes else len(remainder)
    host, path = remainder[:path_start], remainder[path_start:]
    if is_github:
        return f"{user}github.com:" if user or scheme == "ssh://" else "https://github.com/", path
    return scheme + user + host if host else "", path


def _split_repository(path: str, *, is_file_url: bool) -> tuple[str, str]:
    """Split `path` into the repository and the directory in it."""
    before, marker, after = path.partition("_git/")
    if marker:
        name, _, directory = after.partition("/")
        return before + marker + name, directory
    before, marker, after = path.partition("//")
    if marker:
        return before, after
    before, marker, after = path.partition(".git")
    if marker or is_file_url:
        return before + marker, after
    segments = path.split("/")
    return ("/".join(segments[:2]), "/".join(segments[2:])) if len(segments) > 1 else ("", "")


def _parse_query(query: str) -> dict[str, str]:
    """Return the first value of each parameter in `query`."""
    pairs = [pair.partition("=")[::2] for pair in query.replace("+", " ").split("&")]
    if "%" in query:
        from urllib.parse import unquote

        pairs = [(unquote(name), unquote(value)) for name, value in pairs]
    return dict(reversed(pairs))


def _parse_timeout(duration: str) -> float | None:
    """Convert `duration`, such as `90` or `1m30s`, to seconds. Return None if it is zero or invalid."""
    if not duration:
        return None
    import re

    if duration.isascii() and duration.isdigit():
        duration += "s"
    component = r"([0-9]{1,9}(?:\.[0-9]+)?)(ms|us|µs|ns|h|m|s)"
    if not re.fullmatch(f"(?:{component})+", duration):
        return None
    components = re.findall(component, duration)
    return sum(float(count) * _SECONDS_PER_UNIT[unit] for count, unit in components) or None
