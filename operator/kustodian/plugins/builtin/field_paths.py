"""The `fieldPaths` of a replacement target: dotted paths with wildcards, creation and embedded documents."""

from collections.abc import Callable, Sequence
from typing import Any

from kustodian.sdk import (
    BuildError,
    copy_style,
    get_selector_value,
    is_null,
    parse_item_selector,
    quote_if_needed,
    regex_search,
    resolve_scalar,
    split_dotted_path,
)

NEW_FIELD: Any = object()
"""The old value that `update_value` receives for a newly created field."""


class FieldPathEditor:
    """Applies `update_value` to each field that the path `text` matches. `create` adds missing fields."""

    def __init__(self, text: str, update_value: Callable[[Any], Any], *, create: bool) -> None:
        self._segments = split_dotted_path(text)
        self._update_value = update_value
        self._create = create
        self._update_count = 0

    def apply(self, content: Any) -> Any:
        """Return an updated copy of `content`. Raise `BuildError` if the path matches no field."""
        self._update_count = 0
        content = self._edit_node(content, self._segments)
        if not self._update_count:
            raise BuildError(
                "there is no such field" + ("" if self._create else ": set options.create to create it")
            )
        return content

    def _edit_node(self, node: Any, segments: Sequence[str]) -> Any:
        if not segments:
            self._update_count += 1
            return self._update_value(node)
        segment = segments[0]
        if node is NEW_FIELD or is_null(node):
            if not self._create:
                return node
            node = [] if segment.isdecimal() or parse_item_selector(segment) else {}
        if isinstance(node, list):
            return self._edit_list(node, segment, segments[1:])
        if isinstance(node, str):
            from kustodian.sdk import edit_embedded

            text = edit_embedded(node, lambda document: self._edit_embedded_document(document, segments))
            return copy_style(node, quote_if_needed(text))
        if not isinstance(node, dict) or segment == "*" or parse_item_selector(segment):
            expected_type = "a list" if isinstance(node, dict) else "a map or a list"
            raise BuildError(f'cannot look up "{segment}": the value is not {expected_type}')
        if segment not in node and not self._create:
            return node
        return node | {segment: self._edit_node(node.get(segment, NEW_FIELD), segments[1:])}

    def _edit_embedded_document(self, document: Any, segments: Sequence[str]) -> Any:
        if not isinstance(document, dict | list):
            raise BuildError(f'cannot look up "{segments[0]}": the string is neither YAML nor JSON')
        return self._edit_node(document, segments)

    def _edit_list(self, items: list[Any], segment: str, remaining_segments: Sequence[str]) -> list[Any]:
        indexes: Sequence[int]
        if segment == "*":
            indexes = range(len(items))
        elif segment.isdecimal():
            indexes = [int(segment)]
            if self._create and indexes[0] == len(items):
                items = [*items, NEW_FIELD]
            if indexes[0] >= len(items):
                raise BuildError(f"index {segment} is out of range: the list has {len(items)} items")
        elif selector := parse_item_selector(segment):
            field, pattern = selector
            item_texts = (get_selector_value(item, field) for item in items)
            indexes = [
                index
                for index, text in enumerate(item_texts)
                if text is not None and regex_search(pattern, text)
            ]
            if self._create and not indexes:
                value = resolve_scalar(pattern)
                indexes, items = [len(items)], [*items, {field: value} if field else value]
        else:
            raise BuildError(f'cannot look up the key "{segment}" in a list: use an index, [key=value] or *')
        items = list(items)
        for index in indexes:
            items[index] = self._edit_node(items[index], remaining_segments)
        return items
