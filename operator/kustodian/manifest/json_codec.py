"""Parses and encodes JSON. YAML parsers reject some valid JSON, such as a surrogate pair or a long key."""

import json
import re
from typing import Any

from kustodian.manifest.limits import MAX_DEPTH, build_depth_error
from kustodian.manifest.scalars import format_decimal, format_float, resolve_config_scalar, resolve_scalar
from kustodian.manifest.values import JsonObject, QuotedString

_GO_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "<>&\u2028\u2029"}


def parse_json(text: str, config: bool) -> list[tuple[Any, int]] | None:
    """Return each value of the JSON stream `text` with its first line number.

    Return None if `text` is invalid, so that the YAML parser accepts it or reports the error.
    """
    parse_number = resolve_config_scalar if config else resolve_scalar
    decoder = json.JSONDecoder(
        parse_int=parse_number,
        parse_float=parse_number,
        parse_constant=str,
        object_pairs_hook=None if config else _build_unique_mapping,
    )
    documents = []
    line, counted_offset, end = 1, 0, 0
    non_whitespace = re.compile(r"[^ \t\r\n]")
    try:
        while match := non_whitespace.search(text, end):
            line += text.count("\n", counted_offset, match.start())
            counted_offset = match.start()
            value, end = decoder.raw_decode(text, counted_offset)
            documents.append((_convert_strings(value, str if config else QuotedString, 1), line))
    except ValueError:
        return None
    except RecursionError:
        raise build_depth_error(line) from None
    return documents


def _build_unique_mapping(pairs: list[tuple[str, Any]]) -> JsonObject:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise ValueError("duplicate key")
    return mapping


def _convert_strings(node: Any, string_type: type[str], depth: int) -> Any:
    """Return `node` with its strings converted to `string_type`. Validate its encoding and its depth."""
    if isinstance(node, str):
        node.encode()  # Raises for an unpaired surrogate.
        return string_type(node)
    if not isinstance(node, (dict, list)):
        return node
    if depth > MAX_DEPTH:
        raise RecursionError
    if isinstance(node, list):
        return [_convert_strings(item, string_type, depth + 1) for item in node]
    "".join(node).encode()
    return {key: _convert_strings(value, string_type, depth + 1) for key, value in node.items()}


def encode_go_json(
    value: Any, indent: str | None = None, *, sort_keys: bool = False, line_prefix: str = "\n"
) -> str:
    """Encode the plain `value` as Go's `encoding/json` does, on one line if `indent` is None.

    `line_prefix` starts each line after the first.
    """
    if isinstance(value, float):
        return format_decimal(value) if not value or 1e-6 <= abs(value) < 1e21 else _format_exponential(value)
    if not value or not isinstance(value, (dict, list)):
        return json.dumps(value, ensure_ascii=False).translate(_GO_ESCAPES)
    outer_prefix, inner_prefix, colon = (
        ("", "", ":") if indent is None else (line_prefix, line_prefix + indent, ": ")
    )
    if isinstance(value, list):
        items = [
            encode_go_json(item, indent, sort_keys=sort_keys, line_prefix=inner_prefix) for item in value
        ]
        return f"[{inner_prefix}{(',' + inner_prefix).join(items)}{outer_prefix}]"
    keys = sorted(value) if sort_keys else value
    items = [
        encode_go_json(key)
        + colon
        + encode_go_json(value[key], indent, sort_keys=sort_keys, line_prefix=inner_prefix)
        for key in keys
    ]
    return f"{{{inner_prefix}{(',' + inner_prefix).join(items)}{outer_prefix}}}"


def _format_exponential(number: float) -> str:
    return format_float(number).replace("e-0", "e-")
