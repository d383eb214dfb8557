"""Parses and builds `managedFields`, the API server's record of which field manager owns which field.

The FieldsV1 format is a tree whose keys are `f:name` for a field, `k:{…}` for the list item with those merge
keys, `v:…` for a value in a set, and `.` for the node itself. This module represents a field as the tuple of
keys from the root, so that callers can use `set` operations.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import orjson

from kustodian.manifest.hashable import to_hashable
from kustodian.manifest.paths import lookup
from kustodian.manifest.values import JsonObject

ManagedFieldPath = tuple[str, ...]


def parse_fields_v1(entry: JsonObject) -> set[ManagedFieldPath]:
    """Return the fields that the `managedFields` item `entry` owns."""
    return set(_walk_tree(entry.get("fieldsV1") or {}, ()))


def has_multiple_list_items(tree: JsonObject) -> bool:
    """Return whether the FieldsV1 `tree` has two items of one list. It does not record their order."""
    return sum(key.startswith(("k:", "v:")) for key in tree) > 1 or any(
        has_multiple_list_items(subtree) for subtree in tree.values() if subtree
    )


def build_fields_v1(fields: Iterable[ManagedFieldPath]) -> JsonObject:
    """Return the FieldsV1 tree that contains exactly `fields`."""
    tree: JsonObject = {}
    field_set = set(fields)
    for field in sorted(field_set):
        node = tree
        for depth, key in enumerate(field):
            if field[:depth] in field_set:
                node["."] = {}
            node = node.setdefault(key, {})
    return tree


def include_ancestors(fields: Iterable[ManagedFieldPath]) -> set[ManagedFieldPath]:
    """Return `fields` together with all of their ancestors."""
    return {field[:end] for field in fields for end in range(1, len(field) + 1)}


class FieldResolver:
    """Finds fields in `document`, which must not change meanwhile. It indexes each list on first use."""

    def __init__(self, document: Any) -> None:
        self._document = document
        self._indexes: dict[tuple[int, tuple[str, ...] | None], _ListIndex] = {}

    def resolve_path(self, field: ManagedFieldPath) -> tuple[str | int, ...] | None:
        """Return the map keys and list indexes that lead to `field`, or None if it is absent."""
        node = self._document
        path: tuple[str | int, ...] = ()
        for key in field:
            segment = self._resolve_key(key, node)
            if segment is None:
                return None
            node = node[segment]
            path += (segment,)
        return path

    def get_value(self, field: ManagedFieldPath) -> Any:
        """Return the value of `field`, or None if it is absent."""
        return lookup(self._document, path) if (path := self.resolve_path(field)) else None

    def _resolve_key(self, key: str, node: Any) -> str | int | None:
        """Return the map key or list index that the FieldsV1 `key` selects in `node`, or None."""
        key_type, _, operand = key.partition(":")
        if key_type == "f":
            return operand if isinstance(node, dict) and operand in node else None
        if key_type not in ("k", "v") or not isinstance(node, list):
            return None
        expected = orjson.loads(operand)
        merge_keys = tuple(expected) if key_type == "k" else None
        if (id(node), merge_keys) not in self._indexes:
            self._indexes[id(node), merge_keys] = _ListIndex(node, merge_keys)
        return self._indexes[id(node), merge_keys].find_item(expected)


class _ListIndex:
    """Indexes `items` by their `merge_keys`, or by their whole value if that is None.

    An omitted key has its default value. Only the default of a port's protocol is known here, so any other
    omitted key matches every value. Items are therefore grouped by the keys that they have.
    """

    def __init__(self, items: list[Any], merge_keys: tuple[str, ...] | None) -> None:
        self._groups: dict[tuple[str, ...] | None, dict[Hashable, int]] = defaultdict(dict)
        for index, item in enumerate(items):
            if merge_keys is None:
                self._groups[None].setdefault(to_hashable(item), index)
            elif isinstance(item, dict) and not item.keys().isdisjoint(merge_keys):
                values = {"protocol": "TCP"} | item
                names = tuple(name for name in merge_keys if name in values)
                self._groups[names].setdefault(_select_values(values, names), index)

    def find_item(self, expected: Any) -> int | None:
        """Return the index of the first item that matches the merge keys or the value `expected`."""
        matches = (group.get(_select_values(expected, names)) for names, group in self._groups.items())
        return min((index for index in matches if index is not None), default=None)


def _select_values(item: Any, names: tuple[str, ...] | None) -> Hashable:
    return to_hashable(item if names is None else [item[name] for name in names])


def merge_applied_values(live: Any, applied: Any, tree: JsonObject | None) -> Any:
    """Merge `applied` into `live` as server-side apply would, except that no field is removed.

    The FieldsV1 `tree` determines which maps and lists are merged and which are replaced.
    """
    if isinstance(live, dict) and isinstance(applied, dict) and tree != {}:
        subtrees = tree or {}
        return live | {
            key: merge_applied_values(live.get(key), value, subtrees.get(f"f:{key}"))
            for key, value in applied.items()
        }
    if isinstance(live, list) and isinstance(applied, list) and tree:
        merged, unmatched_items = list(applied), dict(enumerate(live))
        live_fields, applied_fields = FieldResolver(live), FieldResolver(applied)
        for key, subtree in tree.items():
            match live_fields.resolve_path((key,)), applied_fields.resolve_path((key,)):
                case (int(live_index),), (int(applied_index),):
                    live_item = unmatched_items.pop(live_index, None)
                    merged[applied_index] = merge_applied_values(live_item, applied[applied_index], subtree)
        merged_keys = set(map(to_hashable, merged))
        return merged + [item for item in unmatched_items.values() if to_hashable(item) not in merged_keys]
    return applied


def _walk_tree(tree: JsonObject, prefix: ManagedFieldPath) -> Iterator[ManagedFieldPath]:
    for key, subtree in tree.items():
        if key == ".":
            yield prefix
        elif subtree:
            yield from _walk_tree(subtree, (*prefix, key))
        else:
            yield (*prefix, key)
