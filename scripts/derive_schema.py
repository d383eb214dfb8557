"""Writes engine/schema_tables.py from the Kubernetes schema that is embedded in a kustomize executable.

python scripts/derive_schema.py .tools/bin/kustomize

That schema is outdated, but its omissions affect kustomize's output, so a newer one is no substitute.
"""

import json
import re
import subprocess
import sys
import zlib
from collections import defaultdict
from pathlib import Path

import yaml

from kustodian.engine import schema_tables
from kustodian.engine.schema import reduce_openapi

HEADER = '''"""Kustomize's built-in schema, reduced by scripts/derive_schema.py. Do not edit."""

'''


def extract_embedded_files(executable):
    """Yield the content of each gzip stream in the bytes `executable`."""
    for match in re.finditer(rb"\x1f\x8b\x08\0\0\0\0\0\0\xff", executable):
        try:
            yield zlib.decompressobj(31).decompress(memoryview(executable)[match.start() :])
        except zlib.error:
            continue


def decode_varint(data, offset):
    """Return the protobuf varint at `offset` in `data`, and the offset after it."""
    value = shift = 0
    while True:
        value |= (data[offset] & 0x7F) << shift
        offset, shift = offset + 1, shift + 7
        if data[offset - 1] < 0x80:
            return value, offset


def decode_message(data):
    """Return the length-delimited fields of the protobuf message `data`, by gnostic's field number."""
    fields, offset = defaultdict(list), 0
    while offset < len(data):
        tag, offset = decode_varint(data, offset)
        if tag & 7 in (1, 5):
            offset += 8 if tag & 7 == 1 else 4
            continue
        size, offset = decode_varint(data, offset)
        if tag & 7 == 2:
            fields[tag >> 3].append(data[offset : offset + size])
            offset += size
    return fields


def decode_named_messages(pairs):
    """Decode the name-value messages `pairs` to a dict."""
    return {pair[1][0].decode(): decode_message(pair[2][0]) for pair in map(decode_message, pairs)}


def decode_extensions(pairs):
    return {name: yaml.safe_load(value[2][0]) for name, value in decode_named_messages(pairs).items()}


def decode_definition(schema):
    result = decode_extensions(schema[31])
    for reference in schema[1]:
        result["$ref"] = reference.decode()
    for field_number, key in ((21, "additionalProperties"), (23, "items")):
        for nested in (nested for wrapper in schema[field_number] for nested in decode_message(wrapper)[1]):
            result[key] = decode_definition(decode_message(nested))
    for properties in schema[25]:
        result["properties"] = {
            name: decode_definition(item)
            for name, item in decode_named_messages(decode_message(properties)[1]).items()
        }
    return result


def decode_openapi(data):
    document = decode_message(data)
    paths = decode_named_messages(decode_message(document[8][0])[2])
    return {
        "definitions": {
            name: decode_definition(item)
            for name, item in decode_named_messages(decode_message(document[9][0])[1]).items()
        },
        "paths": {
            path: {"get": decode_extensions(decode_message(get)[13])}
            for path, item in paths.items()
            for get in item[2]
        },
    }


def main(executable):
    files = list(extract_embedded_files(Path(executable).read_bytes()))
    schema = decode_openapi(next(data for data in files if data.startswith(b"\n\x032.0")))
    kustomize_schema = next(
        data for data in files if data.startswith(b"{") and b"kustomize.config.k8s.io" in data
    )
    schema["definitions"] |= json.loads(kustomize_schema)["definitions"]
    tables = reduce_openapi(schema)

    kinds = {kind: name if name in tables.types else "" for kind, name in sorted(tables.kinds.items())}
    types = {name: dict(sorted(fields.items())) for name, fields in sorted(tables.types.items())}
    target = Path(schema_tables.__file__)
    target.write_text(
        f"{HEADER}# fmt: off\n# ruff: noqa: E501\n"
        f"CLUSTER_SCOPED = frozenset({json.dumps(sorted(tables.cluster_scoped))})\n\n"
        f"KINDS: dict[str, str] = {format_rows(kinds, 3)}\n\n"
        f"TYPES: dict[str, dict[str, tuple[str | None, tuple[str, ...] | None]]] = {format_rows(types, 1)}\n"
    )
    subprocess.run(["ruff", "check", target], check=True)


def format_rows(table, entries_per_line):
    entries = [f"{key!r}: {value!r},".replace("'", '"') for key, value in table.items()]
    lines = (
        " ".join(entries[start : start + entries_per_line])
        for start in range(0, len(entries), entries_per_line)
    )
    return "{\n" + "".join(f"    {line}\n" for line in lines) + "}"


if __name__ == "__main__":
    main(*sys.argv[1:])
