"""Reads the refs and the history of a repository with the credentials of one tenant."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kustodian.errors import KustodianError
from kustodian.render.error_redaction import redact_error
from kustodian.render.service.fetcher import Fetcher, Tenant
from kustodian.render.service.protocol import FetchRequest
from kustodian.source.fetch import FetchOperation
from kustodian.source.git.advertised_refs import AdvertisedRefs
from kustodian.source.git.changed_paths import PathSet, list_changed_paths
from kustodian.source.git.command import GitError
from kustodian.source.git.commit_graph import CommitGraph, read_commit_graph, read_parents
from kustodian.source.pin import Pin


class RepositoryClient:
    """Queries the repository at `url` as `tenant`. Errors are redacted."""

    def __init__(self, fetcher: Fetcher, tenant: Tenant, url: str) -> None:
        self._fetcher = fetcher
        self._tenant = tenant
        self._url = url

    async def list_refs(self, *, include_default_branch: bool) -> AdvertisedRefs:
        """Return the branches and tags, and the default branch if `include_default_branch`."""
        with self._redact_errors():
            return await self._fetcher.run_operation(
                self._tenant, self._url, lambda fetch: fetch.list_refs(include_head=include_default_branch)
            )

    async def list_changed_paths(self, old_commit: str, new_commit: str) -> PathSet | None:
        """Fetch `new_commit`, and compare it with `old_commit`. Return None if that is no longer cached."""
        return await self._read_commit(
            new_commit, lambda path: list_changed_paths(path, old_commit, new_commit)
        )

    async def list_parents(self, commit: str) -> list[str]:
        """Fetch `commit`, and return its parents, or an empty list if it is evicted in between."""
        return await self._read_commit(commit, lambda path: read_parents(path, commit)) or []

    async def fetch_commit_graph(self, head: str, depth: int | None) -> CommitGraph:
        """Return the ancestors of `head` up to `depth`, or all of them."""

        def fetch_graph(fetch: FetchOperation) -> CommitGraph:
            with fetch.fetch_history([head], depth) as git_dir:
                return read_commit_graph(git_dir, head)

        with self._redact_errors():
            return await self._fetcher.run_operation(self._tenant, self._url, fetch_graph)

    async def _read_commit[T](self, commit: str, read: Callable[[str], T]) -> T | None:
        with self._redact_errors():
            request = FetchRequest(Pin(self._url, commit=commit))
            git_dir, _ = await self._fetcher.fetch_to_cache(self._tenant, request)
        try:
            return await asyncio.to_thread(read, git_dir)
        except GitError:
            return None

    @contextmanager
    def _redact_errors(self) -> Iterator[None]:
        try:
            yield
        except KustodianError as error:
            raise redact_error(error, self._tenant.get_secret_values()) from None
