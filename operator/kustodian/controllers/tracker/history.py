"""Answers questions about the commits of one repository, once for all builds that ask."""

from functools import partial

from kustodian.concurrency.shared_results import SharedResults
from kustodian.render.service.repository import RepositoryClient
from kustodian.source.git.changed_paths import PathSet
from kustodian.source.git.commit_graph import CommitGraph, list_first_parents

_RECENT_DEPTH = 200
_BURST_TTL_SECONDS = 30
_RECENT_TTL_SECONDS = 3600


class RepositoryHistory:
    """Compares commits, and fetches history only if the cached commits cannot answer."""

    def __init__(self, client: RepositoryClient) -> None:
        self._client = client
        self._changes: SharedResults[PathSet | None] = SharedResults(_BURST_TTL_SECONDS)
        self._parents: SharedResults[list[str]] = SharedResults(_BURST_TTL_SECONDS)
        self._recent_graphs: SharedResults[CommitGraph] = SharedResults(_RECENT_TTL_SECONDS)
        self._full_graphs: SharedResults[CommitGraph] = SharedResults(_BURST_TTL_SECONDS)

    async def may_change_paths(self, old_commit: str, new_commit: str, paths: PathSet) -> bool:
        """Return False if `paths` are certainly equal in `old_commit` and `new_commit`."""
        compute = partial(self._client.list_changed_paths, old_commit, new_commit)
        changes = await self._changes.get_or_compute((old_commit, new_commit), compute)
        return changes is None or changes.intersects(paths)

    async def is_ancestor(self, commit: str, head: str) -> bool:
        """Return whether `commit` is `head` or one of its ancestors."""
        if commit == head:
            return True
        if commit in await self._parents.get_or_compute(head, partial(self._client.list_parents, head)):
            return True
        graph = await self._get_recent_graph(head)
        if commit not in graph and len(graph) >= _RECENT_DEPTH:
            compute = partial(self._client.fetch_commit_graph, head, None)
            graph = await self._full_graphs.get_or_compute(head, compute)
        return commit in graph

    async def list_commits_after(self, base: str, head: str) -> list[str]:
        """Return the recent first-parent history of `head` that `base` lacks, newest first."""
        return list_first_parents(await self._get_recent_graph(head), head, base)

    def close(self) -> None:
        """Cancel the running fetches."""
        for results in (self._changes, self._parents, self._recent_graphs, self._full_graphs):
            results.close()

    async def _get_recent_graph(self, head: str) -> CommitGraph:
        compute = partial(self._client.fetch_commit_graph, head, _RECENT_DEPTH)
        return await self._recent_graphs.get_or_compute(head, compute)


class BranchMembership:
    """Remembers the last head that contained one pin, so that a fast-forward needs no history."""

    def __init__(self) -> None:
        self._pin = self._head = ""

    async def is_on_branch(self, pin: str, head: str, history: RepositoryHistory) -> bool:
        """Return whether `pin` is `head` or one of its ancestors in `history`."""
        is_fast_forward = pin == self._pin and await history.is_ancestor(self._head, head)
        if not is_fast_forward and not await history.is_ancestor(pin, head):
            return False
        self._pin, self._head = pin, head
        return True
