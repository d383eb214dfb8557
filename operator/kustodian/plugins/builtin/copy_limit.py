"""Limits the number of values that one step copies. Copying a map into itself doubles its size each time."""

from typing import Any

from kustodian.sdk import BuildError

MAX_COPIED_VALUES = 1_000_000


def count_copied_values(value: Any, previous_count: int = 0) -> int:
    """Return `previous_count` plus the number of nodes in `value`. Raise `BuildError` above the limit."""
    total_count = previous_count + _count_nodes(value)
    if total_count > MAX_COPIED_VALUES:
        raise BuildError(f"it copies more than {MAX_COPIED_VALUES:,} values, which is the limit")
    return total_count


def _count_nodes(node: Any) -> int:
    children = node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    return 1 + sum(map(_count_nodes, children))
