"""Finds the line number of a field for an error message. Values carry no positions, so it reparses."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

from kustodian.errors import BuildError
from kustodian.manifest.load import decode_text


def find_line_number(data: bytes | str, path: Sequence[str | int], document_line: int = 1) -> int | None:
    """Return the line of the deepest key or item on `path` that exists in `data`.

    The search uses the first document that starts at or after `document_line`.
    """
    from kustodian.manifest.libyaml_parser import parse_events

    line = None
    try:
        events = parse_events(decode_text(data))
        start_events = filter(_is_collection_start, events)
        node = next((event for event in start_events if event.start_mark.line + 1 >= document_line), None)
        if node is None:
            return None
        line = node.start_mark.line + 1
        for segment in path:
            children = _iterate_children(node, events)
            child = next((entry for entry in children if entry[0] == str(segment)), None)
            if child is None:
                break
            _, line, node = child
    except BuildError:
        pass
    return line


def _iterate_children(node: Any, events: Iterator[Any]) -> Iterator[tuple[str | None, int, Any]]:
    """Yield the key, line and first event of each child of `node`. Advancing consumes the previous child."""
    if not _is_collection_start(node):
        return
    for index in count():
        first_event = child = next(events)
        if _is_collection_end(first_event):
            return
        key: str | None = str(index)
        if type(node).__name__ == "MappingStartEvent":
            key = getattr(first_event, "value", None)
            _skip_node(first_event, events)
            child = next(events)
        yield key, first_event.start_mark.line + 1, child
        _skip_node(child, events)


def _skip_node(node: Any, events: Iterator[Any]) -> None:
    depth = int(_is_collection_start(node))
    while depth:
        event = next(events)
        depth += _is_collection_start(event) - _is_collection_end(event)


def _is_collection_start(event: Any) -> bool:
    return type(event).__name__ in ("MappingStartEvent", "SequenceStartEvent")


def _is_collection_end(event: Any) -> bool:
    return type(event).__name__ in ("MappingEndEvent", "SequenceEndEvent")
