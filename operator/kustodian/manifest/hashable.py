"""Makes JSON values hashable, so that a search in a list can use a set or a dict."""

from collections.abc import Hashable
from typing import Any


def to_hashable(value: Any) -> Hashable:
    """Return a key for `value`. Two keys are equal exactly if their values are."""
    if isinstance(value, dict):
        return frozenset((name, to_hashable(child)) for name, child in value.items())
    return tuple(map(to_hashable, value)) if isinstance(value, list) else value
