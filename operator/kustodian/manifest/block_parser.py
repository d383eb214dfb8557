"""Fast parser for block-style YAML, the style of nearly all manifests.

One regular expression splits the text into entries: a line, plus the lines that continue its value. Manifests
are repetitive, so each distinct entry is parsed once. This parser never reports a syntax error. Anything that
it does not support raises `UnsupportedSyntaxError` internally, and the caller falls back to libyaml.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, takewhile
from operator import itemgetter
from typing import Any

from kustodian.manifest.block_entries import ITEM_KEY, VALUE_KEY, EntryCache, Token, UnsupportedSyntaxError
from kustodian.manifest.limits import MAX_DEPTH
from kustodian.manifest.quoting import find_special_characters
from kustodian.manifest.scalars import YAML_1_1_BOOLEANS, narrow_float
from kustodian.manifest.values import EMPTY_NULL, plain

_ENTRY_PATTERN = re.compile(
    r"""((\ *+)(?:
        (?:\#.*+|-\ *+)?\n                                      # blank, a comment, or only a dash
      | (?:-(\ ++))? [^:\n]*+ (?::(?![ \n])[^:\n]*+)* :         # a key, and then
          (?: \ *+(?:\#.*+)?\n                                  #   no value, or
            | .*+\n (?:\2(?(3)\ \3)\ .*+\n|\ *+\n)* )          #   a value and its indented lines
      | -\ .*+\n (?:\2\ .*+\n|\ *+\n)*                         # an item
      | .*+\n (?:\2.*+\n|\ *+\n)*                              # a value on the line after its key
    ))""",
    re.VERBOSE,
)
_UNSUPPORTED_CHARACTERS = "\ufeff\u2028\u2029\ufffe\uffff"


def parse_block_yaml(
    text: str, config: bool, entry_cache: EntryCache | None = None
) -> list[tuple[Any, int]] | None:
    """Return each document of `text` with its first line number, or None if `text` needs the full parser."""
    if any(
        (char < "\xa0" and char != "\t") or char in _UNSUPPORTED_CHARACTERS
        for char in find_special_characters(text)
    ):
        return None
    if entry_cache is None:
        entry_cache = EntryCache()
    documents = []
    line, counted_offset = 1, 0
    try:
        for start, end in _find_document_spans(text):
            entries = _split_entries(text, start, end)
            content = _build_document(chain.from_iterable(map(entry_cache.__getitem__, entries)))
            if content is not EMPTY_NULL:
                start += sum(map(len, takewhile(lambda entry: not entry_cache[entry], entries)))
                line, counted_offset = line + text.count("\n", counted_offset, start), start
                documents.append((_convert_to_config(content) if config else content, line))
    except UnsupportedSyntaxError:
        return None
    return documents


def _find_document_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end offsets of each document between `---` separators."""
    start = 0
    separator = 0 if text.startswith("---") else text.find("\n---") + 1 or None
    while separator is not None:
        yield start, separator
        start = text.find("\n", separator) + 1 or len(text)
        line_remainder = text[separator + 3 : start]
        if line_remainder.strip(" \n")[:1] not in ("", "#") or line_remainder.startswith("#"):
            raise UnsupportedSyntaxError
        separator = text.find("\n---", start - 1) + 1 or None
    yield start, len(text)


def _split_entries(text: str, start: int, end: int) -> list[str]:
    if start == end or text[end - 1] == "\n":
        return list(map(itemgetter(0), _ENTRY_PATTERN.findall(text, start, end)))
    *entries, last_entry = _split_entries(text[start:end] + "\n", 0, end - start + 1)
    return [*entries, last_entry[:-1]]  # The input has no final newline, so a block scalar gets none.


def _build_document(tokens: Iterable[Token]) -> Any:
    """Assemble `tokens` into nested dicts and lists according to their levels."""
    root = node = [EMPTY_NULL]
    current_level: int = -1
    last_key: Any = 0
    parents: list[tuple[Any, int]] = []
    for level, key, value in tokens:
        if level < current_level:
            while level < current_level:
                node, current_level = parents.pop()
            if level != current_level:
                raise UnsupportedSyntaxError
        elif level > current_level:
            if node[last_key] is not EMPTY_NULL or len(parents) > MAX_DEPTH // 2 - 1:
                raise UnsupportedSyntaxError
            if key is VALUE_KEY:
                node[last_key] = value
                continue
            parents.append((node, current_level))
            child: Any = [] if key is ITEM_KEY else {}
            node[last_key] = child
            node, current_level = child, level
        if key is ITEM_KEY:
            node.append(value)
        elif key in node or key is VALUE_KEY:
            raise UnsupportedSyntaxError
        else:
            node[key] = value
        last_key = key
    return root[0]


def _convert_to_config(node: Any) -> Any:
    """Convert `node` to the configuration dialect: plain types and YAML 1.1 booleans."""
    if type(node) is str:
        return YAML_1_1_BOOLEANS.get(node, node)
    if isinstance(node, list):
        return [_convert_to_config(item) for item in node]
    if isinstance(node, dict):
        if not YAML_1_1_BOOLEANS.keys().isdisjoint(node):
            raise UnsupportedSyntaxError
        return {key: _convert_to_config(value) for key, value in node.items()}
    return narrow_float(plain(node)) if isinstance(node, float) else plain(node)
