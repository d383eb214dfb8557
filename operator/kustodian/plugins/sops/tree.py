"""The format-independent tree of a SOPS file. It keeps comments, and the order on which the MAC depends."""

from typing import Any, NamedTuple

from kustodian.manifest.values import JsonObject


class Comment(NamedTuple):
    """A comment, without its marker."""

    text: str
    is_inline: bool = False
    """Whether it is at the end of the next item's line."""


class Item(NamedTuple):
    """A key-value pair of a `Branch`."""

    key: str
    value: Any
    """A `Branch`, a list of values and comments, or a scalar. Strings hold invalid UTF-8 as surrogates."""


class Branch(list[Item | Comment]):
    """An ordered mapping with comments, like `TreeBranch` in sops."""

    def items(self) -> list[Item]:
        """Return the entries that are not comments."""
        return [entry for entry in self if isinstance(entry, Item)]

    def get(self, key: str) -> Any:
        """Return the first value of `key`, or None."""
        return next((item.value for item in self.items() if item.key == key), None)

    def omit_key(self, key: str) -> Branch:
        """Return a copy without `key`."""
        return Branch(entry for entry in self if isinstance(entry, Comment) or entry.key != key)


class Timestamp(str):
    """An RFC 3339 timestamp."""


class Document(NamedTuple):
    """One document of a SOPS file."""

    branch: Branch
    metadata: JsonObject | None
    """The value of the key `sops`."""
    root: Branch | None = None
    """The document as it is stored, if it is YAML or JSON and has a sops section."""

    @classmethod
    def from_root(cls, root: Branch) -> Document:
        """Split `root` into its content and its sops section."""
        metadata = to_json_value(root.get("sops"))
        return cls(root.omit_key("sops"), metadata, root) if isinstance(metadata, dict) else cls(root, None)


def to_json_value(node: Any) -> Any:
    """Convert `node` to dicts, lists and scalars, dropping comments."""
    if isinstance(node, Branch):
        return {key: to_json_value(child) for key, child in node.items()}
    if isinstance(node, list):
        return [to_json_value(child) for child in node if not isinstance(child, Comment)]
    return node


def to_bytes(string: str) -> bytes:
    """Encode `string` as UTF-8, restoring the bytes that `to_string` escaped."""
    return string.encode(errors="surrogateescape")


def to_string(data: bytes) -> str:
    """Decode `data` as UTF-8, escaping invalid bytes as surrogates."""
    return data.decode(errors="surrogateescape")
