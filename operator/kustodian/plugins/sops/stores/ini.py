"""The INI store, in the dialect of go-ini. In the tree, a comment follows its key or starts its section."""

import re
from collections.abc import Iterator
from itertools import pairwise

from kustodian.errors import BuildError
from kustodian.plugins.sops.stores.flat import split_lines, unflatten_metadata
from kustodian.plugins.sops.tree import Branch, Comment, Document, Item, to_bytes

_DEFAULT_SECTION = "DEFAULT"
_STATEMENT = re.compile(
    r'''\s*(?:
        (?P<comment>[;\#][^\n]*)
      | \[(?P<section>[^\n]*)\]
      | (?P<key>""".+?"""|`.+?`|[^=:\n]+)[ \t]*[=:][ \t]*
        (?:"""(?P<multiline>(?s:.*?))"""(?=[^"\n]*$) | `(?P<raw>[^`]*)` | (?P<value>[^;\#\n]*))
      | \Z
    )''',
    re.VERBOSE | re.MULTILINE,
)


def parse_candidates(data: bytes) -> list[list[Document]]:
    """Parse `data` as one document whose items are the sections."""
    source = "\n".join(split_lines(data)).strip()
    section = Branch()
    sections = Branch([Item(_DEFAULT_SECTION, section)])
    comments: list[str] = []
    offset = 0
    while offset < len(source):
        statement = _STATEMENT.match(source, offset)
        if statement is None:
            line = source.count("\n", 0, len(source) - len(source[offset:].lstrip())) + 1
            raise BuildError("expected key = value, a [section] or a comment", line=line)
        offset = statement.end()
        if statement["comment"]:
            comments.append(statement["comment"])
            continue
        if statement["section"] is None:
            section.append(Item(_strip_quotes(statement["key"].strip(), '"""', "`"), _parse_value(statement)))
        else:
            sections.append(Item(statement["section"], section := Branch()))
        if comments:
            section.append(Comment("\n".join(comments).lstrip(comments[0][0] + " ")))
            comments.clear()
    metadata = sections.get("sops") or Branch()
    return [[Document(sections.omit_key("sops"), unflatten_metadata(metadata.items()))]]


def _parse_value(statement: re.Match[str]) -> str:
    if statement["value"] is None:
        return statement["multiline"] or statement["raw"] or ""
    return _strip_quotes(statement["value"].strip(), '"', "'")


def _strip_quotes(token: str, *quotes: str) -> str:
    for quote in quotes:
        if token.startswith(quote) and token.endswith(quote) and token.count(quote) == 2:
            return token[len(quote) : -len(quote)]
    return token


def serialize_branches(branches: list[Branch]) -> bytes:
    """Return `branches` as INI, with the values of each section aligned."""
    sections = ("".join(_format_section(*item)) for branch in branches for item in branch.items())
    return to_bytes("\n".join(filter(None, sections)))


def _format_section(name: str, section: Branch) -> Iterator[str]:
    if section:
        yield from _format_comment(section[0])
    if name != _DEFAULT_SECTION:
        yield f"[{name}]\n"
    width = max((len(to_bytes(_format_key(item.key))) for item in section.items()), default=0)
    for entry, next_entry in pairwise([*section, None]):
        if isinstance(entry, Item):
            yield from _format_comment(next_entry)
            key = _format_key(entry.key)
            yield f"{key}{' ' * (width - len(to_bytes(key)))} = {_format_value(str(entry.value))}\n"


def _format_comment(entry: object) -> Iterator[str]:
    """Yield the lines of `entry` if it is a comment."""
    for line in entry.text.split("\n") if isinstance(entry, Comment) and entry.text else ():
        yield f"{line[0]} {line[1:].strip()}\n" if line.startswith((";", "#")) else f"; {line}\n"


def _format_key(key: str) -> str:
    if re.search('["=:]', key):
        return f"`{key}`"
    return f'"""{key}"""' if "`" in key else key


def _format_value(value: str) -> str:
    if re.search("[\n`]", value):
        return f'"""{value}"""'
    if re.search("[;#]", value):
        return f"`{value}`"
    return value if value == value.strip() else f'"{value}"'
