"""Merges the ConfigMaps and Secrets of `spec.substitute.from`, for both the operator and the CLI."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple


class VariableSource(NamedTuple):
    """The decoded entries of one ConfigMap or Secret."""

    entries: Mapping[str, str]
    is_secret: bool


def merge_variables(sources: Iterable[VariableSource]) -> tuple[dict[str, str], frozenset[str]]:
    """Return the merged variables of `sources`, and the names of those whose value is from a Secret.

    A later source overrides an earlier one.
    """
    variables: dict[str, str] = {}
    secret_names: set[str] = set()
    for entries, is_secret in sources:
        variables.update(entries)
        if is_secret:
            secret_names.update(entries)
        else:
            secret_names.difference_update(entries)
    return variables, frozenset(secret_names)
