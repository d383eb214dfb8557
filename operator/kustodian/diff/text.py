"""Formats the field changes of a diff as lines, for the terminal, a pull request and the dashboard."""

import re
from collections.abc import Iterator
from difflib import unified_diff
from itertools import islice
from typing import Any

from kustodian.delivery.model.paths import ABSENT
from kustodian.diff.masking import MASK
from kustodian.diff.report import Difference
from kustodian.manifest.dump import dump_documents

_QUOTED_MASK_PATTERN = re.compile(f"'({re.escape(MASK)}[ a-z()]*)'$")


def format_field_lines(difference: Difference) -> Iterator[str]:
    """Yield the changed fields of `difference`. Each line starts with `+`, `-`, `@` or a space."""
    for change in difference.fields:
        if lines := _diff_multiline_strings(change.before, change.after):
            yield f"    {change.path}: |"
            yield from lines
            continue
        for sign, value in (("-", change.before), ("+", change.after)):
            if value is not ABSENT:
                first_line, *other_lines = _format_yaml_lines(value)
                yield f"{sign}   {change.path}:{first_line}"
                yield from (f"{sign}   {line}" for line in other_lines)


def _diff_multiline_strings(before: Any, after: Any) -> list[str]:
    """Return the unified diff of `before` and `after`, or no lines unless both are multiline strings."""
    if not all(isinstance(value, str) and "\n" in value for value in (before, after)):
        return []
    lines = islice(unified_diff(before.split("\n"), after.split("\n"), n=2, lineterm=""), 2, None)
    return [line if line[0] == "@" else f"{line[0]}     {line[1:]}".rstrip() or " " for line in lines]


def _format_yaml_lines(value: Any) -> list[str]:
    """Return the YAML lines of `value` as they follow a mapping key, with masks unquoted."""
    output = dump_documents([{"_": value}]).decode().removeprefix("_:").removesuffix("\n")
    return [_QUOTED_MASK_PATTERN.sub(r"\1", line) for line in output.split("\n")]
