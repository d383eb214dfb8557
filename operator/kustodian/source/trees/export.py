"""Copies part of a tree to a temporary directory, for a subprocess such as helm."""

import os
import posixpath
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from kustodian.errors import BuildError, FetchError
from kustodian.source.trees.content_checks import build_dangling_link_error
from kustodian.source.trees.tree import Tree

MAX_EXPORT_FILES = 50_000
MAX_EXPORT_BYTES = 256 << 20


@contextmanager
def export_tree(tree: Tree, path: str, is_executable: Callable[[str], bool]) -> Iterator[str]:
    """Yield a temporary copy of `path` in `tree`. Symlinks become copies, so none points outside it."""
    with ExitStack() as stack:
        try:
            directory = stack.enter_context(tempfile.TemporaryDirectory(prefix="kustodian-"))
            target = f"{directory}/{posixpath.basename(path) or 'root'}"
            _copy_files(tree, path, target, is_executable)
        except OSError as error:
            message = f"cannot write {tree.describe(path)} to a temporary directory: {error.strerror}"
            raise FetchError(message) from None
        yield target


def _copy_files(tree: Tree, root: str, root_target: str, is_executable: Callable[[str], bool]) -> None:
    file_count = total_bytes = 0
    pending: list[tuple[str, str, tuple[str, ...]]] = [(root, root_target, ())]
    while pending:
        path, target, ancestors = pending.pop()
        real_path, file_type = tree.resolve(path)
        if file_type == "directory":
            if real_path in ancestors:
                raise BuildError("a symlink points to its own ancestor directory", file=tree.describe(path))
            os.mkdir(target)
            names = tree.list(real_path)
            file_count += len(names)
            ancestors = (*ancestors, real_path)
            pending += [(posixpath.join(real_path, name), f"{target}/{name}", ancestors) for name in names]
        elif file_type == "file":
            mode = 0o700 if is_executable(real_path) else 0o600
            with open(os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
                total_bytes += file.write(tree.read(real_path))
        else:
            raise build_dangling_link_error(tree.describe(path))
        if file_count > MAX_EXPORT_FILES or total_bytes > MAX_EXPORT_BYTES:
            limit = f"{MAX_EXPORT_FILES} files or {MAX_EXPORT_BYTES >> 20} MiB"
            raise BuildError(f"the directory is larger than the limit of {limit}", file=tree.describe(root))
