"""Presents a cached commit as a `Tree`. Files are read from git objects, without a checkout."""

import posixpath
import stat
from contextlib import AbstractContextManager
from typing import NamedTuple

from kustodian.errors import BuildError
from kustodian.source.git.changed_paths import PathSet
from kustodian.source.git.commit_objects import CommitObjects
from kustodian.source.git.object_reader import TreeEntries
from kustodian.source.pin import ContentProvider
from kustodian.source.reference import strip_credentials
from kustodian.source.trees.content_checks import check_not_lfs_pointer
from kustodian.source.trees.tree import FileType

_SUBMODULE_MODE = 0o160000
_MAX_SYMLINKS = 40
_MAX_DIRECTORY_DEPTH = 256


class _Node(NamedTuple):
    mode: int
    oid: str
    objects: CommitObjects


class CommitTree:
    """The files of `commit` from `url`. Messages show `display_prefix` before each path.

    A submodule is fetched when a path first enters it, or appears empty if `submodules` is false.
    """

    def __init__(
        self,
        provider: ContentProvider,
        url: str,
        commit: str,
        *,
        display_prefix: str = "",
        submodules: bool = True,
    ) -> None:
        self.identity = f"git:{strip_credentials(url)}"
        self.read_paths = PathSet()
        """Each path that was looked up, also if it does not exist, and each directory that was listed."""
        self._provider = provider
        self._display_prefix = display_prefix
        self._includes_submodules = submodules
        objects = CommitObjects(provider, url, commit)
        self._nodes = {"/": _Node(stat.S_IFDIR, objects.root_oid, objects)}

    def resolve(self, path: str) -> tuple[str, FileType | None]:
        if path not in self._nodes:
            path = self._resolve_symlinks(path)
        node = self._nodes.get(path)
        if node is None:
            return path, None
        return path, "file" if stat.S_ISREG(node.mode) else "directory"

    def read(self, path: str) -> bytes:
        node = self._get_node(path)
        content = node.objects.read_object(node.oid, self.describe(path))
        check_not_lfs_pointer(content, self.describe(path))
        return content

    def list(self, path: str) -> list[str]:
        self.read_paths.listings.add(path)
        return sorted(self._read_directory(path))

    def is_submodule(self, path: str) -> bool:
        """Return whether the resolved `path` is the root of a submodule, without fetching it."""
        node, parent = self._get_node(path), self._get_node(posixpath.dirname(path))
        return node.mode == _SUBMODULE_MODE or node.objects is not parent.objects

    def get_fingerprint(self, path: str) -> str:
        return self._get_node(path).oid

    def describe(self, path: str) -> str:
        return self._display_prefix + (path.lstrip("/") or ".")

    def export_to_disk(self, path: str) -> AbstractContextManager[str]:
        from kustodian.source.trees.export import export_tree

        return export_tree(self, path, self._is_executable)

    def _is_executable(self, path: str) -> bool:
        return bool(self._get_node(path).mode & stat.S_IXUSR)

    def _get_node(self, path: str) -> _Node:
        node = self._nodes.get(path) or self._nodes.get(self._resolve_symlinks(path))
        if node is None:
            raise BuildError("the file does not exist in the commit", file=self.describe(path))
        return node

    def _resolve_symlinks(self, path: str) -> str:
        """Return `path` without `..` and symlinks, and cache the node of each segment that exists."""
        # Like kustomize, collapse the `..` segments of `path` before following symlinks.
        segment_stack = posixpath.normpath(path.lstrip("/")).split("/")[::-1]
        current_path, symlink_count = "/", 0
        while segment_stack:
            name = segment_stack.pop()
            if name in ("", "."):
                continue
            if name == "..":
                if current_path == "/":
                    raise self._build_traversal_error(path, symlink_count)
                current_path = posixpath.dirname(current_path)
                continue
            child_path = f"{current_path.rstrip('/')}/{name}"
            node = self._nodes.get(child_path) or self._find_child(current_path, name, child_path)
            if node is None:
                return "/".join([child_path, *segment_stack[::-1]])
            if not stat.S_ISLNK(node.mode):
                self._nodes[current_path := child_path] = node
                continue
            symlink_count += 1
            if symlink_count > _MAX_SYMLINKS:
                raise BuildError("too many levels of symbolic links", file=self.describe(path))
            raw_target = node.objects.read_object(node.oid, self.describe(child_path))
            target = raw_target.decode(errors="surrogateescape")
            if target.startswith("/"):
                raise self._build_traversal_error(path, symlink_count)
            segment_stack += target.split("/")[::-1]
        return current_path

    def _find_child(self, parent_path: str, name: str, child_path: str) -> _Node | None:
        self.read_paths.entries.add(child_path)
        if stat.S_ISREG(self._nodes[parent_path].mode):
            return None
        if child_path.count("/") > _MAX_DIRECTORY_DEPTH:
            raise BuildError(
                f"directories are nested deeper than {_MAX_DIRECTORY_DEPTH}", file=self.describe(child_path)
            )
        entry = self._read_directory(parent_path).get(name)
        return None if entry is None else _Node(*entry, self._nodes[parent_path].objects)

    def _read_directory(self, path: str) -> TreeEntries:
        node = self._get_node(path)
        if node.mode == _SUBMODULE_MODE:
            if not self._includes_submodules:
                return {}
            node = self._nodes[path] = self._fetch_submodule(path, node)
        return node.objects.read_tree(node.oid, self.describe(path))

    def _fetch_submodule(self, path: str, node: _Node) -> _Node:
        from kustodian.source.git.submodules import resolve_submodule_url

        self.read_paths.entries.add("/.gitmodules")
        url = resolve_submodule_url(node.objects, path, self.describe(path))
        objects = CommitObjects(self._provider, url, node.oid, path)
        return _Node(stat.S_IFDIR, objects.root_oid, objects)

    def _build_traversal_error(self, path: str, symlink_count: int) -> BuildError:
        subject = "a symlink" if symlink_count else "the path"
        return BuildError(f"{subject} resolves outside the repository", file=self.describe(path))
