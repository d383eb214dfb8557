"""Formats a syntax tree with its comments and styles, as version 3 of Go's library does, without folding."""

from collections.abc import Iterable

from kustodian.manifest.libyaml_parser import STANDARD_TAG_PREFIX
from kustodian.manifest.quoting import (
    MAX_SIMPLE_KEY_BYTES,
    UNLIMITED_WIDTH,
    can_be_block_scalar,
    format_block_header,
    format_styled_string,
    has_line_break,
)
from kustodian.manifest.syntax import Alias, Collection, Comment, Entry, Node, Root, Scalar

_FLOW_INDICATORS = frozenset(",?[]{}:")


def format_syntax_tree(roots: Iterable[Root], *, indent_width: int, indent_lists: bool) -> str:
    """Format `roots` as YAML indented by `indent_width`. `indent_lists` also indents a list under its key."""
    return "---\n".join(_Printer(indent_width, indent_lists).format_document(root) for root in roots)


class _Printer:
    def __init__(self, indent_width: int, indent_lists: bool) -> None:
        self._indent_width = indent_width
        self._indent_lists = indent_lists
        self._lines: list[str] = []
        self._foot_indent: int | None = None

    def format_document(self, root: Root) -> str:
        self._write_comments(root.head_comments, 0)
        if _is_block_collection(root.node):
            if properties := _format_properties(root.node):
                self._lines.append(properties.rstrip())
            self._write_block_collection(root.node, 0, "")
        else:
            self._write_value("", root.node, 0, self._indent_width)
        self._foot_indent = 0
        self._write_comments(root.foot_comments, 0)
        return "\n".join(self._lines) + "\n"

    def _start_line(self, indent: int) -> None:
        """Write a blank line after a foot comment, so that it does not parse as a head comment."""
        if self._foot_indent == indent:
            self._lines.append("")
        self._foot_indent = None

    def _write_comments(self, comments: Iterable[Comment], indent: int, prefix: str = "") -> None:
        for comment in comments:
            self._start_line(indent)
            for line in comment.lines:
                self._lines.append(prefix.ljust(indent) + line if line else "")
                prefix = ""
            self._foot_indent = indent if comment.is_foot else None

    def _write_block_collection(self, node: Node, indent: int, prefix: str) -> None:
        """Write the entries of `node`. `prefix` contains the dashes that precede the first entry."""
        assert isinstance(node, Collection)
        for entry in node.entries:
            if isinstance(entry, Comment):
                self._write_comments([entry], indent, prefix)
            else:
                self._start_line(indent)
                self._write_entry(entry, indent, prefix.ljust(indent))
            prefix = ""

    def _write_entry(self, entry: Entry, indent: int, prefix: str) -> None:
        key, value = entry.key, entry.value
        if key is None:
            self._write_item(prefix + "- ", value, indent, indent + 2)
            return
        child_indent = indent + self._indent_width - indent % self._indent_width
        if not _is_simple_key(key):
            self._write_item(prefix + "? ", key, indent, child_indent)
            self._write_item(" " * indent + ": ", value, indent, child_indent)
            return
        key_prefix = f"{prefix}{self._format_inline(key, indent, is_key=True)}: "
        if not _is_block_collection(value):
            self._write_value(key_prefix, value, indent, child_indent, key.comment)
            return
        assert isinstance(value, Collection)
        self._lines.append(_append_comment((key_prefix + _format_properties(value)).rstrip(), key.comment))
        self._write_block_collection(
            value, child_indent if value.is_map or self._indent_lists else indent, ""
        )

    def _write_item(self, prefix: str, node: Node, indent: int, child_indent: int) -> None:
        if not _is_block_collection(node):
            self._write_value(prefix, node, indent, child_indent)
            return
        if properties := _format_properties(node):
            self._lines.append(prefix + properties.rstrip())
        self._write_block_collection(node, child_indent, "" if properties else prefix)

    def _write_value(
        self, prefix: str, node: Node, indent: int, child_indent: int, comment: str = ""
    ) -> None:
        comment = node.comment or comment
        if (
            isinstance(node, Scalar)
            and node.style in ("|", ">")
            and can_be_block_scalar(node.value, allow_tabs=True)
        ):
            header = format_block_header(node.value, node.style, child_indent - indent)
            self._lines.append(_append_comment(prefix + _format_properties(node) + header, comment))
            self._lines += [line and " " * child_indent + line for line in _split_block_lines(node)]
        else:
            self._lines.append(
                _append_comment((prefix + self._format_inline(node, child_indent)).rstrip(" "), comment)
            )

    def _format_inline(self, node: Node, indent: int, *, in_flow: bool = False, is_key: bool = False) -> str:
        if isinstance(node, Alias):
            return f"*{node.name}"
        if isinstance(node, Scalar):
            return _format_properties(node) + _format_scalar(node, indent, in_flow, is_key)
        assert isinstance(node, Collection)
        line_prefix = "\n" + " " * indent
        text = ""
        for entry in node.entries:
            if isinstance(entry, Comment):
                text = text.rstrip() + line_prefix + line_prefix.join(filter(None, entry.lines)) + line_prefix
                continue
            if entry.key is not None:
                text += self._format_inline(entry.key, indent, in_flow=True, is_key=True) + ": "
            text += self._format_inline(entry.value, indent + self._indent_width, in_flow=True) + ", "
            if entry.value.comment:
                text += entry.value.comment + line_prefix
        text = (
            text.removesuffix(line_prefix) + line_prefix[: -self._indent_width]
            if text.endswith(line_prefix)
            else text.removesuffix(", ")
        )
        return _format_properties(node) + (f"{{{text}}}" if node.is_map else f"[{text}]")


