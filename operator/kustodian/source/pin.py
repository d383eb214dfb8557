"""Identifies remote content by digest, and defines the interface that fetches it into the cache."""

from typing import NamedTuple, Protocol


class Pin(NamedTuple):
    """A `commit` of a repository, the `sha256` of a file, or the `sha256` of a chart at version `ref`."""

    url: str
    ref: str = ""
    commit: str = ""
    sha256: str = ""

    @property
    def digest(self) -> str:
        return self.commit or self.sha256


class ContentProvider(Protocol):
    """Makes pinned content available in the disk cache."""

    def fetch_to_cache(self, pin: Pin, force_refetch: bool = False) -> str:
        """Return the cache path of the bare repository or file for `pin`, if the caller may read it.

        `force_refetch` discards the cached copy first.
        """


class FloatingProvider(ContentProvider, Protocol):
    """Also fetches content that has no pin."""

    def fetch_ref(self, url: str, ref: str, timeout: float | None = None) -> str:
        """Fetch the branch, tag or commit `ref` from `url`, and return its current commit SHA."""

    def download(self, url: str, chart_version: str | None = None) -> bytes:
        """Return the current content at `url`, or the archive of the chart at `url` and `chart_version`."""
