"""Matches the regular expressions of kustomizations with RE2, which runs in linear time."""

from collections.abc import Callable
from functools import lru_cache

from kustodian.errors import BuildError

_METACHARACTERS_EXCEPT_DOT = frozenset("\\^$*+?()[]{}|")


def is_literal(pattern: str) -> bool:
    """Return whether `pattern` has no metacharacter."""
    return "." not in pattern and _METACHARACTERS_EXCEPT_DOT.isdisjoint(pattern)


def is_dotted_literal(pattern: str) -> bool:
    """Return whether `pattern` has no metacharacter but the dot, like most host and image names."""
    return _METACHARACTERS_EXCEPT_DOT.isdisjoint(pattern)


def extract_literals(pattern: str) -> list[str]:
    """Return all full matches of a `pattern` such as `web`, `^web$` or `(web|api)`; for others, none."""
    pattern = pattern.removeprefix("^").removesuffix("$")
    alternatives = (pattern[1:-1] if pattern.startswith("(") and pattern.endswith(")") else pattern).split(
        "|"
    )
    return alternatives if all(literal and is_literal(literal) for literal in alternatives) else []


def regex_fullmatch(pattern: str, text: str) -> bool:
    """Return whether `pattern` matches all of `text`."""
    # Nearly every pattern is a name or a prefix, for which importing RE2 would cost more than the build.
    if pattern == text and is_dotted_literal(pattern):
        return True
    if is_dotted_literal(prefix := pattern.removesuffix(".*")):
        head = text if prefix == pattern else text[: len(prefix)]
        return len(prefix) == len(head) and all(
            expected in (".", actual) for expected, actual in zip(prefix, head, strict=True)
        )
    if literals := extract_literals(pattern):
        return text in literals
    return regex_search(f"^(?:{pattern})$", text)


def regex_search(pattern: str, text: str) -> bool:
    """Return whether `pattern` matches a substring of `text`."""
    return pattern in text if is_literal(pattern) else _compile_search(pattern)(text) is not None


@lru_cache(maxsize=1024)
def _compile_search(pattern: str) -> Callable[[str], object]:
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        search: Callable[[str], object] = re2.compile(pattern, options).search
    except re2.error as error:
        reason = error.args[0].decode(errors="replace")
        raise BuildError(
            f'"{pattern[:200]}" is not a regular expression in RE2 syntax: {reason[:200]}'
        ) from None
    return search