def _is_block_collection(node: Node) -> bool:
    return (
        isinstance(node, Collection)
        and not node.is_flow
        and any(isinstance(entry, Entry) for entry in node.entries)
    )


def _is_simple_key(key: Node) -> bool:
    if isinstance(key, Scalar):
        return len(key.value.encode()) <= MAX_SIMPLE_KEY_BYTES and not has_line_break(key.value)
    return isinstance(key, Alias)


def _append_comment(line: str, comment: str) -> str:
    return f"{line} {comment}" if comment else line


def _format_properties(node: Node) -> str:
    """Return the anchor and the tag of `node`, each followed by a space."""
    anchor = f"&{node.anchor} " if node.anchor else ""
    tag = node.tag
    if isinstance(node, Scalar) and (node.value, node.style, tag) == ("<<", "", None):
        tag = "!!merge"
    if not tag or tag == "!":
        return anchor
    tag = tag.replace(STANDARD_TAG_PREFIX, "!!")
    return anchor + (f"{tag} " if tag.startswith("!") else f"!<{tag}> ")


def _format_scalar(node: Scalar, indent: int, in_flow: bool, is_key: bool) -> str:
    text, style = node.value, node.style
    if style in ("|", ">"):
        style = '"'
    if not style and not text and not (in_flow or is_key):
        return ""
    if not style and (not text or (in_flow and not _FLOW_INDICATORS.isdisjoint(text))):
        style = "'"
    return format_styled_string(text, style, 0, indent, UNLIMITED_WIDTH)


def _split_block_lines(node: Scalar) -> list[str]:
    lines = node.value.split("\n")
    # Go's library doubles each line break so that folding preserves it. It intends to skip the breaks
    # before an indented line and at the end, but tests the first line of the text instead.
    if node.style == ">" and node.value.lstrip("\n")[:1] not in " \t":
        line_groups = [[line, ""] if line[:1] not in " \t" else [line] for line in lines[:-1]]
        lines = [line for group in line_groups for line in group] + lines[-1:]
    return lines if lines[-1] else lines[:-1]
