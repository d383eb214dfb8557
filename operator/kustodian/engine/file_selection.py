"""Selects the files of a directory by `spec.source.directory`, with the rules of Argo CD."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from kustodian.source.trees.tree import Tree


class FileSelection(NamedTuple):
    """Patterns for paths relative to the directory. `*` also matches `/`."""

    recurse: bool = False
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    def find_files(self, tree: Tree, root: str) -> list[str]:
        """Return the relative paths of the selected files under the directory `root` of `tree`."""
        visited = {root}

        def scan_directory(directory: str, prefix: str) -> Iterator[str]:
            for name in tree.list(directory):
                real_path, file_type = tree.resolve(f"{directory.rstrip('/')}/{name}")
                if file_type != "directory":
                    yield prefix + name
                elif self.recurse and real_path not in visited:
                    visited.add(real_path)
                    yield from scan_directory(real_path, f"{prefix}{name}/")

        return list(filter(self._is_selected, scan_directory(root, "")))

    def _is_selected(self, path: str) -> bool:
        is_included = not self.include or any(fnmatchcase(path, pattern) for pattern in self.include)
        return is_included and not any(fnmatchcase(path, pattern) for pattern in self.exclude)
