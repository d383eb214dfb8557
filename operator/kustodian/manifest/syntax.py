"""A YAML syntax tree that preserves comments, styles and anchors, for text that is serialized again."""

import re
from collections import deque
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from yaml import AliasEvent, CollectionEndEvent, CollectionStartEvent, MappingStartEvent, ScalarEvent

from kustodian.manifest.libyaml_parser import parse_events
from kustodian.manifest.limits import MAX_DEPTH, build_depth_error

_COMMENT_PATTERN = re.compile(r"(?<!\S)#.*")
_BLOCK_HEADER_COMMENT = re.compile(r"[^\n#]*(?<=\s)(#.*)")


@dataclass(kw_only=True)
class Node:
    """The properties that all nodes have."""

    anchor: str | None = None
    tag: str | None = None
    comment: str = ""
    """The comment at the end of the node's line."""


@dataclass
class Scalar(Node):
    """A scalar. `style` is a quote character, `|`, `>`, or empty for a plain scalar."""

    value: str
    style: str = ""


@dataclass
class Alias(Node):
    """A reference to the anchor `name`."""

    name: str


@dataclass
class Comment:
    """Full-line comments. A foot comment belongs to the preceding entry, and any other to the next one."""

    lines: list[str]
    is_foot: bool = False


@dataclass
class Entry:
    """A map entry or a list item."""

    key: Node | None
    """None for a list item."""
    value: Node


@dataclass
class Collection(Node):
    """A map or a list, with its comments in source order."""

    is_map: bool
    entries: list[Entry | Comment] = field(default_factory=list)
    is_flow: bool = False


@dataclass
class Root:
    """A document: its top-level node and the comments before and after it."""

    node: Node
    head_comments: list[Comment] = field(default_factory=list)
    foot_comments: list[Comment] = field(default_factory=list)


def parse_syntax_tree(text: str) -> list[Root]:
    """Parse `text`, and return one `Root` for each document."""
    return _SyntaxParser(text).parse_documents()


@dataclass
class _UnattachedComment:
    """A comment that is not yet attached to a collection."""

    comment: Comment
    column: int
    is_after_dash: bool


