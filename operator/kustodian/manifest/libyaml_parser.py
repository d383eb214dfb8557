"""Full YAML parser on top of libyaml, of which kustomize's own parser is a port.

Parser events are composed directly into dicts and lists, because PyYAML's loaders resolve scalars by
different rules and take twice as long.
"""

import re
from binascii import a2b_base64
from collections.abc import Iterator
from typing import Any

import yaml
from yaml import (
    AliasEvent,
    DocumentStartEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
)
from yaml.cyaml import CParser  # type: ignore[attr-defined]

from kustodian.errors import BuildError
from kustodian.manifest.limits import MAX_ALIASED_BYTES, MAX_DEPTH, NODE_BYTES, build_depth_error
from kustodian.manifest.quoting import can_be_block_scalar
from kustodian.manifest.scalars import format_key, resolve_config_scalar, resolve_scalar
from kustodian.manifest.values import JsonObject, QuotedString, plain

STANDARD_TAG_PREFIX = "tag:yaml.org,2002:"
_TYPES_BY_TAG = {"int": (int,), "float": (int, float), "bool": (bool,), "null": (type(None),)}


def parse_events(text: str) -> Iterator[Any]:
    """Yield libyaml's events for `text`. A syntax error raises a `BuildError` that quotes no input."""
    data = text.encode(errors="surrogatepass")
    try:
        yield from iter(CParser(data).get_event, None)
    except yaml.MarkedYAMLError as error:
        raise _build_syntax_error(error) from None
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise BuildError(f"invalid YAML: {error.reason}", line=line) from None


def _build_syntax_error(error: yaml.MarkedYAMLError) -> BuildError:
    line = error.problem_mark.line + 1 if error.problem_mark else None
    if "nesting depth" in str(error.problem):  # libyaml reads ahead and may reach its own limit first.
        return build_depth_error(line)
    message = f"invalid YAML: {error.problem}"
    if error.context and error.context_mark:
        message += f" {error.context} that starts on line {error.context_mark.line + 1}"
    return BuildError(message, line=line)


def parse_yaml(text: str, config: bool) -> Iterator[tuple[Any, int]]:
    """Yield each document of `text` with its first line number. `config` selects the dialect."""
    events = parse_events(text)
    composer = _Composer(events, config)
    for event in events:
        if type(event) is DocumentStartEvent:
            first_event = next(events)
            yield composer.compose_document(first_event), first_event.start_mark.line + 1


def resolve_scalar_event(event: Any, config: bool = False) -> Any:
    """Return the typed value of a scalar `event`. `config` selects the dialect."""
    text: str = event.value
    string_type = str if config else QuotedString
    resolve = resolve_config_scalar if config else resolve_scalar
    if event.tag in (None, "!"):
        return string_type(text) if event.style else resolve(text)
    tag = event.tag.removeprefix(STANDARD_TAG_PREFIX)
    if tag == "binary":
        try:
            return string_type(a2b_base64(text.replace("\n", ""), strict_mode=True).decode())
        except ValueError:
            raise BuildError("a !!binary value must be the base64 of UTF-8 text") from None
    if tag not in _TYPES_BY_TAG:
        return string_type(text) if event.style or resolve(text) is not text else text
    value = resolve(text)
    if type(plain(value)) not in _TYPES_BY_TAG[tag]:
        raise BuildError(f"the value does not match its tag !!{tag}")
    return value


