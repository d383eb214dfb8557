"""Semantic versions and ranges, with the results of Masterminds/semver, which Helm and Flux use."""

import re
from collections.abc import Iterable
from typing import NamedTuple, Self

from kustodian.errors import BuildError

_IDENTIFIERS = r"[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*"
_SUFFIX = rf"(?:-(?P<prerelease>{_IDENTIFIERS}))?(?:\+{_IDENTIFIERS})?"
_VERSION = re.compile(rf"v?(?P<core>[0-9]{{1,20}}(?:\.[0-9]{{1,20}}){{0,2}}){_SUFFIX}")
_COMPONENT = "(?:[0-9]{1,20}|[xX*])"
_COMPARISON = re.compile(
    rf"(?P<operator>[<>!]=|=[<>]|~>|[=<>~^]?)\s*v?(?P<core>{_COMPONENT}(?:\.{_COMPONENT}){{0,2}}){_SUFFIX}"
    r"(?:\s*,\s*(?=\S)|\s+|\Z)"
)
_HYPHEN_RANGE = re.compile(r"(?<![^\s,])([^\s,]+)\s+-\s+([^\s,]+)")
_OPERATOR_ALIASES = {"": "=", "=>": ">=", "=<": "<=", "~>": "~"}
_MAX_LENGTH = 512


class Version(NamedTuple):
    """A version without its build metadata. Tuple order is semantic version precedence."""

    core: tuple[int, ...]
    """The major, minor and patch numbers."""
    is_release: bool
    prerelease: tuple[tuple[bool, int | str], ...]
    """Each identifier, after whether it is alphanumeric. Those sort above numeric ones."""


def parse_version(text: str) -> Version | None:
    """Parse `text`, which may have a `v` prefix and omit minor and patch. Return None if it is no version."""
    match = _VERSION.fullmatch(text) if len(text) <= _MAX_LENGTH else None
    return _create_version(match["core"].split("."), match["prerelease"]) if match else None


class _Comparison(NamedTuple):
    operator: str
    operand: Version
    precision: int
    """The number of components of `operand` that are neither omitted nor wildcards."""

    def is_satisfied_by(self, version: Version) -> bool:
        operand, precision = self.operand, self.precision
        is_partial = precision < 3

        def shares_prefix(length: int) -> bool:
            return version.core[:length] == operand.core[:length]

        match self.operator:
            case "<":
                return version < operand
            case ">=":
                return version >= operand
            case ">" if precision in (1, 2):
                return version.core[:precision] > operand.core[:precision]
            case ">":
                return version > operand
            case "<=" if is_partial:
                return version.core[: precision or 2] <= operand.core[: precision or 2]
            case "<=":
                return version <= operand
            case "!=" if precision in (1, 2):
                return not shares_prefix(precision) or (precision == 2 and version[1:] != operand[1:])
            case "!=":
                return version != operand
            case "=" if not is_partial:
                return version == operand
            case "^":
                first_nonzero = next((index for index, number in enumerate(operand.core) if number), 2)
                return version >= operand and shares_prefix(min(first_nonzero + 1, precision or 3))
            case _:
                is_unbounded = precision == 3 and not any(operand.core)
                return version >= operand and (is_unbounded or shares_prefix(min(precision, 2)))


class VersionRange(NamedTuple):
    """Alternatives, each of which is a list of comparisons that must all hold."""

    alternatives: list[list[_Comparison]]

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse a range such as `>=1.2 <2 || ^3`, or raise BuildError."""
        alternatives = list(map(_parse_comparisons, text.split("||"))) if len(text) <= _MAX_LENGTH else [[]]
        if not all(alternatives):
            raise BuildError(f'"{text[:100]}" is not a semver range such as ">=1.2 <2", "^1.4" or "1.x"')
        return cls(alternatives)

    def contains_version(self, version: Version) -> bool:
        """Return whether `version` matches. A prerelease matches only an alternative that names one."""
        return any(
            (version.is_release or not all(comparison.operand.is_release for comparison in comparisons))
            and all(comparison.is_satisfied_by(version) for comparison in comparisons)
            for comparisons in self.alternatives
        )

    def select_highest(self, names: Iterable[str]) -> str | None:
        """Return the highest of `names` in this range. Of `v1.2` and `v1.2.0`, the longer name wins."""
        matches = [
            (version, len(name), name)
            for name in names
            if (version := parse_version(name)) and self.contains_version(version)
        ]
        return max(matches)[2] if matches else None


def _parse_comparisons(text: str) -> list[_Comparison]:
    """Return the comparisons in `text`, or an empty list if it is invalid."""
    text = _HYPHEN_RANGE.sub(r">=\1 <=\2", text.strip())
    comparisons, offset = [], 0
    while offset < len(text):
        if not (match := _COMPARISON.match(text, offset)):
            return []
        components = match["core"].split(".")
        precision = next((index for index, part in enumerate(components) if not part.isdecimal()), None)
        numbers = components[:precision]
        if not (operand := _create_version(numbers, match["prerelease"])):
            return []
        operator = _OPERATOR_ALIASES.get(match["operator"], match["operator"])
        comparisons.append(_Comparison(operator, operand, len(numbers)))
        offset = match.end()
    return comparisons


def _create_version(numbers: list[str], prerelease: str | None) -> Version | None:
    """Return None if a numeric identifier of `prerelease` has a leading zero."""
    identifiers = prerelease.split(".") if prerelease else []
    if any(part.isdecimal() and part != str(int(part)) for part in identifiers):
        return None
    return Version(
        (*map(int, numbers), 0, 0, 0)[:3],
        not identifiers,
        tuple((False, int(part)) if part.isdecimal() else (True, part) for part in identifiers),
    )