class _SyntaxParser:
    """Builds the tree. libyaml discards comments, so they are extracted from the gaps between events."""

    def __init__(self, text: str) -> None:
        self._text = text
        events = []
        depth = 0
        for event in parse_events(text):
            depth += isinstance(event, CollectionStartEvent) - isinstance(event, CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise build_depth_error(event.start_mark.line + 1)
            events.append(event)
        self._events = iter(events)
        source_events = [events[0], *filter(self._has_source_text, events[1:-1]), events[-1]]
        self._gaps = {
            id(left): (left.end_mark.index, right.start_mark.index) for left, right in pairwise(source_events)
        }
        self._unattached: deque[_UnattachedComment] = deque()

    def _has_source_text(self, event: Any) -> bool:
        if isinstance(event, CollectionStartEvent):
            return bool(event.flow_style)
        return isinstance(event, ScalarEvent) or bool(event.end_mark.index > event.start_mark.index)

    def parse_documents(self) -> list[Root]:
        roots: list[Root] = []
        for event in self._events:
            if not isinstance(event, (ScalarEvent, AliasEvent, CollectionStartEvent)):
                self._collect_comments(event, -1)
                continue
            # A comment that a blank line separates from the first key belongs to the document.
            head_comments = []
            while self._unattached and not self._unattached[0].comment.lines[-1]:
                head_comments.append(self._unattached.popleft().comment)
            root = Root(self._parse_node(event, 0), head_comments)
            root.foot_comments = self._pop_comments()
            roots.append(root)
        return roots

    def _parse_node(self, event: Any, column: int) -> Node:
        """Parse the node that starts with `event`. `column` is that of the enclosing keys or dashes."""
        if isinstance(event, CollectionStartEvent):
            return self._parse_collection(event, column)
        comment = self._collect_comments(event, column)
        if isinstance(event, AliasEvent):
            return Alias(str(event.anchor), comment=comment)
        if event.style in ("|", ">"):
            header = _BLOCK_HEADER_COMMENT.match(self._text, event.start_mark.index)
            comment = header[1] if header else ""
        return Scalar(event.value, event.style or "", anchor=event.anchor, tag=event.tag, comment=comment)

    def _parse_collection(self, start_event: Any, column: int) -> Collection:
        is_map = isinstance(start_event, MappingStartEvent)
        node = Collection(
            is_map, is_flow=bool(start_event.flow_style), anchor=start_event.anchor, tag=start_event.tag
        )
        if node.is_flow:
            node.comment = self._collect_comments(start_event, column)
        else:
            # For a list at the same indentation as its key, the start event ends after the first dash.
            column = start_event.end_mark.column - (
                self._text[start_event.end_mark.index - 1] == "-" and not is_map
            )
        while not isinstance(event := next(self._events), CollectionEndEvent):
            is_nested_block = not is_map and isinstance(event, CollectionStartEvent) and not event.flow_style
            while self._unattached and not (is_nested_block and self._unattached[0].is_after_dash):
                comment = self._unattached.popleft().comment
                node.entries.append(
                    comment if self._unattached or comment.lines[-1] else Comment(comment.lines[:-1])
                )
            for unattached in self._unattached:
                unattached.is_after_dash = False
            key = self._parse_node(event, column) if is_map else None
            node.entries.append(Entry(key, self._parse_node(next(self._events) if is_map else event, column)))
        if node.is_flow:
            node.entries += self._pop_comments()
            node.comment = self._collect_comments(event, column) or node.comment
        while not node.is_flow and self._unattached and self._unattached[0].comment.is_foot:
            if self._unattached[0].column < column:
                break
            node.entries.append(self._unattached.popleft().comment)
        return node

    def _pop_comments(self) -> list[Comment]:
        comments = [unattached.comment for unattached in self._unattached]
        self._unattached.clear()
        return comments

    def _collect_comments(self, event: Any, column: int) -> str:
        """Queue the full-line comments that follow `event`, and return the comment on its own line."""
        start, end = self._gaps.get(id(event), (0, 0))
        if self._text.find("#", start, end) < 0:
            return ""
        lines = self._text[start:end].split("\n")
        line_comment = ""
        if event.end_mark.column:
            first_line = lines.pop(0)
            line_comment = match[0] if (match := _COMMENT_PATTERN.search(first_line)) else ""
            if first_line.lstrip().startswith(":"):  # A comment after a key cannot be a foot comment.
                column = -1
        elif isinstance(event, ScalarEvent) and self._text.endswith("\n\n", 0, start):
            lines.insert(0, "")
        is_empty_node = event.start_mark.index == event.end_mark.index
        self._unattached += _classify_comments(
            lines, column, is_at_end=end >= len(self._text), is_after_empty_node=is_empty_node
        )
        return line_comment


def _classify_comments(
    lines: list[str], column: int, *, is_at_end: bool, is_after_empty_node: bool
) -> list[_UnattachedComment]:
    """Group the comments in `lines`, which lie between two values, by the rules of Go's YAML library.

    The last of `lines` is the text before the second value on its line. A comment is a foot comment if it is
    adjacent to the previous value but not to the next, or if the following line is indented less than both
    the comment and the previous value.
    """
    comments: list[_UnattachedComment] = []
    block: _UnattachedComment | None = None
    is_adjacent = column >= 0
    is_after_dash = False
    for line_number, line in enumerate(lines, 1):
        is_last = line_number == len(lines)
        match = _COMMENT_PATTERN.search(line)
        if not line.strip() and (is_at_end or not is_last):
            if block and is_adjacent and (block.column < column or not is_after_empty_node):
                block.comment.is_foot = True
            elif block and block.comment.lines[-1]:
                block.comment.lines.append("")
            is_adjacent = False
            if block and (block.comment.is_foot or column < 0):
                block = None
            continue
        indent = len(line) - len(line.lstrip())
        if block and indent < column and indent != block.column:
            if block is comments[0]:
                block.column = column  # It belongs to the previous value at any indentation.
            block.comment.is_foot, block = True, None
        if line.lstrip().startswith("-"):
            is_after_dash, block = True, None
        if match:
            if block is None:
                comments.append(block := _UnattachedComment(Comment([]), match.start(), is_after_dash))
            block.comment.lines.append(match[0])
    return comments
