"""The interfaces through which the engine reads local and remote input."""

from contextlib import AbstractContextManager
from typing import Literal, Protocol

FileType = Literal["file", "directory"]


class Tree(Protocol):
    """A read-only file tree with absolute POSIX paths. In a commit, `/` is the root of the repository.

    Every method except `resolve` and `describe` takes a path that `resolve` returned. Methods raise
    `BuildError`, or `FetchError` if a submodule cannot be fetched.
    """

    @property
    def identity(self) -> str:
        """A cache key that is equal for all commits of one repository, and differs for any other tree."""

    def resolve(self, path: str) -> tuple[str, FileType | None]:
        """Resolve `..` and symlinks in `path`, within the tree. The type is None if it does not exist.

        Do not normalize `path` first: normalizing `/a/../../b` would hide that it leaves the tree.
        """

    def read(self, path: str) -> bytes:
        """Return the content of the file at `path`."""

    def list(self, path: str) -> list[str]:
        """Return the sorted names in the directory at `path`."""

    def get_fingerprint(self, path: str) -> str:
        """Return a string that changes whenever the content of the file at `path` changes."""

    def describe(self, path: str) -> str:
        """Format `path` for a message."""

    def export_to_disk(self, path: str) -> AbstractContextManager[str]:
        """Provide the file or directory at `path` on the real file system, for a subprocess to read."""


class RemoteResolver(Protocol):
    """Opens the inputs of a kustomization that are outside its own tree.

    Methods raise `FetchError` if an input is unavailable, and `BuildError` if it is malformed or not pinned.
    They also check authorization, so a cache must repeat the call before it reuses a result.
    """

    def open(self, url: str) -> tuple[Tree, str]:
        """Return the tree and path of the git directory or file at `url`, for which `is_remote` is true."""

    def download(self, url: str) -> bytes:
        """Return the content at the http or https `url`."""

    def download_chart(self, repository: str, name: str, version: str) -> bytes:
        """Return the archive of the chart `name` at `version` from an http, https or oci `repository`."""
