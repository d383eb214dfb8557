"""Tokenizes one entry of block-style YAML. `block_parser` splits the entries and assembles the tokens."""

from itertools import pairwise
from typing import Any

from kustodian.errors import BuildError
from kustodian.manifest.limits import MAX_DEPTH
from kustodian.manifest.scalars import resolve_scalar
from kustodian.manifest.values import EMPTY_NULL, QuotedString

Token = tuple[int, Any, Any]
"""A `(level, key, value)` triple.

The level is twice the column, plus one for a dash, because a list may start in the column of its own key.
"""

ITEM_KEY = -1
"""The key of a list item token. It is also the index of the item just appended."""
VALUE_KEY = object()
"""The key of a token for a value that starts on a line after its key."""

_UNPARSED: Any = object()  # The fast path cannot parse the value.
_INDICATORS = frozenset("-?:,[]{}#&*!|>'\"%@`")
_MAX_KEY_LENGTH = 1000
_FLOW_INDICATORS = frozenset("[]{}:?")


class UnsupportedSyntaxError(Exception):
    """The text is invalid, or uses YAML syntax that the block parser does not support."""


class EntryCache(dict[str, tuple[Token, ...]]):
    """Maps the text of an entry to its tokens, which it computes on first access."""

    def __init__(self) -> None:
        self._key_cache: dict[str, str] = {}

    def __missing__(self, entry: str) -> tuple[Token, ...]:
        tokens = self[entry] = self._tokenize(entry)
        return tokens

    def _tokenize(self, entry: str) -> tuple[Token, ...]:
        line, newline, continuation = entry.partition("\n")
        content = line.lstrip(" ")
        if not content or content[0] == "#":
            return ()
        column = len(line) - len(content)
        dash_tokens: tuple[Token, ...] = ()
        if content[:2] in ("- ", "-"):
            dash_tokens = ((2 * column + 1, ITEM_KEY, EMPTY_NULL),)
            content = content[1:].lstrip(" ")
        if content[:1] == "\t":
            raise UnsupportedSyntaxError
        key_text, colon, value_text = (content + " ").partition(": ")
        key = self._key_cache.get(key_text) or self._parse_key(key_text) if colon else None
        if key:
            column = len(line) - len(content)
            value = _parse_value(value_text.strip(" "), newline + continuation, column, entry)
            return (*dash_tokens, (2 * column, key, value))
        if dash_tokens and (content[:1] not in ("|", ">") or not colon):
            value = _parse_value(content.rstrip(" "), newline + continuation, column, entry)
            return ((2 * column + 1, ITEM_KEY, value),)
        if dash_tokens or not column or content[0] in "|>":
            raise UnsupportedSyntaxError
        value = _parse_value(content.rstrip(" "), newline + continuation, column - 1, entry)
        return ((2 * column, VALUE_KEY, value),)

    def _parse_key(self, text: str) -> str | None:
        """Return the key that `text` denotes, or None unless it is a simple string key."""
        if not text or len(text) > _MAX_KEY_LENGTH or "\t" in text:
            return None
        if text[0] in "'\"":
            key = _parse_quoted_scalar(text) if text.endswith(text[0]) and "#" not in text else _UNPARSED
        elif _is_plain(text) and text[-1] != " " and text != "<<" and not text.startswith("..."):
            value = resolve_scalar(text)
            key = text if value is text or (text.isdigit() and type(value) is int) else _UNPARSED
        else:
            return None
        return None if key is _UNPARSED else self._key_cache.setdefault(text, str(key))


def _parse_value(text: str, continuation: str, column: int, entry: str) -> Any:
    """Parse the value of `entry`, whose key is at `column`.

    `text` is the part of the value on the first line, and `continuation` is everything from that line's
    newline on.
    """
    if not text or text[0] == "#":
        if continuation.strip(" \n"):
            raise UnsupportedSyntaxError
        return EMPTY_NULL
    if text[0] in "|>":
        value = _parse_block_scalar(text, continuation)
    elif "\t" in entry:
        value = _UNPARSED
    elif len(continuation) < 2 or (
        "#" in continuation and all(line.lstrip(" ")[:1] in "#" for line in continuation.split("\n"))
    ):
        value = _parse_single_line(text)
    elif _is_foldable(text, continuation):
        value = _parse_single_line(_fold_continuation(text, continuation))
    else:
        value = _UNPARSED
    return _parse_with_libyaml(text, continuation, column, entry) if value is _UNPARSED else value


def _is_foldable(text: str, continuation: str) -> bool:
    """Return whether joining the lines of a multi-line flow value preserves its meaning."""
    if text[0] in "'\"":
        return (
            "\\\n" not in text + continuation
            and "\\ " not in text + continuation
            and continuation.rstrip(" \n").endswith(text[0])
        )
    return "#" not in text and "#" not in continuation and (text[0] != "[" or "\\" not in text + continuation)


