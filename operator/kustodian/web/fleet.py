"""The state that all pages share: the builds of every context, and the results that come from git."""

from collections.abc import Iterator, Sequence

from kustodian.diff.report import DiffReport
from kustodian.render.local import RenderOptions
from kustodian.source.remotes.history import CommitInfo
from kustodian.web.background import BackgroundCache
from kustodian.web.build_entry import BuildEntry
from kustodian.web.changes import ChangeNotifier
from kustodian.web.cluster_cache import ClusterCache


class Fleet:
    """A cache for each of `contexts` in `kubeconfig`, restricted to `namespace` unless it is empty.

    Diffs are rendered with `render_options`.
    """

    def __init__(
        self, contexts: Sequence[str], kubeconfig: str | None, namespace: str, render_options: RenderOptions
    ) -> None:
        self.render_options = render_options
        self.notifier = ChangeNotifier()
        self.clusters = {name: ClusterCache(name, kubeconfig, namespace, self.notifier) for name in contexts}
        self.commits = BackgroundCache[CommitInfo](self.notifier, max_size=10_000, max_threads=3)
        self.diffs = BackgroundCache[DiffReport](self.notifier, max_size=16, max_threads=1)

    def iterate_entries(self) -> Iterator[BuildEntry]:
        """Yield the builds of all contexts."""
        for cluster in self.clusters.values():
            yield from cluster.entries.values()
