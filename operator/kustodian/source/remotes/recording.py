"""Pins each remote input at first use, for `kustodian pin` and for branch tracking."""

import hashlib
from collections.abc import Sequence

from kustodian.source.pin import ContentProvider, FloatingProvider, Pin
from kustodian.source.reference import GitReference, strip_credentials
from kustodian.source.remotes.chart_versions import read_chart_version, select_version_in_range
from kustodian.source.remotes.floating import FloatingResolver
from kustodian.source.remotes.pinned import PinnedResolver


class PinRecorder(PinnedResolver):
    """Pins each input that `pins` do not cover to the content that `provider` fetches for it now.

    Pinned content is read through `pinned_provider`, by default `provider`.
    """

    def __init__(
        self, provider: FloatingProvider, pins: Sequence[Pin], pinned_provider: ContentProvider | None = None
    ) -> None:
        self._floating = FloatingResolver(provider)
        super().__init__(pinned_provider or provider, pins)

    def resolve_unpinned_file(self, url: str) -> Pin:
        return Pin(strip_credentials(url), sha256=hashlib.sha256(self._floating.download(url)).hexdigest())

    def resolve_unpinned_chart(self, url: str, version: str) -> Pin:
        archive = self._floating.provider.download(url, version)
        # A range would select another archive once a newer version is published.
        version = select_version_in_range(version, [read_chart_version(archive)]) or version
        return Pin(strip_credentials(url), version, sha256=hashlib.sha256(archive).hexdigest())

    def resolve_unpinned_reference(self, url: str, reference: GitReference) -> Pin:
        tree, path = self._floating.open(url)
        if tree.resolve(path)[1] == "file":
            return self.resolve_unpinned_file(url)
        commit = self._floating.resolved_commits[reference.url, reference.ref]
        return Pin(strip_credentials(reference.url), reference.ref, commit)
