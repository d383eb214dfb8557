"""Presents a downloaded file as a `Tree`, so that the engine reads it like any other input."""

import hashlib
from contextlib import AbstractContextManager

from kustodian.source.reference import strip_credentials
from kustodian.source.trees.content_checks import check_not_lfs_pointer
from kustodian.source.trees.tree import FileType

FILE_PATH = "/download"


class SingleFileTree:
    """A tree whose only file, at `FILE_PATH`, has the `content` downloaded from `url`."""

    def __init__(self, url: str, content: bytes) -> None:
        self.identity = strip_credentials(url)
        self._content = content

    def resolve(self, path: str) -> tuple[str, FileType | None]:
        file_types: dict[str, FileType] = {"/": "directory", FILE_PATH: "file"}
        return path, file_types.get(path)

    def read(self, path: str) -> bytes:
        check_not_lfs_pointer(self._content, self.identity)
        return self._content

    def list(self, path: str) -> list[str]:
        return [FILE_PATH[1:]]

    def get_fingerprint(self, path: str) -> str:
        return hashlib.sha256(self._content).hexdigest()

    def describe(self, path: str) -> str:
        return self.identity

    def export_to_disk(self, path: str) -> AbstractContextManager[str]:
        from kustodian.source.trees.export import export_tree

        return export_tree(self, path, lambda _: False)
