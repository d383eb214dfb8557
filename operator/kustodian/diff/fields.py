"""Compares two versions of an object field by field, for display.

Unlike the planner's comparison, this one also matches list items, so that a prepended container or variable
does not appear as a change to all the other items.
"""

import json
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any, NamedTuple

from kustodian.delivery.model.digest import encode_canonical_json
from kustodian.delivery.model.directives import OWNER_ANNOTATION
from kustodian.delivery.model.paths import ABSENT, remove_paths, strip_server_fields
from kustodian.manifest.values import JsonObject

_LIST_KEY_FIELDS = ("name", "mountPath", "containerPort", "port")
_UNQUOTED_KEY = re.compile(r"[\w-]+")
_IGNORED_PATHS = [
    ("apiVersion",),
    ("kind",),
    ("metadata", "name"),
    ("metadata", "namespace"),
    ("metadata", "annotations", OWNER_ANNOTATION),
    # This annotation contains a copy of the whole object, including a Secret's values.
    ("metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"),
]


class FieldChange(NamedTuple):
    """One changed field. The attribute names are keys of `kustodian diff -o json`."""

    path: str
    before: Any
    """ABSENT if the field is added."""
    after: Any
    """ABSENT if the field is removed."""


def find_changed_fields(before: JsonObject | None, after: JsonObject) -> list[FieldChange]:
    """Return the changes from `before` to `after`. If `before` is None, return each top-level field."""
    if before is None:
        return [FieldChange(key, ABSENT, value) for key, value in _select_compared_fields(after).items()]
    return list(compare_values(_select_compared_fields(before), _select_compared_fields(after)))


def compare_values(before: Any, after: Any, path: str = "") -> Iterator[FieldChange]:
    """Yield the changes from `before` to `after`, which are the values at `path`."""
    if isinstance(before, dict) or isinstance(after, dict):
        # An added or removed map is reported key by key, like a map that both sides have.
        old, new = {} if before is ABSENT else before, {} if after is ABSENT else after
        if (
            isinstance(old, dict)
            and isinstance(new, dict)
            and (old or new)
            and not _is_added_or_removed_item(path, before, after)
        ):
            for key in sorted(old.keys() | new.keys()):
                yield from compare_values(old.get(key, ABSENT), new.get(key, ABSENT), _append_key(path, key))
            return
    if isinstance(before, list) and isinstance(after, list):
        if encode_canonical_json(before) != encode_canonical_json(after):
            key = next(
                (
                    key
                    for key in _LIST_KEY_FIELDS
                    if _is_unique_key(key, before) and _is_unique_key(key, after)
                ),
                None,
            )
            yield from (
                _compare_by_key(before, after, path, key) if key else _compare_by_index(before, after, path)
            )
    elif before != after or isinstance(before, bool) != isinstance(after, bool):
        yield FieldChange(path, before, after)


def _select_compared_fields(document: JsonObject) -> JsonObject:
    """Return `document` without its identity, server-set fields and empty metadata."""
    compared: JsonObject = remove_paths(strip_server_fields(document), _IGNORED_PATHS)
    metadata = {key: value for key, value in compared.get("metadata", {}).items() if value}
    return {
        key: value for key, value in (compared | {"metadata": metadata or None}).items() if value is not None
    }


def _is_added_or_removed_item(path: str, before: Any, after: Any) -> bool:
    """Return whether `path` is a list item that only one side has. It is reported as one value."""
    return path.endswith("]") and not path.endswith('"]') and (before is ABSENT or after is ABSENT)


def _append_key(path: str, key: str) -> str:
    if not _UNQUOTED_KEY.fullmatch(key):
        return f"{path}[{quote_key(key)}]"
    return f"{path}.{key}" if path else key


def quote_key(key: str) -> str:
    """Return `key` as a JSON string, the form that it has in a field path."""
    return json.dumps(key, ensure_ascii=False)


def _is_unique_key(key: str, items: list[Any]) -> bool:
    """Return whether each of `items` has a distinct string or integer in the field `key`."""
    values = [item.get(key) if isinstance(item, dict) else None for item in items]
    return all(isinstance(value, str | int) for value in values) and len(set(values)) == len(values)


def _compare_by_key(before: list[Any], after: list[Any], path: str, key: str) -> Iterator[FieldChange]:
    old, new = ({item[key]: item for item in items} for items in (before, after))
    for key_value in new | old:
        yield from compare_values(
            old.get(key_value, ABSENT), new.get(key_value, ABSENT), f"{path}[{key}={key_value}]"
        )
    old_order, new_order = (
        [key_value for key_value in old if key_value in new],
        [key_value for key_value in new if key_value in old],
    )
    if old_order != new_order:
        yield FieldChange(f"{path} (order)", old_order, new_order)


def _compare_by_index(before: list[Any], after: list[Any], path: str) -> Iterator[FieldChange]:
    matcher = SequenceMatcher(
        None, list(map(encode_canonical_json, before)), list(map(encode_canonical_json, after))
    )
    for opcode, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if opcode != "equal":
            pairs = zip_longest(before[old_start:old_end], after[new_start:new_end], fillvalue=ABSENT)
            for offset, (old, new) in enumerate(pairs):
                yield from compare_values(
                    old, new, f"{path}[{(old_start if new is ABSENT else new_start) + offset}]"
                )
