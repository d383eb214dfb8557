"""The YAML store. Sops preserves comments and key order, but not scalar or collection styles."""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from textwrap import fill
from typing import Any

from kustodian.errors import BuildError
from kustodian.manifest import syntax
from kustodian.manifest.libyaml_parser import resolve_scalar_event
from kustodian.manifest.load import decode_text
from kustodian.manifest.quoting import is_ambiguous
from kustodian.manifest.scalars import format_float
from kustodian.manifest.syntax_printer import format_syntax_tree
from kustodian.manifest.timestamps import parse_timestamp
from kustodian.manifest.values import get_source_text, plain
from kustodian.plugins.sops.tree import Branch, Comment, Document, Item, Timestamp, to_bytes

_NON_FINITE_FLOATS = {"inf": ".inf", "-inf": "-.inf", "nan": ".nan"}


def parse_candidates(data: bytes) -> list[list[Document]]:
    """Parse `data`, which has exactly one parse. Empty documents are skipped."""
    documents = []
    for root in syntax.parse_syntax_tree(decode_text(data)):
        value = _build_tree(root.node)
        if isinstance(value, Branch):
            branch = Branch(
                [*_convert_comments(root.head_comments), *value, *_convert_comments(root.foot_comments)]
            )
            documents.append(Document.from_root(branch))
        elif value is not None:
            raise BuildError("each document of a SOPS file must be a mapping")
    return [documents]


def serialize_branches(branches: list[Branch]) -> bytes:
    """Return `branches` as YAML documents, indented by four spaces as by sops."""
    return format_syntax_tree(map(_build_syntax_root, branches), indent_width=4, indent_lists=True).encode()


def _build_tree(node: syntax.Node) -> Any:
    """Convert the YAML syntax `node` to a SOPS tree."""
    if isinstance(node, syntax.Scalar):
        if not node.style and not node.tag and (timestamp := parse_timestamp(node.value)):
            return Timestamp(timestamp)
        return plain(resolve_scalar_event(node))
    if not isinstance(node, syntax.Collection):
        raise BuildError("the file has a YAML alias, so it was modified without sops; restore it from git")
    entries: list[Any] = Branch() if node.is_map else []
    for entry in node.entries:
        if isinstance(entry, syntax.Comment):
            entries += _convert_comments([entry])
            continue
        if entry.key and entry.key.comment:
            entries.append(Comment(entry.key.comment[1:]))
        if entry.value.comment:
            entries.append(Comment(entry.value.comment[1:], is_inline=True))
        if entry.key is None:
            entries.append(_build_tree(entry.value))
        elif isinstance(entry.key, syntax.Scalar):
            entries.append(Item(entry.key.value, _build_tree(entry.value)))
        else:
            raise BuildError("each key of a SOPS file must be a string")
    return entries


def _convert_comments(comments: Iterable[syntax.Comment]) -> Iterator[Comment]:
    return (Comment(line[1:]) for comment in comments for line in comment.lines if line)


def _build_syntax_root(branch: Branch) -> syntax.Root:
    if branch.items() or not branch:
        return syntax.Root(_build_syntax_node(branch))
    lines = [f"#{comment.text}" for comment in branch if isinstance(comment, Comment)]
    return syntax.Root(_build_syntax_node(Branch()), head_comments=[syntax.Comment(lines)])


def _build_syntax_node(value: Any) -> syntax.Node:
    """Convert the SOPS tree `value` to a YAML syntax node."""
    if not isinstance(value, list):
        return _build_syntax_scalar(value)
    node = syntax.Collection(isinstance(value, Branch))
    inline_comment = ""
    for entry in value:
        if isinstance(entry, Comment):
            if entry.is_inline:
                inline_comment = "#" + entry.text
            else:
                node.entries.append(syntax.Comment(["#" + line for line in entry.text.split("\n")]))
            continue
        child = _build_syntax_node(entry.value if isinstance(entry, Item) else entry)
        child.comment, inline_comment = inline_comment, ""
        if isinstance(entry, Item):
            node.entries.append(syntax.Entry(_build_syntax_scalar(entry.key), child))
            continue
        # The leading comments of a list item are printed above its dash.
        while isinstance(child, syntax.Collection) and isinstance(
            next(iter(child.entries), 0), syntax.Comment
        ):
            node.entries.append(child.entries.pop(0))
        node.entries.append(syntax.Entry(None, child))
    return node


def _build_syntax_scalar(value: Any) -> syntax.Scalar:
    if isinstance(value, float):
        return syntax.Scalar(_NON_FINITE_FLOATS.get(repr(value)) or format_float(value))
    if isinstance(value, Timestamp) or not isinstance(value, str):
        return syntax.Scalar(get_source_text(value))
    try:
        value.encode()
    except UnicodeEncodeError:
        encoded = fill(b64encode(to_bytes(value)).decode(), 70)
        if "\n" in encoded:
            return syntax.Scalar(encoded + "\n", "|", tag="!!binary")
        return syntax.Scalar(encoded, tag="!!binary")
    return syntax.Scalar(value, "|" if "\n" in value else '"' if is_ambiguous(value) else "")
