"""Presents the local file system as a `Tree`, for `kustodian build DIRECTORY`."""

import os
import stat
from contextlib import AbstractContextManager, nullcontext

from kustodian.errors import BuildError
from kustodian.source.trees.content_checks import check_file_size, check_not_lfs_pointer
from kustodian.source.trees.tree import FileType


class DirectoryTree:
    """The local file system. It caches the real path of each directory, so use one instance per build."""

    identity = "file:"

    def __init__(self) -> None:
        self._real_directories = {"/": "/"}

    def resolve(self, path: str) -> tuple[str, FileType | None]:
        # Like kustomize, collapse `..` before following symlinks.
        path = os.path.abspath(path)
        try:
            real_path, mode = self._resolve_symlinks(path)
        except FileNotFoundError, NotADirectoryError, ValueError:
            return path, None
        except OSError as error:
            raise self._build_read_error(path, error) from None
        if stat.S_ISDIR(mode):
            self._real_directories[path] = real_path
            return real_path, "directory"
        if not stat.S_ISREG(mode):
            raise BuildError("this is neither a regular file nor a directory", file=self.describe(path))
        return real_path, "file"

    def read(self, path: str) -> bytes:
        try:
            with open(path, "rb", buffering=0) as file:
                check_file_size(os.fstat(file.fileno()).st_size, path)
                content = file.readall()
        except OSError as error:
            raise self._build_read_error(path, error) from None
        check_not_lfs_pointer(content, path)
        return content

    def list(self, path: str) -> list[str]:
        try:
            return sorted(os.listdir(path))
        except OSError as error:
            raise self._build_read_error(path, error) from None

    def get_fingerprint(self, path: str) -> str:
        try:
            file_stat = os.stat(path)
        except OSError as error:
            raise self._build_read_error(path, error) from None
        return f"{file_stat.st_dev}:{file_stat.st_ino}:{file_stat.st_size}:{file_stat.st_ctime_ns}"

    def describe(self, path: str) -> str:
        return min(path, os.path.relpath(path), key=len)

    def export_to_disk(self, path: str) -> AbstractContextManager[str]:
        return nullcontext(path)

    def _resolve_symlinks(self, path: str) -> tuple[str, int]:
        """Return the real path and the file mode of `path`."""
        if path in self._real_directories:
            return self._real_directories[path], stat.S_IFDIR
        parent, name = os.path.split(path)
        if parent not in self._real_directories:
            self._real_directories[parent] = os.path.realpath(parent)
        real_path = os.path.join(self._real_directories[parent], name)
        mode = os.lstat(real_path).st_mode
        if stat.S_ISLNK(mode):
            return os.path.realpath(real_path), os.stat(real_path).st_mode
        return real_path, mode

    def _build_read_error(self, path: str, error: OSError) -> BuildError:
        return BuildError(f"cannot be read: {error.strerror}", file=self.describe(path))
