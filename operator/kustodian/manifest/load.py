"""Parses YAML or JSON text into documents, with the scalar types that kustomize assigns."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from kustodian.errors import BuildError
from kustodian.manifest.block_entries import EntryCache
from kustodian.manifest.block_parser import parse_block_yaml
from kustodian.manifest.limits import MAX_BYTES
from kustodian.manifest.values import is_null


class Document(NamedTuple):
    """A parsed document and the number of its first line."""

    content: Any
    line: int


def load_documents(
    data: bytes | str, config: bool = False, entry_cache: EntryCache | None = None
) -> list[Document]:
    """Parse the YAML or JSON in `data`, and return its non-null documents with aliases and merges expanded.

    `config` selects the dialect of kustomization files, plugin configurations and JSON patches: `yes` and
    `no` are booleans, the last of two duplicate keys wins, and values have plain Python types. Calls that
    share an `entry_cache` parse their common lines once.
    """
    documents = _parse_documents(decode_text(data), config, entry_cache)
    return [Document(content, line) for content, line in documents if not is_null(content)]


def decode_text(data: bytes | str) -> str:
    """Decode `data` from UTF-8 or UTF-16, remove byte order marks and convert CRLF to LF."""
    if len(data) > MAX_BYTES:
        raise BuildError(f"the file is larger than {MAX_BYTES >> 20} MiB, which is the limit; split it")
    if isinstance(data, bytes):
        try:
            data = data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise BuildError("the file is not UTF-8 or UTF-16 text; save it as UTF-8", line=line) from None
    text = data.removeprefix("\ufeff").replace("\n\ufeff", "\n")  # `cat` leaves marks mid-file.
    return text.replace("\r\n", "\n") if "\r" in text else text


def _parse_documents(text: str, config: bool, entry_cache: EntryCache | None) -> Iterable[tuple[Any, int]]:
    """Parse `text`, with libyaml as the last resort: importing it takes longer than a small build."""
    if text.lstrip().startswith(("{", "[")):
        from kustodian.manifest.json_codec import parse_json

        documents = parse_json(text, config)
    else:
        documents = parse_block_yaml(text, config, entry_cache)
    if documents is not None:
        return documents

    from kustodian.manifest.libyaml_parser import parse_yaml

    return parse_yaml(text, config)
