"""Compares and filters API objects by field path."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

from kustodian.manifest.hashable import to_hashable
from kustodian.manifest.paths import lookup
from kustodian.manifest.values import JsonObject

FieldPath = tuple[str | int, ...]
ABSENT: Any = object()
"""The value of a field that does not exist, as distinct from one that is null."""

_SERVER_METADATA_FIELDS = ("creationTimestamp", "generation", "managedFields", "resourceVersion", "uid")


def has_path(node: Any, path: FieldPath) -> bool:
    """Return whether `node` has a value at `path`, even a null one."""
    return lookup(node, path, ABSENT) is not ABSENT


def get_map_list(parent: JsonObject, field: str) -> list[JsonObject]:
    """Return `parent[field]` if it is a list of maps, otherwise an empty list."""
    items = parent.get(field)
    return items if isinstance(items, list) and all(isinstance(item, dict) for item in items) else []


def remove_paths(node: Any, paths: Collection[FieldPath]) -> Any:
    """Return a copy of `node` without the values at `paths`. Unaffected subtrees are shared with `node`."""
    if not paths or not isinstance(node, dict | list):
        return node
    subpaths: dict[str | int, list[FieldPath]] = {}
    for path in paths:
        subpaths.setdefault(path[0], []).append(path[1:])
    children = node.items() if isinstance(node, dict) else enumerate(node)
    remaining = {
        key: remove_paths(child, subpaths.get(key, ()))
        for key, child in children
        if () not in subpaths.get(key, ())
    }
    return remaining if isinstance(node, dict) else list(remaining.values())


class PathSet:
    """Relates a path to all of `paths`, in a time that does not depend on their number."""

    def __init__(self, paths: Iterable[FieldPath]) -> None:
        self._paths = set(paths)
        self._prefixes = {path[:end] for path in self._paths for end in range(len(path) + 1)}

    def has_descendant(self, path: FieldPath) -> bool:
        """Return whether the set has `path` or a path below it."""
        return path in self._prefixes

    def has_ancestor(self, path: FieldPath) -> bool:
        """Return whether the set has `path` or a prefix of it."""
        return any(path[:end] in self._paths for end in range(len(path) + 1))

    def overlaps(self, path: FieldPath) -> bool:
        """Return whether the set has `path`, a prefix of it or a path below it."""
        return self.has_descendant(path) or self.has_ancestor(path)


def parse_json_pointer(pointer: str, node: Any) -> FieldPath:
    """Convert `pointer` to a path. `node` determines whether a numeric segment is an index or a key."""
    path: FieldPath = ()
    for token in pointer.split("/")[1:]:
        key = token.replace("~1", "/").replace("~0", "~")
        path += (int(key) if key.isdecimal() and isinstance(lookup(node, path), list) else key,)
    return path


def strip_server_fields(document: JsonObject) -> JsonObject:
    """Return `document` without its status and the metadata that the API server maintains."""
    paths = [("status",), *(("metadata", name) for name in _SERVER_METADATA_FIELDS)]
    stripped: JsonObject = remove_paths(document, paths)
    return stripped


def find_changed_paths(before: Any, after: Any, path: FieldPath = ()) -> Iterator[FieldPath]:
    """Yield the deepest paths at which `before` and `after` differ, each prefixed with `path`.

    A list item that is added or removed counts as one path.
    """
    if before == after:
        return
    if all(side is ABSENT or isinstance(side, dict) for side in (before, after)) and (
        keys := [key for side in (before, after) if side is not ABSENT for key in side]
    ):
        for key in dict.fromkeys(keys):
            yield from find_changed_paths(
                lookup(before, (key,), ABSENT), lookup(after, (key,), ABSENT), (*path, key)
            )
    elif isinstance(before, list) and isinstance(after, list):
        if len(before) == len(after):
            for index, pair in enumerate(zip(before, after, strict=True)):
                yield from find_changed_paths(*pair, (*path, index))
        else:
            longer, shorter = (before, after) if len(before) > len(after) else (after, before)
            shared_keys = set(map(to_hashable, shorter))
            extra_paths = [
                (*path, index) for index, item in enumerate(longer) if to_hashable(item) not in shared_keys
            ]
            yield from extra_paths or [path]
    else:
        yield path


def get_node_ports(service: JsonObject) -> dict[FieldPath, object]:
    """Return the node ports that `service` specifies, by path."""
    ports = lookup(service, ("spec", "ports"))
    port_count = len(ports) if isinstance(ports, list) else 0
    paths: list[FieldPath] = [("spec", "ports", index, "nodePort") for index in range(port_count)]
    paths.append(("spec", "healthCheckNodePort"))
    return {path: lookup(service, path) for path in paths if has_path(service, path)}
