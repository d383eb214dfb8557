"""Determines whether a commit can change a render, from the paths that the render read."""

import posixpath
from dataclasses import dataclass, field

from kustodian.source.git.command import run_git_in

_TREE_MODE = "040000"


@dataclass(frozen=True)
class PathSet:
    """Absolute paths in a commit that a render has read, or that differ between two commits."""

    entries: set[str] = field(default_factory=set)
    """The paths whose existence, type or content counts. The content of a directory does not."""
    listings: set[str] = field(default_factory=set)
    """The directories whose list of names counts."""

    def intersects(self, other: PathSet) -> bool:
        """Return whether `other` has an entry or a listing in common with this set."""
        return not (self.entries.isdisjoint(other.entries) and self.listings.isdisjoint(other.listings))


def list_changed_paths(git_dir: str, old_commit: str, new_commit: str) -> PathSet:
    """Return what differs between `old_commit` and `new_commit` in `git_dir`, or raise GitError."""
    trees = (f"{commit}^{{tree}}" for commit in (old_commit, new_commit))
    fields = run_git_in(
        git_dir, "diff-tree", "-r", "-t", "-z", "--no-renames", "--ignore-submodules=none", *trees
    ).split("\0")
    changes = PathSet()
    for header, name in zip(fields[:-1:2], fields[1::2], strict=True):
        old_mode, new_mode, _, _, status = header.removeprefix(":").split()
        if not old_mode == new_mode == _TREE_MODE:
            changes.entries.add(f"/{name}")
        if status != "M":
            changes.listings.add(posixpath.dirname(f"/{name}"))
    return changes
