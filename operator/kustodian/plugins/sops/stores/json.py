"""The JSON store."""

from typing import Any

from kustodian.errors import BuildError
from kustodian.manifest.json_codec import encode_go_json
from kustodian.manifest.load import load_documents
from kustodian.manifest.values import plain
from kustodian.plugins.sops.tree import Branch, Document, Item, to_bytes, to_json_value


def parse_candidates(data: bytes) -> list[list[Document]]:
    """Parse `data`, which has exactly one parse."""
    branches = [build_tree(document.content) for document in load_documents(data)]
    if not all(isinstance(branch, Branch) for branch in branches):
        raise BuildError("the top level of a SOPS file must be a mapping")
    return [[Document.from_root(branch) for branch in branches]]


def serialize_branches(branches: list[Branch]) -> bytes:
    """Return `branches` as JSON, indented with tabs as by sops."""
    return to_bytes("".join(encode_go_json(to_json_value(branch), "\t") + "\n" for branch in branches))


def build_tree(value: Any) -> Any:
    """Convert each dict in the JSON `value` to a `Branch`."""
    if isinstance(value, dict):
        return Branch(Item(key, build_tree(child)) for key, child in value.items())
    return [build_tree(child) for child in value] if isinstance(value, list) else plain(value)