def _parse_single_line(text: str) -> Any:
    if text[0] in "'\"":
        return _parse_quoted_scalar(text)
    text = text.partition(" #")[0].rstrip(" ")
    if text[0] in "[{":
        return _parse_flow_collection(text)
    return resolve_scalar(text) if _is_plain(text) else _UNPARSED


def _is_plain(text: str) -> bool:
    if text[0] in _INDICATORS and (text[0] not in "-?:" or text[1:2] in " \n"):
        return False
    return ": " not in text and " #" not in text and text[-1] != ":" and ":\n" not in text


def _fold_continuation(text: str, continuation: str) -> str:
    return _join_lines([text, *[line.strip(" ") for line in continuation.rstrip(" \n").split("\n")[1:]]])


def _join_lines(lines: list[str]) -> str:
    """Join `lines` by YAML's folding rule: a line break becomes a space, and a blank line a newline."""
    if all(lines):
        return " ".join(lines)
    return lines[0] + "".join(
        " " + line if line and previous else line or "\n" for previous, line in pairwise(lines)
    )


def _parse_quoted_scalar(text: str) -> Any:
    """Parse a single-quoted or double-quoted scalar.

    Control characters cannot occur in `text`, so they serve as placeholders for escaped quotes and
    backslashes.
    """
    quote = text[0]
    masked = (
        text[1:].replace("''", "\1") if quote == "'" else text[1:].replace("\\\\", "\0").replace('\\"', "\1")
    )
    body, closing_quote, trailer = masked.partition(quote)
    if not closing_quote or (
        trailer and not (trailer[0] == " " and trailer.lstrip(" ")[0] == "#" and quote not in trailer)
    ):
        return _UNPARSED
    if quote == '"':
        body = body.replace("\\n", "\n").replace("\\t", "\t")
        if "\\" in body:
            return _UNPARSED
    return QuotedString(body.replace("\0", "\\").replace("\1", quote))


def _parse_block_scalar(header: str, continuation: str) -> Any:
    """Parse a literal or folded block scalar with a simple `header`."""
    body = continuation.rstrip("\n")
    indent = len(body) - len(body[1:].lstrip(" "))
    if header not in ("|", "|-", ">", ">-") or indent < 2 or body[indent : indent + 1] in "\n\t":
        return _UNPARSED
    text = body.replace(body[:indent], "\n")
    # Every line without the block's indentation must be empty.
    unindented_count = text.count("\n") - (len(body) - len(text)) // (indent - 1)
    if text[-1] == "\n" or (unindented_count and unindented_count != body.split("\n").count("") - 1):
        return _UNPARSED
    if header[0] == ">" and ("\n " in text or "\n\t" in text):
        return _UNPARSED
    text = text[1:] if header[0] == "|" else _join_lines(text[1:].split("\n"))
    return QuotedString(text + "\n" if len(header) == 1 and len(continuation) > len(body) else text)


def _parse_flow_collection(text: str) -> Any:
    """Parse an empty map or a one-line list of simple scalars."""
    if text in ("{}", "[]"):
        return {} if text == "{}" else []
    if text[0] + text[-1] != "[]" or "\n" in text:
        return _UNPARSED
    items = [item.strip(" ") for item in text[1:-1].rstrip(" ").removesuffix(",").split(",")]
    if not all(item and (item[0] in "'\"" or _FLOW_INDICATORS.isdisjoint(item)) for item in items):
        return _UNPARSED
    values = [_parse_single_line(item) for item in items]
    return _UNPARSED if _UNPARSED in values else values


def _parse_with_libyaml(text: str, continuation: str, column: int, entry: str) -> Any:
    """Parse only the value of `entry` with libyaml."""
    from kustodian.manifest.libyaml_parser import parse_yaml

    # Anchors, tags, folding and the depth limit all depend on context outside this entry.
    is_flow = text[0] in "[{"
    if text[0] in "&*!>" or (
        is_flow and (_has_node_properties(entry) or _count_opening_brackets(entry) > MAX_DEPTH // 2)
    ):
        raise UnsupportedSyntaxError
    value_source = entry[entry.partition("\n")[0].rindex(text) :]
    try:
        [(content, _)] = parse_yaml(f"{' ' * column}k: {value_source}", False)
        [value] = content.values()
    except BuildError, ValueError:
        raise UnsupportedSyntaxError from None
    return value


def _has_node_properties(text: str) -> bool:
    """Return whether `text` may contain an anchor, a tag or a merge key."""
    return "&" in text or "!" in text or "<<" in text


def _count_opening_brackets(text: str) -> int:
    return text.count("[") + text.count("{")
