"""Label selectors in the syntax of `kubectl -l`."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from kustodian.errors import BuildError

_TOKEN_CHARACTER = r"[^\s!=<>(),]"
_REQUIREMENT_PATTERN = rf"""\s*(?:
    !\s*(?P<absent>{_TOKEN_CHARACTER}+)
  | (?P<key>{_TOKEN_CHARACTER}+) (?:
        \s*(?P<comparison>==|=|!=|<|>)\s*(?P<value>{_TOKEN_CHARACTER}*)
      | \s+(?P<set>in|notin)\s*\((?P<values>(?:{_TOKEN_CHARACTER}|[\s,])*)\)
    )?
)\s*(?:,(?=\s*\S)|$)"""
_SET_OPERATORS = {"=": "in", "==": "in", "!=": "notin"}


class Requirement(NamedTuple):
    """One comma-separated condition of a label selector."""

    key: str
    operator: str  # in, notin, exists, absent, < or >
    values: frozenset[str] = frozenset()

    def matches(self, labels: Mapping[str, str]) -> bool:
        """Return whether `labels` satisfy this requirement."""
        value = labels.get(self.key)
        if self.operator in ("in", "notin"):
            return (value in self.values) == (self.operator == "in")
        if self.operator in ("exists", "absent"):
            return (value is not None) == (self.operator == "exists")
        if value is None or not value.removeprefix("-").isdecimal():
            return False
        bound = int(next(iter(self.values)))
        return int(value) < bound if self.operator == "<" else int(value) > bound


class LabelSelector:
    """A parsed label selector. An empty selector matches all labels."""

    def __init__(self, text: str) -> None:
        self.requirements: list[Requirement] = []
        position, end = 0, len(text.rstrip())
        while position < end:
            match = re.compile(_REQUIREMENT_PATTERN, re.VERBOSE).match(text, position)
            if not match or (match["comparison"] in ("<", ">") and not match["value"].isdecimal()):
                raise BuildError(f'"{text}" is not a label selector: cannot parse "{text[position:]}"')
            self.requirements.append(_build_requirement(match))
            position = match.end()

    def matches(self, labels: Mapping[str, str]) -> bool:
        """Return whether `labels` satisfy every requirement."""
        return all(requirement.matches(labels) for requirement in self.requirements)


def _build_requirement(match: re.Match[str]) -> Requirement:
    if match["absent"]:
        return Requirement(match["absent"], "absent")
    if match["set"]:
        return Requirement(match["key"], match["set"], frozenset(map(str.strip, match["values"].split(","))))
    if comparison := match["comparison"]:
        return Requirement(
            match["key"], _SET_OPERATORS.get(comparison, comparison), frozenset([match["value"]])
        )
    return Requirement(match["key"], "exists")
