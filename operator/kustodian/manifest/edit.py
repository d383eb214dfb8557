"""Edits values in a user-maintained YAML or JSON file, and preserves every other byte.

Round-trip libraries preserve comments, but not indentation, line endings or long lines. This module therefore
uses the parser only for node positions, and splices the source text.
"""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from kustodian.errors import BuildError
from kustodian.manifest.load import load_documents
from kustodian.manifest.paths import PathSegments
from kustodian.manifest.quoting import is_ambiguous

ListItem = Mapping[str, str]

_PLAIN_IN_FLOW = re.compile(r"[A-Za-z0-9][-\w./@+]*")
_PLAIN_IN_BLOCK = re.compile(r"[A-Za-z0-9](?:[-\w./@+?=&]|:(?=\S))*")
_NULL_TAG = "tag:yaml.org,2002:null"


class InPlaceEditor:
    """Collects edits to one file.

    Each path starts with an index into `documents`, and refers to the original text regardless of earlier
    edits.
    """

    def __init__(self, data: bytes) -> None:
        self.documents = load_documents(data)
        self._encoding = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}.get(data[:2], "utf-8")
        text = data.decode(self._encoding)
        self._text = text.removeprefix("\ufeff")
        self._byte_order_mark = text[: len(text) - len(self._text)]
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._splices: dict[tuple[int, int], str] = {}
        try:
            roots = list(yaml.compose_all(self._text, yaml.CSafeLoader))
        except yaml.YAMLError:
            raise BuildError("this file cannot be edited in place; put `---` between its documents") from None
        self._roots = [root for root in roots if root.tag != _NULL_TAG]

    def set_string(self, path: PathSegments, value: str) -> None:
        """Set the field at `path` to `value`. Its parent map must exist."""
        parent = self._get_mapping(path[:-1])
        node = _get_child(parent, path[-1])
        if node is None:
            self._append_entry(parent, str(path[-1]), self._format_scalar(value, parent))
            return
        start, end = _get_span(node)
        old_text = node.value.strip() if isinstance(node, ScalarNode) else ""
        # Replacing only the scalar's text preserves its quotes and its anchor.
        offset = self._text.rfind(old_text, start, end) if old_text and node.tag != _NULL_TAG else -1
        is_quoted = isinstance(node, ScalarNode) and node.style
        if offset >= 0 and _PLAIN_IN_FLOW.fullmatch(value) and (is_quoted or not is_ambiguous(value)):
            self._splice_text(offset, offset + len(old_text), value)
        else:
            self._replace_node(node, self._format_scalar(value, parent))

    def update_list(
        self, path: PathSegments, removed_indexes: Collection[int], new_items: Sequence[ListItem]
    ) -> None:
        """Remove the items at `removed_indexes` from the list of maps at `path`, and append `new_items`.

        A missing list is created, and a block-style list that becomes empty is removed with its key.
        """
        if not removed_indexes and not new_items:
            return
        parent, key = self._get_mapping(path[:-1]), str(path[-1])
        node = _get_child(parent, key)
        items: list[Node] = node.value if isinstance(node, SequenceNode) else []
        if items and not getattr(node, "flow_style", False):
            self._update_block_list(parent, key, removed_indexes, new_items)
        elif len(removed_indexes) < len(items):
            self._update_flow_list(parent, items, removed_indexes, new_items)
        elif parent.flow_style or not new_items:
            text = f"[{', '.join(self._format_flow_item(item, parent) for item in new_items)}]"
            self._replace_node(node, text) if node else self._append_entry(parent, key, text)
        else:
            indent = " " * (_get_column(parent.value[0][0]) + 2)
            lines = "".join(
                f"{self._newline}{line}"
                for item in new_items
                for line in self._format_block_item(item, f"{indent}- ")
            )
            if node is None:
                self._append_entry(parent, key, lines)
            else:
                start, end = _get_span(node)
                line_end = self._find_line_end(end)
                self._splice_text(
                    len(self._text[:start].rstrip()), line_end, self._text[end:line_end] + lines
                )

    def to_bytes(self) -> bytes:
        """Return the file's content with all edits applied, in its original encoding."""
        chunks, copied_offset = [self._byte_order_mark], 0
        for (start, end), text in sorted(self._splices.items()):
            chunks += (self._text[copied_offset:start], text)
            copied_offset = max(copied_offset, end)
        return "".join([*chunks, self._text[copied_offset:]]).encode(self._encoding)

    def _update_block_list(
        self, parent: MappingNode, key: str, removed_indexes: Collection[int], new_items: Sequence[ListItem]
    ) -> None:
        key_node, node = next(pair for pair in parent.value if pair[0].value == key)
        for index in removed_indexes:
            self._remove_lines(self._find_dash(node.value[index]), _get_span(node.value[index])[1])
        if not new_items and len(removed_indexes) == len(node.value):
            self._remove_lines(*_get_span(key_node))
        last_item = node.value[-1]
        dash_offset = self._find_dash(last_item)
        prefix = self._text[self._text.rfind("\n", 0, dash_offset) + 1 : dash_offset] + "- "
        lines = [
            line
            for item in new_items
            for line in (
                [prefix + self._format_flow_item(item, parent)]
                if last_item.flow_style
                else self._format_block_item(item, prefix)
            )
        ]
        end = self._find_line_end(_get_span(last_item)[1])
        self._insert_text(end, "".join(self._newline + line for line in lines))

    def _update_flow_list(
        self,
        parent: MappingNode,
        items: list[Node],
        removed_indexes: Collection[int],
        new_items: Sequence[ListItem],
    ) -> None:
        last_kept_index = max(set(range(len(items))).difference(removed_indexes))
        for index in removed_indexes:
            if index < last_kept_index:
                self._splice_text(_get_span(items[index])[0], _get_span(items[index + 1])[0], "")
            else:
                self._splice_text(_get_span(items[index - 1])[1], _get_span(items[index])[1], "")
        separator = self._get_flow_separator(items[-1])
        self._insert_text(
            _get_span(items[-1])[1],
            "".join(separator + self._format_flow_item(item, parent) for item in new_items),
        )

    def _append_entry(self, parent: MappingNode, key: str, value: str) -> None:
        last_key, last_value = parent.value[-1]
        entry = f"{self._format_scalar(key, parent)}:{'' if value.startswith(self._newline) else ' '}{value}"
        # An alias has the position of its anchor, which precedes the alias's key.
        end = max(_get_span(last_value)[1], _get_span(last_key)[1])
        if parent.flow_style:
            self._insert_text(end, self._get_flow_separator(last_key) + entry)
        else:
            self._insert_text(
                self._find_line_end(end), f"{self._newline}{' ' * _get_column(last_key)}{entry}"
            )

    def _replace_node(self, node: Node, text: str) -> None:
        start, end = _get_span(node)
        anchor = re.match(r"&\S+\s+|", self._text[start:end])
        start += anchor.end() if anchor else 0
        end = start + len(self._text[start:end].rstrip())
        self._splice_text(start, end, f" {text}" if self._text[start - 1] == ":" and start == end else text)

    def _remove_lines(self, start: int, end: int) -> None:
        self._splice_text(self._text.rfind(self._newline[0], 0, start), self._find_line_end(end), "")

    def _insert_text(self, offset: int, text: str) -> None:
        self._splices[offset, offset] = self._splices.get((offset, offset), "") + text

    def _splice_text(self, start: int, end: int, text: str) -> None:
        if start == end:
            self._insert_text(start, text)
        else:
            self._splices[start, end] = text

    def _get_mapping(self, path: PathSegments) -> MappingNode:
        node: Node | None = self._roots[int(path[0])]
        for segment in path[1:]:
            node = _get_child(node, segment)
        if not isinstance(node, MappingNode) or not node.value:
            raise BuildError(f"{'.'.join(map(str, path[1:]))} must be explicit, not inherited with `<<`")
        return node

    def _find_dash(self, item: Node) -> int:
        return self._text.rfind("-", 0, _get_span(item)[0])

    def _find_line_end(self, offset: int) -> int:
        """Return the end of the line, comment included, of the last non-space character before `offset`."""
        while self._text[offset - 1].isspace():
            offset -= 1
        match = re.compile(r"\r?\n|\Z").search(self._text, offset)
        return match.start() if match else offset

    def _get_flow_separator(self, sibling: Node) -> str:
        """Return the separator of flow entries. It includes a line break if `sibling` starts its line."""
        start = _get_span(sibling)[0]
        line_prefix = self._text[start - _get_column(sibling) : start]
        return ", " if line_prefix.strip() else f",{self._newline}{line_prefix}"

    def _format_flow_item(self, item: ListItem, parent: MappingNode) -> str:
        pairs = (
            f"{self._format_scalar(key, parent)}: {self._format_scalar(text, parent, True)}"
            for key, text in item.items()
        )
        return f"{{{', '.join(pairs)}}}"

    def _format_block_item(self, item: ListItem, prefix: str) -> list[str]:
        lines = [f"{key}: {_quote_unless_plain(value, _PLAIN_IN_BLOCK)}" for key, value in item.items()]
        return [(" " * len(prefix) if index else prefix) + line for index, line in enumerate(lines)]

    def _format_scalar(self, value: str, parent: MappingNode, in_flow: bool = False) -> str:
        """Format `value` for use in `parent`, as JSON if `parent` is written as JSON."""
        if parent.flow_style and parent.value[0][0].style == '"':
            return json.dumps(value)
        return _quote_unless_plain(value, _PLAIN_IN_FLOW if in_flow or parent.flow_style else _PLAIN_IN_BLOCK)


def _quote_unless_plain(value: str, plain_pattern: re.Pattern[str]) -> str:
    return (
        value
        if plain_pattern.fullmatch(value) and not is_ambiguous(value)
        else json.dumps(value, ensure_ascii=False)
    )


def _get_child(node: Node | None, segment: str | int) -> Node | None:
    children: dict[Any, Node] = {}
    if isinstance(node, MappingNode):
        children = {key.value: value for key, value in node.value if isinstance(key, ScalarNode)}
    elif isinstance(node, SequenceNode):
        children = dict(enumerate(node.value))
    return children.get(segment)


def _get_span(node: Node) -> tuple[int, int]:
    """Return the start and end offsets of `node`.

    The parser ends a block collection where the next node begins, which includes that node's comments. The
    end of the last leaf is used instead.
    """
    last_leaf = node
    while not isinstance(last_leaf, ScalarNode) and not getattr(last_leaf, "flow_style", False):
        last_leaf = last_leaf.value[-1][1] if isinstance(last_leaf, MappingNode) else last_leaf.value[-1]
    return node.start_mark.index, last_leaf.end_mark.index


def _get_column(node: Node) -> int:
    return int(node.start_mark.column)
