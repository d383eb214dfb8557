"""The binary store. Sops keeps the entire file as the value `data` of a JSON object."""

from kustodian.plugins.sops.stores import json
from kustodian.plugins.sops.tree import Branch, Item, to_bytes

parse_candidates = json.parse_candidates


def serialize_branches(branches: list[Branch]) -> bytes:
    """Return the value `data` of `branches`."""
    match branches:
        case [[Item("data", str(content))]]:
            return to_bytes(content)
    return json.serialize_branches(branches)  # a JSON file with a name such as .dockerconfigjson
