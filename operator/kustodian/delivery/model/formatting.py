"""Formats lists for status and event messages."""

from collections.abc import Collection
from itertools import islice


def format_truncated_list(items: Collection[object], separator: str = ", ", limit: int = 5) -> str:
    """Join the first `limit` of `items` with `separator`, and append the count of the omitted ones."""
    parts = [str(item) for item in islice(items, limit)]
    return separator.join([*parts, f"and {len(items) - limit} more"] if len(items) > limit else parts)


def truncate_words(text: str, max_length: int) -> str:
    """Return the whole words of `text` that fit `max_length`. Redaction would miss a secret that is cut."""
    if len(text) <= max_length:
        return text
    head = text[:max_length]
    return head.removesuffix(head.rsplit(maxsplit=1)[-1]) + "…" if head[-1].strip() else head[:-1] + "…"
