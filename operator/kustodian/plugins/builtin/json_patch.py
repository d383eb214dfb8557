"""JSON patches (RFC 6902), with kustomize's deviations from the standard. Inputs are never mutated."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

from kustodian.plugins.builtin.copy_limit import count_copied_values
from kustodian.sdk import BuildError, plain, suggest_close_match

_OPERATIONS = ("add", "remove", "replace", "move", "copy", "test")


def apply_json_patch(document: Any, operations: Sequence[Any]) -> Any:
    """Return `document` with `operations` applied in order."""
    copied_count = 0
    for operation in operations:
        if not isinstance(operation, dict):
            raise BuildError("each operation of a JSON patch must be a map")
        operation_name, path = operation.get("op"), operation.get("path")
        if operation_name not in _OPERATIONS:
            hint = suggest_close_match(str(operation_name), _OPERATIONS)
            raise BuildError(f'"{operation_name}" is not a JSON patch operation{hint}')
        try:
            value = operation.get("value")
            if operation_name in ("move", "copy"):
                value = _get_value(document, _parse_pointer(operation.get("from"), "from"))
            if operation_name == "copy":
                copied_count = count_copied_values(value, copied_count)
            if operation_name == "move":
                document = _edit_parent(document, _parse_pointer(operation["from"]), _remove_child)
            document = _apply_operation(document, operation_name, _parse_pointer(path), value)
        except BuildError as error:
            raise BuildError(f"cannot {operation_name} {path}: {error.message}") from None
    return document


def _apply_operation(document: Any, operation_name: str, segments: list[str], value: Any) -> Any:
    if operation_name == "test":
        if not _is_json_equal(plain(_get_value(document, segments)), value):
            raise BuildError("the actual value differs from the expected value")
        return document
    if not segments:
        if operation_name != "replace" or not isinstance(value, dict):
            raise BuildError("the whole object can only be replaced, by a map")
        return value
    if operation_name == "remove":
        return _edit_parent(document, segments, _remove_child)
    should_insert = operation_name != "replace"
    return _edit_parent(document, segments, lambda parent, key: _set_child(parent, key, value, should_insert))


def _parse_pointer(pointer: Any, field: str = "path") -> list[str]:
    if not isinstance(pointer, str) or (pointer and "/" not in pointer):
        raise BuildError(f"{field} must be a string that begins with /")
    # Kustomize ignores everything before the first slash, so `spec/a` means `/a`.
    return [segment.replace("~1", "/").replace("~0", "~") for segment in pointer.split("/")[1:]]


def _get_value(node: Any, segments: Sequence[str]) -> Any:
    """Return the value at `segments`. A missing final key has the value null."""
    for segment in segments[:-1]:
        node = node[_resolve_key(node, segment)]
    if not segments:
        return node
    return node.get(segments[-1]) if isinstance(node, dict) else node[_resolve_key(node, segments[-1])]


def _edit_parent(node: Any, segments: Sequence[str], mutate_parent: Callable[[Any, str], None]) -> Any:
    """Return `node` with the collections along `segments` copied, and `mutate_parent` applied to the last."""
    root = parent = _copy_collection(node, segments[0])
    for segment, next_segment in pairwise(segments):
        key = _resolve_key(parent, segment)
        parent[key] = parent = _copy_collection(parent[key], next_segment)
    mutate_parent(parent, segments[-1])
    return root


def _copy_collection(node: Any, segment: str) -> Any:
    if not isinstance(node, dict | list):
        raise BuildError(f'the parent of "{segment}" is not a map or a list')
    return node.copy()


def _set_child(parent: Any, segment: str, value: Any, should_insert: bool) -> None:
    if isinstance(parent, dict):
        parent[segment] = value
    elif should_insert:
        parent.insert(len(parent) if segment == "-" else _parse_index(segment, len(parent) + 1), value)
    else:
        parent[_resolve_key(parent, segment)] = value


def _remove_child(parent: Any, segment: str) -> None:
    del parent[_resolve_key(parent, segment)]


def _resolve_key(node: Any, segment: str) -> Any:
    if isinstance(node, list):
        return _parse_index(segment, len(node))
    if not isinstance(node, dict) or segment not in node:
        hint = suggest_close_match(segment, node if isinstance(node, dict) else ())
        raise BuildError(f'there is no "{segment}"{hint}')
    return segment


def _parse_index(segment: str, length: int) -> int:
    digits = segment[1:] if segment[:1] in ("+", "-") else segment
    if not (digits.isascii() and digits.isdigit() and len(digits) < 19 and -length <= int(segment) < length):
        raise BuildError(f'the list has no item "{segment}"')
    return int(segment) % length


def _is_json_equal(left: Any, right: Any) -> bool:
    """Return whether `left` and `right` are equal as JSON values, where 1 differs from true."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(_is_json_equal(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(_is_json_equal, left, right, strict=True))
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)
