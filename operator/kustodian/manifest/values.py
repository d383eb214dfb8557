"""The in-memory representation of a YAML document: dicts, lists and Python scalars.

Some kustomize rules depend on a scalar's source text. Where the value does not determine that text, the
scalar has a type that retains it, and still compares equal to the plain value.

Loaded documents are shared between aliases and between builds. Never mutate one.
"""

from typing import Any

JsonObject = dict[str, Any]


class QuotedString(str):
    """A string whose source is quoted or is a block scalar."""

    __slots__ = ()


class SourceInt(int):
    """An integer whose source `text` differs from its canonical form, such as `0755`."""

    text: str


class SourceFloat(float):
    """A float with its source `text`, such as `1.10`."""

    text: str


class KeywordScalar:
    """A null or boolean whose source `text` is not `null`, `true` or `false`."""

    __slots__ = ("is_untyped", "text", "value")

    def __init__(self, text: str, value: bool | None) -> None:
        self.text = text
        self.value = value

    def __bool__(self) -> bool:
        return bool(self.value)

    def __eq__(self, other: object) -> bool:
        return self.value is (other.value if isinstance(other, KeywordScalar) else other)

    def __hash__(self) -> int:
        return hash(self.value)

    def __repr__(self) -> str:
        return repr(self.value)


EMPTY_NULL = KeywordScalar("", None)
"""The value of `key:` with nothing after the colon."""


def is_null(value: object) -> bool:
    """Return whether `value` is null in any YAML notation."""
    return value is None or (type(value) is KeywordScalar and value.value is None)


def get_source_text(scalar: Any) -> str:
    """Return the source text of `scalar`, without quotes."""
    if isinstance(scalar, str):
        return scalar
    if scalar is None:
        return "null"
    if isinstance(scalar, bool):
        return "true" if scalar else "false"
    text: str | None = getattr(scalar, "text", None)
    return repr(scalar) if text is None else text


def plain(node: Any) -> Any:
    """Return a deep copy of `node` that contains only JSON types."""
    if isinstance(node, dict):
        return {key: plain(value) for key, value in node.items()}
    if isinstance(node, list):
        return [plain(item) for item in node]
    node_type = type(node)
    if node_type is KeywordScalar:
        return node.value
    return node_type.__bases__[0](node) if node_type in (QuotedString, SourceInt, SourceFloat) else node
