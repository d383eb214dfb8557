"""Reads the git objects of one cached commit, and refetches it if they are evicted or corrupt."""

from collections.abc import Callable

from kustodian.errors import FetchError
from kustodian.source.git.object_reader import (
    CorruptObjectError,
    GitObjectReader,
    TreeEntries,
    get_object_reader,
)
from kustodian.source.pin import ContentProvider, Pin
from kustodian.source.reference import strip_credentials


class CommitObjects:
    """The objects of `commit` from `url`. For a submodule, `mount_path` is its path in the outermost tree."""

    def __init__(self, provider: ContentProvider, url: str, commit: str, mount_path: str = "/") -> None:
        self.url = url
        self.mount_path = mount_path
        self._provider = provider
        self._pin = Pin(url, commit=commit)
        self._directory = provider.fetch_to_cache(self._pin)
        get_object_reader(self._directory).close_if_replaced()
        self.root_oid = self.read_object(commit, commit)[len("tree ") :][: len(commit)].decode()

    def read_object(self, oid: str, display_path: str) -> bytes:
        """Return the content of the object `oid`. Errors name `display_path`."""
        return self._read_with_refetch(GitObjectReader.read_object, oid, display_path)

    def read_tree(self, oid: str, display_path: str) -> TreeEntries:
        """Return the entries of the tree `oid`. Errors name `display_path`."""
        return self._read_with_refetch(GitObjectReader.read_tree, oid, display_path)

    def _read_with_refetch[T](
        self, read: Callable[[GitObjectReader, str, str], T], oid: str, display_path: str
    ) -> T:
        # The first retry is not forced: after an eviction, other readers may be using the recreated entry.
        force_refetch_by_retry = [False, True]
        while True:
            try:
                return read(get_object_reader(self._directory), oid, display_path)
            except CorruptObjectError:
                if not force_refetch_by_retry:
                    url = strip_credentials(self.url)
                    raise FetchError(f"cannot read {url}: object {oid} is missing or corrupt") from None
            self._provider.fetch_to_cache(self._pin, force_refetch_by_retry.pop(0))
