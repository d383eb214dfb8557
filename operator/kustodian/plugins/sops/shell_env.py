"""Parses env files as KSOPS does, with shell-style quotes, comments and `$NAME` references."""

import re

from kustodian.sdk import BuildError

_MAX_EXPANSION_BYTES = 2**20
_ASSIGNMENT = re.compile(
    r"""\s*+(?:\#[^\n]*+\s*+)*
    (?: (?:export[ \t]+)? (?P<key>[-.\w]+) [ \t]*[=:][ \t]*+
        (?: '(?P<single_quoted>.*?)(?<!\\)'
          | "(?P<double_quoted>.*?)(?<!\\)"
          | (?!["'])(?P<unquoted>[^\n]*) )
    )?""",
    re.VERBOSE | re.DOTALL,
)
_TRAILING_COMMENT = re.compile(r"(.*)[ \t]#")
_ESCAPE = re.compile(r"\\([^$])")
_REFERENCE = re.compile(r"(\\)?\$(\()?\{?([A-Z0-9_]*)\}?")


def parse_shell_env(data: bytes, file: str) -> dict[str, str]:
    """Parse `data`, the content of `file`. `$NAME` refers to an earlier line, never to the environment."""
    try:
        source = data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise BuildError("the file is not UTF-8; list it under binaryFiles", file=file) from None
    variables: dict[str, str] = {}
    remaining_bytes = _MAX_EXPANSION_BYTES

    def expand_reference(reference: re.Match[str]) -> str:
        nonlocal remaining_bytes
        backslash, parenthesis, name = reference.groups()
        if backslash or parenthesis or not name:
            return reference[0].removeprefix("\\")
        value = variables.get(name, "")
        if (remaining_bytes := remaining_bytes - len(value)) < 0:
            raise BuildError("variable expansion exceeds the limit of 1 MiB", file=file)
        return value

    offset = 0
    while (match := _ASSIGNMENT.match(source, offset)) and match["key"]:
        offset = match.end()
        if match["single_quoted"] is not None:
            value = match["single_quoted"]
        elif match["double_quoted"] is not None:
            value = _REFERENCE.sub(expand_reference, _ESCAPE.sub(_decode_escape, match["double_quoted"]))
        else:
            comment_match = _TRAILING_COMMENT.match(match["unquoted"])
            unquoted = comment_match[1] if comment_match else match["unquoted"]
            value = _REFERENCE.sub(expand_reference, unquoted.strip())
        variables[match["key"]] = value
    if match and match.end() < len(source):
        line = source.count("\n", 0, match.end()) + 1
        raise BuildError("expected KEY=value, with no unterminated quote", file=file, line=line)
    return variables


def _decode_escape(escape: re.Match[str]) -> str:
    return {"n": "\n", "r": "\r"}.get(escape[1], escape[1])
