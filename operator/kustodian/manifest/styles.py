"""Quoting styles of the scalars that a build writes. They determine the type of a later patch's value."""

from typing import Any

from kustodian.errors import BuildError
from kustodian.manifest.quoting import is_ambiguous
from kustodian.manifest.scalars import format_float, narrow_float
from kustodian.manifest.values import (
    KeywordScalar,
    QuotedString,
    SourceFloat,
    SourceInt,
    get_source_text,
    is_null,
    plain,
)


def quote_if_needed(text: str) -> str:
    """Return `text` as a `QuotedString` if a YAML file would have to quote it, or else as a plain string."""
    return QuotedString(text) if "\n" in text or is_ambiguous(text) else str(text)


def copy_style(old: Any, new: Any) -> Any:
    """Return the scalar `new` with the quoting style of `old`, the scalar that it replaces."""
    if type(old) is QuotedString:
        return QuotedString(get_source_text(new))
    return str(new) if type(new) is QuotedString else new


def mark_untyped(scalar: Any) -> Any:
    """Mark `scalar`, if it is a number or a boolean, as untyped.

    Kustomize stores only the text of such a value in a new field, and infers the type during serialization.
    """
    value = plain(scalar)
    if isinstance(value, bool):
        marked: Any = KeywordScalar(get_source_text(scalar), value)
    elif isinstance(value, int | float):
        marked = (SourceInt if isinstance(value, int) else SourceFloat)(value)
        marked.text = get_source_text(scalar)
    else:
        return scalar
    marked.is_untyped = True
    return marked


def is_untyped(scalar: Any) -> bool:
    """Return whether `scalar` was marked by `mark_untyped`."""
    return hasattr(scalar, "is_untyped")


def normalize_styles(node: Any) -> Any:
    """Return `node` as it is after a round trip through JSON, which discards the source text of scalars."""
    if type(node) is dict:
        return {key: normalize_styles(value) for key, value in node.items()}
    if type(node) is list:
        return [normalize_styles(item) for item in node]
    if isinstance(node, str):
        return quote_if_needed(node)
    return narrow_float(plain(node)) if isinstance(node, float) else plain(node)


def get_scalar_text(node: Any) -> str:
    """Return the source text of `node`, or an empty string for null. Raise `BuildError` for a collection."""
    if isinstance(node, dict | list):
        raise BuildError("must be a scalar, not a map or a list")
    return "" if is_null(node) else get_source_text(node)


def format_number(number: float | KeywordScalar) -> str:
    """Format a `number` or a boolean as the build output does."""
    value = normalize_styles(number)
    return format_float(value) if isinstance(value, float) else get_source_text(value)
