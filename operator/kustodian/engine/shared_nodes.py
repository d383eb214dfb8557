"""Emulates kustomize's shared YAML nodes, a quirk that is kept because it affects immutable selectors.

When one step adds a label or an annotation to several fields of an object, kustomize inserts the same
node in each. A later step that overwrites one of them therefore overwrites all.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

from kustodian.manifest.paths import PathSegments, lookup, set_value
from kustodian.manifest.values import JsonObject, is_null


class SharedNodeGroups(NamedTuple):
    """The groups of field paths that share a node after one step."""

    get_groups: Callable[[], Iterable[list[PathSegments]]]
    """Evaluated lazily, since few shared nodes are ever overwritten."""

    @classmethod
    def from_added_keys(cls, before: JsonObject, after: JsonObject) -> SharedNodeGroups:
        """Group by key the fields that are in `after` and not in `before`."""
        return cls(partial(_group_added_paths, before, after))

    def exclude_prefix(self, *prefix: str) -> SharedNodeGroups:
        """Return the groups without the paths that begin with `prefix`."""
        groups = [[path for path in group if path[: len(prefix)] != prefix] for group in self.get_groups()]
        return SharedNodeGroups(groups.copy)

    def propagate_writes(
        self, before: JsonObject, after: JsonObject, patch: JsonObject | None
    ) -> tuple[JsonObject, SharedNodeGroups]:
        """Copy each value of `after` that differs from `before` to the other paths of its group.

        Return the new content and the groups that remain. A path leaves its group if it no longer holds a
        scalar, or if `patch` replaces one of its ancestors.
        """
        groups = []
        for group in self.get_groups():
            values = {path: lookup(after, path) for path in group}
            writes = {path: value for path, value in values.items() if value is not lookup(before, path)}
            unlinked = {
                path for path, value in values.items() if is_null(value) or isinstance(value, dict | list)
            }
            unlinked.update(path for path in writes if patch and _is_ancestor_replaced(path, patch))
            groups.append([path for path in values if path not in unlinked])
            if new_values := [value for path, value in writes.items() if path not in unlinked]:
                for path in groups[-1]:
                    after = set_value(after, path, new_values[-1])
        return after, SharedNodeGroups(groups.copy)


def _is_ancestor_replaced(path: PathSegments, patch: JsonObject) -> bool:
    """Return whether the merge `patch` replaces a map or list above `path`, rather than the value itself."""
    ancestors = (lookup(patch, path[:length]) for length in range(len(path)))
    return any(not isinstance(node, dict) or node.get("$patch") == "replace" for node in ancestors)


def _group_added_paths(before: JsonObject, after: JsonObject) -> Iterator[list[PathSegments]]:
    paths_by_key: dict[str | int, list[PathSegments]] = {}
    for path in sorted(_find_added_paths(before, after, ())):
        paths_by_key.setdefault(path[-1], []).append(path)
    return (paths for paths in paths_by_key.values() if len(paths) > 1)


def _find_added_paths(old: Any, new: Any, path: tuple[str | int, ...]) -> Iterator[tuple[str | int, ...]]:
    if isinstance(new, dict | list):
        for key, child in new.items() if isinstance(new, dict) else enumerate(new):
            if child is not (old_child := lookup(old, [key])):
                yield from _find_added_paths(old_child, child, (*path, key))
    elif old is None:
        yield path
