"""Resolves the remote inputs of a pinned build. An unpinned input fails before any server is contacted."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress

from kustodian.errors import BuildError, FetchError
from kustodian.source.pin import ContentProvider, Pin
from kustodian.source.reference import (
    GitReference,
    canonicalize_url,
    is_commit_sha,
    is_likely_repository,
    parse_reference,
    strip_credentials,
)
from kustodian.source.remotes.floating import open_downloaded_file, open_git_directory
from kustodian.source.trees.tree import Tree
from kustodian.source.url import parse_url

MAX_REMOTE_INPUTS = 1000
_SHA256_PLACEHOLDER = "<64 hex digits>"


class PinnedResolver:
    """A `RemoteResolver` that reads only what `pins` identify. Use one instance per build.

    A subclass can override the `resolve_unpinned_*` methods to create the missing pins.
    """

    def __init__(self, provider: ContentProvider, pins: Sequence[Pin]) -> None:
        self.used_pins: dict[Pin, None] = {}
        """The pins that the build has read, as an ordered set."""
        self.provider = provider
        self._trees: dict[str, tuple[Tree, str]] = {}
        self._downloads: dict[str, bytes] = {}
        self._file_pins = {strip_credentials(pin.url): pin for pin in pins if pin.sha256}
        self._chart_pins = {(canonicalize_url(pin.url), pin.ref): pin for pin in pins if pin.sha256}
        self._repository_pins: dict[tuple[str, str], Pin] = {}
        for pin in pins:
            if pin.commit:
                self._repository_pins[canonicalize_url(pin.url), pin.ref] = pin
                if reference := parse_reference(pin.url):
                    key = canonicalize_url(reference.url), pin.ref or reference.ref
                    self._repository_pins.setdefault(key, pin)

    def open(self, url: str) -> tuple[Tree, str]:
        if url not in self._trees:
            self._check_input_count()
            self._trees[url] = self._open_uncached(url)
        return self._trees[url]

    def download(self, url: str) -> bytes:
        if url not in self._downloads:
            self._check_input_count()
            pin = self._file_pins.get(strip_credentials(url)) or self.resolve_unpinned_file(url)
            self._downloads[url] = self._read_file(pin, url)
        return self._downloads[url]

    def download_chart(self, repository: str, name: str, version: str) -> bytes:
        url = f"{repository.rstrip('/')}/{name}"
        if not version:
            raise BuildError(f"the chart {strip_credentials(url)} cannot be pinned without a `version`")
        chart_url = canonicalize_url(url)
        if (chart_url, version) not in self._chart_pins:
            from kustodian.source.remotes.chart_versions import select_version_in_range

            pinned_versions = (ref for pinned_url, ref in self._chart_pins if pinned_url == chart_url)
            version = select_version_in_range(version, pinned_versions) or version
        pin = self._chart_pins.get((chart_url, version))
        if pin is None:
            # A chart can also be pinned by the URL of its archive.
            for archive_url, archive_pin in self._file_pins.items():
                if archive_url.endswith(f"/{name}-{version}.tgz"):
                    return self._read_file(archive_pin, archive_pin.url)
            pin = self.resolve_unpinned_chart(url, version)
        return self._read_file(pin, url, pin.ref)

    def resolve_unpinned_chart(self, url: str, version: str) -> Pin:
        """Reject the chart at `url` and `version`, which has no pin."""
        raise _build_unpinned_error(url, Pin(strip_credentials(url), version, sha256=_SHA256_PLACEHOLDER))

    def resolve_unpinned_file(self, url: str) -> Pin:
        """Reject the file at `url`, which has no pin."""
        raise _build_unpinned_error(url, Pin(strip_credentials(url), sha256=_SHA256_PLACEHOLDER))

    def resolve_unpinned_reference(self, url: str, reference: GitReference) -> Pin:
        """Reject `url`, which has no pin and is either a file or the git directory `reference`."""
        if not is_likely_repository(url):
            return self.resolve_unpinned_file(url)
        raise _build_unpinned_error(
            url, Pin(strip_credentials(reference.url), reference.ref, "<full commit>")
        )

    def _open_uncached(self, url: str) -> tuple[Tree, str]:
        reference = parse_reference(url)
        if reference is None or strip_credentials(url) in self._file_pins:
            return open_downloaded_file(url, self.download(url))
        parse_url(reference.url)  # Rejects `file://`.
        if is_commit_sha(reference.ref) and is_likely_repository(url):
            return open_git_directory(self.provider, reference, reference.ref.lower())
        key = canonicalize_url(reference.url), reference.ref
        pin = self._repository_pins.get(key) or self.resolve_unpinned_reference(url, reference)
        if pin.sha256:
            return open_downloaded_file(url, self._read_file(pin, url))
        self.used_pins[pin] = None
        self._repository_pins[key] = pin
        return open_git_directory(self.provider, reference, pin.commit)

    def _read_file(self, pin: Pin, url: str, chart_version: str = "") -> bytes:
        """Return the verified content of `pin`, fetched from `url`, which may add credentials to it."""
        self.used_pins[pin] = None
        for force_refetch in (False, True):
            path = self.provider.fetch_to_cache(Pin(url, chart_version, sha256=pin.sha256), force_refetch)
            with suppress(OSError), open(path, "rb") as file:
                content = file.read()
                if hashlib.sha256(content).hexdigest() == pin.sha256:
                    return content
        raise FetchError(f"cannot read {strip_credentials(pin.url)}: the cached copy is missing or corrupt")

    def _check_input_count(self) -> None:
        if len(self._trees) + len(self._downloads) >= MAX_REMOTE_INPUTS:
            raise BuildError(f"the build exceeds the limit of {MAX_REMOTE_INPUTS} remote inputs")


def _build_unpinned_error(url: str, suggested_pin: Pin) -> BuildError:
    fields = (f"{name}: {json.dumps(value)}" for name, value in suggested_pin._asdict().items() if value)
    hint = f"run `kustodian pin`, or add {{{', '.join(fields)}}} to spec.source.pins"
    return BuildError(f"{strip_credentials(url)} is not pinned: {hint}")
