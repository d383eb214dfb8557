"""Edits YAML or JSON that is embedded in a string, and serializes it again as kustomize does."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from kustodian.errors import BuildError
from kustodian.manifest.json_codec import encode_go_json
from kustodian.manifest.libyaml_parser import resolve_scalar_event
from kustodian.manifest.load import decode_text, load_documents
from kustodian.manifest.scalars import format_key, resolve_scalar
from kustodian.manifest.syntax import Collection, Entry, Node, Scalar, parse_syntax_tree
from kustodian.manifest.syntax_printer import format_syntax_tree
from kustodian.manifest.values import QuotedString, get_source_text, plain


def edit_embedded(text: str, edit: Callable[[Any], Any]) -> str:
    """Return `text` with its first document replaced by the result of calling `edit` on it.

    `edit` must not mutate its argument. YAML keeps its comments, styles and key order; JSON keys are sorted.
    """
    try:
        documents = load_documents(text)
    except BuildError as error:
        location = f" at line {error.line}" if error.line else ""
        raise BuildError(f"the string is not YAML or JSON{location}: {error.message}") from None
    if not documents:
        raise BuildError("the string contains no YAML or JSON document")
    old_value = documents[0].content
    new_value = edit(old_value)
    if text.lstrip().startswith(("{", "[")):
        indent = "  " if "\n" in text and "  " in text else None
        values = [new_value, *(document.content for document in documents[1:])]
        return "\n".join(encode_go_json(plain(value), indent, sort_keys=True) for value in values)
    # Kustomize would drop every document but the first.
    roots = [root for root in parse_syntax_tree(decode_text(text)) if root.node != Scalar("")]
    roots[0].node = _update_node(roots[0].node, old_value, new_value)
    return format_syntax_tree(roots, indent_width=2, indent_lists=False).strip()


def _update_node(node: Node, old_value: Any, new_value: Any) -> Node:
    """Return `node`, the syntax of `old_value`, changed to represent `new_value`."""
    if new_value is old_value:
        return node
    if isinstance(node, Collection) and type(new_value) is type(old_value):
        return replace(
            node, entries=_update_entries(node, _get_children(old_value), _get_children(new_value))
        )
    if isinstance(node, Scalar) and isinstance(new_value, str):
        return replace(node, value=new_value, style=node.style or _select_style(str(new_value)))
    return replace(_build_node(new_value), anchor=node.anchor, comment=node.comment)


def _get_children(value: Any) -> dict[Any, Any]:
    return value if isinstance(value, dict) else dict(enumerate(value))


def _update_entries(
    node: Collection, old_children: dict[Any, Any], new_children: dict[Any, Any]
) -> list[Any]:
    entries: list[Any] = []
    explicit_keys: set[str | int] = set()
    for entry in node.entries:
        if isinstance(entry, Entry):
            key = (
                format_key(resolve_scalar_event(entry.key))
                if isinstance(entry.key, Scalar)
                else len(explicit_keys)
            )
            explicit_keys.add(key)
            if key in new_children:
                entry = Entry(entry.key, _update_node(entry.value, old_children.get(key), new_children[key]))
            elif key in old_children:
                continue
        entries.append(entry)
    # A value inherited through a merge key needs an explicit entry only if it has changed.
    changed_children = {
        key: value
        for key, value in new_children.items()
        if key not in old_children or old_children[key] is not value
    }
    return entries + [
        _build_entry(key, value) for key, value in changed_children.items() if key not in explicit_keys
    ]


def _build_entry(key: str | int, value: Any) -> Entry:
    return Entry(_build_node(key) if isinstance(key, str) else None, _build_node(value))


def _build_node(value: Any) -> Node:
    if isinstance(value, (dict, list)):
        return Collection(
            isinstance(value, dict), [_build_entry(*child) for child in _get_children(value).items()]
        )
    return Scalar(value, _select_style(value)) if isinstance(value, str) else Scalar(get_source_text(value))


def _select_style(text: str) -> str:
    if "\n" in text:
        return "|"
    return '"' if type(text) is QuotedString or resolve_scalar(text) is not text else ""
