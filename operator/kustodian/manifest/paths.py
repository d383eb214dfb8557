"""Field paths: reading a field of a document, and building a modified copy without mutating the input."""

from collections.abc import Sequence
from typing import Any

from kustodian.manifest.values import JsonObject, get_source_text

PathSegments = Sequence[str | int]


def lookup(node: Any, path: PathSegments, default: Any = None) -> Any:
    """Return the value at `path` in `node`, or `default` if the path does not exist."""
    for segment in path:
        if isinstance(node, dict):
            if segment not in node:
                return default
            node = node[segment]
        elif isinstance(node, list) and isinstance(segment, int) and segment < len(node):
            node = node[segment]
        else:
            return default
    return node


def format_path(path: PathSegments) -> str:
    """Format `path` as the API server does in its errors, such as `spec.containers[0].image`."""
    parts = (f"[{segment}]" if isinstance(segment, int) else f".{segment}" for segment in path)
    return "".join(parts).removeprefix(".")


def set_value(node: Any, path: PathSegments, value: Any) -> Any:
    """Return a copy of `node` with `value` at `path`, creating missing maps and sharing all other nodes."""
    if not path:
        return value
    segment = path[0]
    if isinstance(segment, int):
        return [*node[:segment], set_value(node[segment], path[1:], value), *node[segment + 1 :]]
    mapping = node if isinstance(node, dict) else {}
    return {**mapping, segment: set_value(mapping.get(segment), path[1:], value)}


def remove_value(node: JsonObject, path: Sequence[str]) -> JsonObject:
    """Return a copy of `node` without the field at `path`, or `node` itself if the field is absent."""
    parent = lookup(node, path[:-1])
    if not isinstance(parent, dict) or path[-1] not in parent:
        return node
    result: JsonObject = set_value(
        node, path[:-1], {key: value for key, value in parent.items() if key != path[-1]}
    )
    return result


def split_path(text: str, delimiter: str) -> list[str]:
    """Split `text` at each `delimiter` that is not escaped with a backslash."""
    if "\\" not in text:
        return text.removeprefix(delimiter).split(delimiter)
    segments = text.removeprefix(delimiter).replace("\\" + delimiter, "\0").split(delimiter)
    return [segment.replace("\0", delimiter) for segment in segments]


def split_dotted_path(text: str) -> list[str]:
    """Split a path such as `spec.containers.[name=a.b].image` into segments. Brackets escape dots."""
    segments = []
    parts = iter(split_path(text, "."))
    for segment in parts:
        if segment.startswith("[") and not segment.endswith("]"):
            for part in parts:
                segment += f".{part}"
                if part.endswith("]"):
                    break
            segment = segment if "=" in segment else segment.strip("[]")
        segments.append(segment)
    return segments


def parse_item_selector(segment: str) -> tuple[str, str] | None:
    """Return the field and value of a `segment` such as `[name=web]`, or None if it is not a selector.

    In `[=web]` the field is empty, and the selector applies to the item itself.
    """
    field, equals, value = segment[1:-1].partition("=")
    return (field, value) if equals and segment.startswith("[") and segment.endswith("]") else None


def resolve_dotted_path(node: Any, segments: Sequence[str]) -> Any:
    """Return the value at the dotted path `segments` in `node`, or None.

    In a list, a segment is an index, an item selector, or `-` for the last item.
    """
    for segment in filter(None, map(str.strip, segments)):
        if isinstance(node, dict):
            node = node.get(segment)
        elif not isinstance(node, list) or not node:
            return None
        elif selector := parse_item_selector(segment):
            node = next((item for item in node if get_selector_value(item, selector[0]) == selector[1]), None)
        else:
            node = (
                node[-1] if segment == "-" else lookup(node, [int(segment)]) if segment.isdecimal() else None
            )
    return node


def get_selector_value(item: Any, field: str) -> str | None:
    """Return the text that a selector on `field` compares in the list `item`, or None if it is no scalar."""
    value = lookup(item, [field]) if field else item
    return None if value is None or isinstance(value, dict | list) else get_source_text(value)
