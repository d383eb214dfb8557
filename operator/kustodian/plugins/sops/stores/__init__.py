"""The SOPS file formats. The output must equal that of `sops decrypt`, since name hashes depend on it."""

import re
from importlib import import_module
from typing import TYPE_CHECKING, Protocol, cast

from kustodian.errors import BuildError

if TYPE_CHECKING:
    from kustodian.plugins.sops.tree import Branch, Document

NO_METADATA_MESSAGE = (
    "the file has no sops section: encrypt it with `sops encrypt`, or restore the section from git"
)

_CIPHERTEXT_PREFIX = b"ENC[AES256_GCM,data:"
_SECTION_PATTERNS = {
    "json": rb'(?s)\A\s*\{.*?(?<!\\)"sops"\s*:\s*\{',
    "yaml": rb"(?m)^[\"']?sops[\"']?:",
    "dotenv": rb"(?m)^sops_(mac|lastmodified|version)=",
    "ini": rb"(?m)^\[sops\]",
}
_ENCRYPTED_VALUE = (
    rb"(?m)[:=-] *[\"']?ENC\[AES256_GCM,data:[^,\s]*,iv:[^,\s]+,tag:[^,\s]+,type:\w+\][\"']? *([,}#;\r]|$)"
)
# An indented or escaped section belongs to a file embedded in a string. In JSON, one tab is the top level.
_EMBEDDED_SECTION = rb'(?m)(^[ \t]+|\\n)(sops:|sops_mac=|\[sops\])|(?<!\n\t)"sops\\?"\s*:'


class Store(Protocol):
    """The interface of the module for one format."""

    def parse_candidates(self, data: bytes) -> list[list[Document]]:
        """Return the documents of `data`, once for each possible parse. The MAC selects the correct one."""

    def serialize_branches(self, branches: list[Branch]) -> bytes:
        """Return the file content for `branches`, which are one document each."""


def has_ciphertext(data: bytes) -> bool:
    """Return whether `data` is a SOPS file, even with an invalid sops section. An embedded one is ignored."""
    data = _convert_to_utf8(data)
    if _CIPHERTEXT_PREFIX not in data:
        return False
    return bool(
        _detect_format(data) or (re.search(_ENCRYPTED_VALUE, data) and not re.search(_EMBEDDED_SECTION, data))
    )


def select_stores(data: bytes, name: str, format: str | None) -> tuple[Store, Store]:
    """Return the store that parses `data`, and the store that serializes its plaintext.

    The format is detected from the content, so a `name` such as `db.env.enc` works. `format` and `name`
    distinguish JSON from binary, whose encrypted forms are alike.
    """
    if format not in (None, "binary", *_SECTION_PATTERNS):
        raise BuildError(f'"{format}" is not a SOPS format: use yaml, json, dotenv, ini or binary')
    input_format = _detect_format(_convert_to_utf8(data))
    if input_format is None:
        raise BuildError(NO_METADATA_MESSAGE)
    if input_format == "json" and format != "json" and (format == "binary" or not name.endswith(".json")):
        input_format = "binary"
    # `sops encrypt --output-type yaml` stores a JSON file as YAML.
    is_json_as_yaml = input_format == "yaml" and not format and name.endswith((".json", ".dockerconfigjson"))
    return _import_store(input_format), _import_store("json" if is_json_as_yaml else input_format)


def serialize_for_key(branches: list[Branch], secret_key: str, default_store: Store) -> bytes:
    """Serialize `branches` as JSON or binary if `secret_key` selects it in Flux, or with `default_store`."""
    store = default_store
    if secret_key.endswith((".json", ".dockerconfigjson")):
        match branches:
            # A JSON object that was encrypted as a binary file must not be wrapped in another one.
            case [[("data", str(content))]] if content.lstrip().startswith("{"):
                pass
            case _:
                store = _import_store("json")
    elif secret_key and not secret_key.endswith((".yaml", ".yml", ".env", ".ini")):
        match branches:
            case [[("data", str())]]:
                store = _import_store("binary")
    return store.serialize_branches(branches)


def _import_store(format: str) -> Store:
    return cast(Store, import_module(f"{__name__}.{format}"))


def _detect_format(data: bytes) -> str | None:
    return next((format for format, pattern in _SECTION_PATTERNS.items() if re.search(pattern, data)), None)


def _convert_to_utf8(data: bytes) -> bytes:
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        return data.decode("utf-16", errors="replace").encode()
    return data.removeprefix(b"\xef\xbb\xbf")
