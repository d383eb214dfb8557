"""The dotenv store: `KEY=value` lines, which sops neither trims nor unquotes."""

from kustodian.errors import BuildError
from kustodian.plugins.sops.stores.flat import BOM, split_lines, unflatten_metadata
from kustodian.plugins.sops.tree import Branch, Comment, Document, Item, to_bytes

_METADATA_PREFIX = "sops_"


def parse_candidates(data: bytes) -> list[list[Document]]:
    """Parse `data`; twice if its byte order mark may be part of the first key."""
    lines = split_lines(data)
    if not data.startswith(BOM.encode()) or lines[0].startswith("#") or not lines[0]:
        return [[_parse_document(lines)]]
    # A byte order mark that was present when the file was encrypted is part of the first key.
    return [[_parse_document([BOM + lines[0], *lines[1:]])], [_parse_document(lines)]]


def serialize_branches(branches: list[Branch]) -> bytes:
    """Return `branches` as dotenv lines, with newlines in values escaped."""
    entries = (entry for branch in branches for entry in branch)
    lines = (
        f"#{entry.text}" if isinstance(entry, Comment) else f"{entry.key}={entry.value}" for entry in entries
    )
    return to_bytes("".join(line.replace("\n", "\\n") + "\n" for line in lines))


def _parse_document(lines: list[str]) -> Document:
    branch = Branch()
    metadata_items = []
    for line_number, line in enumerate(lines, 1):
        key, separator, value = line.partition("=")
        if line.startswith("#"):
            branch.append(Comment(line[1:]))
        elif key.startswith(_METADATA_PREFIX):
            metadata_items.append(Item(key.removeprefix(_METADATA_PREFIX), value))
        elif separator:
            branch.append(Item(key, value.replace("\\n", "\n")))
        elif line.strip():
            raise BuildError("expected KEY=value or a comment", line=line_number)
    return Document(branch, unflatten_metadata(metadata_items))
