"""Serializes objects to the exact bytes that `kustomize build` prints."""

from collections.abc import Iterable
from functools import cmp_to_key
from io import BytesIO
from typing import Any

from kustodian.errors import BuildError
from kustodian.manifest.quoting import (
    DEFAULT_WIDTH,
    MAX_SIMPLE_KEY_BYTES,
    UNLIMITED_WIDTH,
    format_string,
    has_line_break,
)
from kustodian.manifest.scalars import format_float, narrow_float
from kustodian.manifest.values import JsonObject, KeywordScalar, get_source_text


def dump_documents(objects: Iterable[JsonObject], width: int = DEFAULT_WIDTH) -> bytes:
    """Serialize `objects` as a YAML stream, folding long strings at column `width`."""
    printer = _Printer(width)
    output = BytesIO()
    for content in objects:
        if output.tell():
            output.write(b"---\n")
        output.write(printer.format_document(content).encode())
    return output.getvalue()


class _Printer:
    """Formats documents. Manifests are repetitive, so it caches key orders and formatted strings.

    Every chunk of output begins with the line break that precedes it.
    """

    def __init__(self, width: int) -> None:
        self._width = width
        self._chunks: list[str] = []
        self._layout_cache: dict[tuple[Any, ...], list[tuple[str, str, dict[str, str]]]] = {}
        self._entry_cache: dict[str, dict[str, str]] = {}

    def format_document(self, content: Any) -> str:
        if isinstance(content, dict) and content:
            self._write_mapping(content, 0, "\n")
        elif isinstance(content, list) and content:
            self._write_sequence(content, 0, "\n")
        else:
            self._chunks.append("\n" + _format_scalar(content, 2, self._width))
        self._chunks[0] = self._chunks[0][1:]
        self._chunks.append("\n")
        text = "".join(self._chunks)
        self._chunks.clear()
        # A block scalar that ends in U+2028 or U+2029 has already terminated its line.
        return text if text.isascii() else _remove_duplicate_line_breaks(text)

    def _write_mapping(self, node: JsonObject, indent: int, prefix: str) -> None:
        """Write `node`. `prefix` precedes the first key: a line break, the indentation and any dashes."""
        write = self._chunks.append
        layout_key = (prefix, *node)
        layout = self._layout_cache.get(layout_key) or self._build_layout(layout_key, indent)
        for key, key_prefix, entry_by_value in layout:
            value = node[key]
            if isinstance(value, str):
                entry = entry_by_value.get(value)
                if entry is None:
                    column = len(key_prefix) - key_prefix.rfind("\n")
                    entry = entry_by_value[value] = (
                        f"{key_prefix} {format_string(value, column, indent + 2, self._width)}"
                    )
                write(entry)
            elif not value or not isinstance(value, (dict, list)):
                write(f"{key_prefix} {_format_scalar(value, 0, 0)}")
            elif key_prefix[-2] in " \n":  # The colon after a long key is on its own line, like a dash.
                self._write_item(value, indent + 2, key_prefix + " ")
            elif isinstance(value, dict):
                write(key_prefix)
                self._write_mapping(value, indent + 2, _LINE_PREFIXES[indent + 2])
            else:
                write(key_prefix)
                self._write_sequence(value, indent, _LINE_PREFIXES[indent])

    def _write_sequence(self, node: list[Any], indent: int, prefix: str) -> None:
        for item in node:
            self._write_item(item, indent + 2, prefix + "- ")
            prefix = _LINE_PREFIXES[indent]

    def _write_item(self, node: Any, indent: int, prefix: str) -> None:
        """Write `node` starting on the line of its dash."""
        if isinstance(node, dict) and node:
            self._write_mapping(node, indent, prefix)
        elif isinstance(node, list) and node:
            self._write_sequence(node, indent, prefix)
        else:
            self._chunks.append(prefix + _format_scalar(node, indent, self._width))

    def _build_layout(
        self, layout_key: tuple[Any, ...], indent: int
    ) -> list[tuple[str, str, dict[str, str]]]:
        """Cache and return the sorted keys of `layout_key`, each with its prefix and its cache of entries."""
        prefix, *keys = layout_key
        layout = self._layout_cache[layout_key] = []
        for key in _sort_naturally(keys):
            key_prefix = prefix + _format_key(key, indent)
            layout.append((key, key_prefix, self._entry_cache.setdefault(key_prefix, {})))
            prefix = _LINE_PREFIXES[indent]
        return layout


class _IndentCache(dict[int, str]):
    """Maps an indentation width to a newline followed by that many spaces."""

    def __missing__(self, indent: int) -> str:
        return self.setdefault(indent, "\n" + " " * indent)


_LINE_PREFIXES = _IndentCache()


def _remove_duplicate_line_breaks(text: str) -> str:
    return text.replace("\u2028\n", "\u2028").replace("\u2029\n", "\u2029")


def _format_key(key: str, indent: int) -> str:
    if len(key.encode()) > MAX_SIMPLE_KEY_BYTES or has_line_break(key) or "\r" in key or "\x85" in key:
        return f"? {format_string(key, indent + 2, indent + 2)}{_LINE_PREFIXES[indent]}:"
    return format_string(key, 0, 0, UNLIMITED_WIDTH) + ":"


def _format_scalar(value: Any, indent: int, width: int) -> str:
    if isinstance(value, str):
        return format_string(value, indent, indent, width)
    if isinstance(value, KeywordScalar):
        value = value.value
    if value is None or isinstance(value, bool):
        return get_source_text(value)
    if isinstance(value, float):
        value = narrow_float(value)
    if isinstance(value, int):
        return int.__repr__(value) if -(2**63) <= value < 2**64 else format_float(float(value))
    if isinstance(value, float):
        return format_float(value)
    if isinstance(value, (dict, list)):
        return "{}" if isinstance(value, dict) else "[]"
    raise BuildError(f"an object contains a Python {type(value).__name__}, which JSON cannot represent")


def _sort_naturally(keys: list[str]) -> list[str]:
    try:
        has_only_letters = "".join(keys).isalpha()
    except TypeError:
        raise BuildError("an object contains a key that is not a string") from None
    # Natural order is not transitive (a1b, a2, a10), so pre-sorting keeps the result deterministic.
    keys.sort()
    if not has_only_letters:
        keys.sort(key=cmp_to_key(_compare_keys))
    return keys


def _compare_keys(left: str, right: str) -> int:
    """Compare in Go's natural order: non-letters precede letters, and digit runs compare as numbers."""
    for index, (left_char, right_char) in enumerate(zip(left, right, strict=False)):
        if left_char == right_char:
            continue
        if left_char.isalpha() or right_char.isalpha():
            return -1 if (left_char.isalpha(), left_char) < (right_char.isalpha(), right_char) else 1
        is_inside_number = "0" in (left_char, right_char) and left[:index].rstrip("0")[-1:].isdecimal()
        left_key = _get_number_sort_key(left, index, is_inside_number)
        return -1 if left_key < _get_number_sort_key(right, index, is_inside_number) else 1
    return len(left) - len(right)


def _get_number_sort_key(key: str, start: int, initial_value: int) -> tuple[int, int, str]:
    """Return the digit run at `start` as Go's wrapping 64-bit integer, followed by the tie-breakers."""
    number, end = initial_value, start
    while end < len(key) and key[end].isdecimal():
        number = (number * 10 + ord(key[end]) - ord("0") + 2**63) % 2**64 - 2**63
        end += 1
    return number, end, key[start]
