"""Parsing shared by the line-based formats, dotenv and INI, which flatten the sops section into long keys."""

import re
from collections.abc import Iterable
from typing import Any

from kustodian.errors import BuildError
from kustodian.manifest.limits import MAX_DEPTH
from kustodian.manifest.load import decode_text
from kustodian.manifest.values import JsonObject
from kustodian.plugins.sops.tree import Item, to_string

BOM = "\ufeff"


def split_lines(data: bytes) -> list[str]:
    """Split `data` into lines. A CR is content, unless a CRLF checkout added one to sops's last line too."""
    if data.rstrip(b"\n").endswith(b"\r") or data.startswith((b"\xff\xfe", b"\xfe\xff")):
        return decode_text(data).split("\n")
    return to_string(data).removeprefix(BOM).split("\n")


def unflatten_metadata(items: Iterable[Item]) -> JsonObject:
    """Build the sops section from `items`, where the key `age__list_0__map_enc` means `age[0].enc`."""
    root: dict[Any, Any] = {}
    for key, value in items:
        *parent_segments, last_segment = re.split(r"__map_|__(?=list_)", key, maxsplit=MAX_DEPTH)
        node = root
        for segment in parent_segments:
            node = node.setdefault(segment, {})
            if not isinstance(node, dict):
                raise BuildError(f"the sops section is invalid at {key[:80]}")
        node[last_segment] = value.replace("\\n", "\n")
    return {key: _convert_lists(value) for key, value in root.items()}


def _convert_lists(node: Any) -> Any:
    """Convert each dict in `node` whose keys are all `list_N` to a list."""
    if not isinstance(node, dict):
        return node
    children = {key: _convert_lists(value) for key, value in node.items()}
    return list(children.values()) if all(key.startswith("list_") for key in node) else children
