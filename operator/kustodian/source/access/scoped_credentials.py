"""The credentials of `spec.source.credentials`, each of which applies to the URLs under one prefix."""

from collections.abc import Iterable
from typing import NamedTuple

from kustodian.source.access.credentials import GitCredentials
from kustodian.source.url import Url


class ScopedCredentials(NamedTuple):
    """`credentials` for `prefix`. `version` identifies their Secret, without being derived from its data."""

    prefix: Url
    credentials: GitCredentials
    version: str


def select_scoped_credentials(entries: Iterable[ScopedCredentials], url: Url) -> ScopedCredentials | None:
    """Return the one of `entries` with the longest prefix of `url`, compared by origin and path segments."""
    matches = [entry for entry in entries if is_under_prefix(url, entry.prefix)]
    return max(matches, key=lambda entry: len(_split_path(entry.prefix)), default=None)


def is_under_prefix(url: Url, prefix: Url) -> bool:
    """Return whether `url` has the origin of `prefix`, and starts with its path segments."""
    segments = _split_path(prefix)
    return url.origin == prefix.origin and _split_path(url)[: len(segments)] == segments


def _split_path(url: Url) -> list[str]:
    return [segment.removesuffix(".git") for segment in url.path.split("/") if segment]
