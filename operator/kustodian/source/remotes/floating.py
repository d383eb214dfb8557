"""Resolves the remote inputs of `kustodian build DIRECTORY`, which follows branches as kustomize does.

Most builds have no remote input, so the modules that fetch are imported on first use.
"""

from functools import cached_property, partial
from typing import TYPE_CHECKING

from kustodian.errors import BuildError, FetchError
from kustodian.source.reference import (
    GitReference,
    is_http_url,
    is_likely_repository,
    parse_reference,
    strip_credentials,
)

if TYPE_CHECKING:
    from kustodian.source.pin import ContentProvider, FloatingProvider
    from kustodian.source.trees.tree import Tree


class FloatingResolver:
    """A `RemoteResolver` without pins. It fetches each ref and file once, so use one instance per build."""

    def __init__(self, provider: FloatingProvider | None = None) -> None:
        self._provider = provider
        self.resolved_commits: dict[tuple[str, str], str] = {}
        """The commit SHA of each repository URL and ref that was opened."""
        self._downloads: dict[str, bytes] = {}
        self._trees: dict[str, tuple[Tree, str]] = {}

    @cached_property
    def provider(self) -> FloatingProvider:
        from kustodian.source.remotes.local_provider import LocalContentProvider

        return self._provider or LocalContentProvider()

    def open(self, url: str) -> tuple[Tree, str]:
        if url not in self._trees:
            self._trees[url] = self._open_uncached(url)
        return self._trees[url]

    def download(self, url: str) -> bytes:
        if url not in self._downloads:
            self._downloads[url] = self.provider.download(url)
        return self._downloads[url]

    def download_chart(self, repository: str, name: str, version: str) -> bytes:
        return self.provider.download(f"{repository.rstrip('/')}/{name}", version)

    def _open_uncached(self, url: str) -> tuple[Tree, str]:
        reference = parse_reference(url)
        if reference is None:
            return open_downloaded_file(url, self.download(url))
        if not is_http_url(url):
            return self._open_repository(reference)
        # An http URL can be either. kustomize always tries the file first; this tries the more likely one.
        openers = [partial(self._open_manifest_file, url), partial(self._open_repository, reference)]
        open_preferred, open_fallback = openers[::-1] if is_likely_repository(url) else openers
        try:
            return open_preferred()
        except FetchError as preferred_error:
            try:
                return open_fallback()
            except FetchError as fallback_error:
                raise FetchError(f"{preferred_error}\n  and {fallback_error}") from None

    def _open_repository(self, reference: GitReference) -> tuple[Tree, str]:
        key = reference.url, reference.ref
        if key not in self.resolved_commits:
            self.resolved_commits[key] = self.provider.fetch_ref(*key, reference.timeout)
        return open_git_directory(self.provider, reference, self.resolved_commits[key])

    def _open_manifest_file(self, url: str) -> tuple[Tree, str]:
        content = self.download(url)
        if content.lstrip().startswith(b"<") and not content.lstrip().startswith(b"<<"):
            raise FetchError(f"{strip_credentials(url)} is a web page, not YAML")
        return open_downloaded_file(url, content)


def open_git_directory(provider: ContentProvider, reference: GitReference, commit: str) -> tuple[Tree, str]:
    """Return the tree of `commit`, and the resolved path of the directory that `reference` names in it."""
    from kustodian.source.git.commit_tree import CommitTree

    display_url = strip_credentials(reference.url)
    tree = CommitTree(
        provider, reference.url, commit, display_prefix=f"{display_url}//", submodules=reference.submodules
    )
    path, file_type = tree.resolve(f"/{reference.path}")
    if file_type is None:
        raise BuildError(f'{display_url} has no directory "{reference.path}" at {reference.ref or commit}')
    if file_type == "file":
        raise BuildError("a git URL must refer to a directory, but this is a file", file=tree.describe(path))
    return tree, path


def open_downloaded_file(url: str, content: bytes) -> tuple[Tree, str]:
    """Return a tree with the `content` of `url` as its only file, and the path of that file."""
    from kustodian.source.trees.single_file import FILE_PATH, SingleFileTree

    return SingleFileTree(url, content), FILE_PATH