class _Composer:
    """Builds values from parser events, and enforces the limits on depth and alias expansion."""

    def __init__(self, events: Iterator[Any], config: bool) -> None:
        self._events = events
        self._config = config
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._expanded_bytes = 0
        self._aliased_bytes = 0
        self._max_depth = 0

    def compose_document(self, first_event: Any) -> Any:
        self._anchors.clear()
        return self._compose_node(first_event, 1)

    def _compose_node(self, event: Any, depth: int) -> Any:
        try:
            if event.anchor is None:
                return self._compose_content(event, depth)
            if type(event) is AliasEvent:
                return self._resolve_alias(event, depth)
            return self._compose_anchored_node(event, depth)
        except BuildError as error:
            error.line = error.line or event.start_mark.line + 1
            raise

    def _compose_content(self, event: Any, depth: int) -> Any:
        self._expanded_bytes += NODE_BYTES
        if type(event) is ScalarEvent:
            self._expanded_bytes += len(event.value)
            if event.style == ">" and not self._config:
                event.value = _simulate_folded_round_trip(event.value)
            return resolve_scalar_event(event, self._config)
        self._record_depth(depth)
        if type(event) is MappingStartEvent:
            return self._compose_mapping(depth + 1)
        items = []
        while type(item := next(self._events)) is not SequenceEndEvent:
            items.append(self._compose_node(item, depth + 1))
        return items

    def _compose_mapping(self, depth: int) -> JsonObject:
        mapping: JsonObject = {}
        inherited: JsonObject = {}
        while type(event := next(self._events)) is not MappingEndEvent:
            key = self._compose_node(event, depth)
            value = self._compose_node(next(self._events), depth)
            try:
                if key == "<<" and not getattr(event, "style", None):
                    # A merge key overrides earlier keys in configuration, and none in a resource.
                    (mapping if self._config else inherited).update(_merge_sources(value))
                    continue
                key = format_key(key)
                if key in mapping and not self._config:
                    raise BuildError(f'duplicate key "{key[:80]}"; remove one occurrence')
            except BuildError as error:
                error.line = event.start_mark.line + 1
                raise
            mapping[key] = value
        for key, value in inherited.items():
            mapping.setdefault(key, value)
        return mapping

    def _compose_anchored_node(self, event: Any, depth: int) -> Any:
        """Compose the node of `event`, and record its value, size and height under its anchor."""
        self._anchors.pop(event.anchor, None)
        initial_bytes, outer_max_depth, self._max_depth = self._expanded_bytes, self._max_depth, depth - 1
        value = self._compose_content(event, depth)
        self._anchors[event.anchor] = value, self._expanded_bytes - initial_bytes, self._max_depth - depth
        self._record_depth(outer_max_depth)
        return value

    def _resolve_alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise BuildError(
                "an alias refers to an undefined or enclosing anchor; quote a value that starts with *"
            )
        value, size, height = self._anchors[event.anchor]
        self._record_depth(depth + height)
        self._expanded_bytes += size
        self._aliased_bytes += size
        if self._aliased_bytes > MAX_ALIASED_BYTES:
            raise BuildError(f"aliases expand to more than {MAX_ALIASED_BYTES >> 20} MiB, which is the limit")
        return value

    def _record_depth(self, depth: int) -> None:
        if depth > self._max_depth:
            if depth > MAX_DEPTH:
                raise build_depth_error()
            self._max_depth = depth


def _simulate_folded_round_trip(text: str) -> str:
    """Return the `>` block scalar `text` as it is after kustomize prints and reparses the resource.

    Go's YAML library doubles each line break so that folding preserves it. It intends to skip a break before
    an indented line, but tests the first line of the text instead.
    """
    if not can_be_block_scalar(text, allow_tabs=True):
        return text
    if text.lstrip("\n").startswith((" ", "\t")):
        return re.sub(r"(?m)^(\S.*)\n(\n*)(?=\S)", lambda match: match[1] + (match[2] or " "), text)
    return re.sub(r"(?m)^\S.*\n(?=\n*[ \t]|\n+\Z)", r"\g<0>\n", text)


def _merge_sources(value: Any) -> JsonObject:
    """Merge the map or list of maps that is the `value` of a `<<` key. Earlier maps take precedence."""
    merged: JsonObject = {}
    for source in reversed(value) if isinstance(value, list) else [value]:
        if not isinstance(source, dict):
            raise BuildError("<< takes a map or a list of maps")
        merged.update(source)
    return merged
