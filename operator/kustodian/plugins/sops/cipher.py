"""Encrypts and decrypts one value: `ENC[AES256_GCM,data:…,iv:…,tag:…,type:…]`."""

import os
import re
from base64 import b64decode, b64encode
from collections.abc import Callable
from typing import Any, NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from kustodian.manifest.scalars import format_decimal
from kustodian.plugins.sops.tree import Timestamp, to_bytes, to_string

_CIPHERTEXT = re.compile(r"ENC\[AES256_GCM,data:([^,]*),iv:([^,]+),tag:([^,]+),type:(\w+)\]")
_IV_BYTES = 32
_TAG_BYTES = 16
_PARSERS_BY_TYPE: dict[str, Callable[[str], Any]] = {
    "str": str,
    "bytes": str,
    "comment": str,
    "int": int,
    "float": float,
    "bool": lambda plaintext: plaintext.lower() in ("true", "t", "1"),
    "time": Timestamp,
}
_NON_FINITE_FLOATS = {"inf": "+Inf", "-inf": "-Inf", "nan": "NaN"}


class Ciphertext(NamedTuple):
    """The fields of an encrypted value. `data`, `iv` and `tag` are base64."""

    data: str
    iv: str
    tag: str
    type: str

    @classmethod
    def parse(cls, value: object) -> Ciphertext | None:
        """Parse `value`, or return None if it is not an encrypted value. Trailing text is ignored."""
        match = _CIPHERTEXT.match(value) if isinstance(value, str) else None
        return cls(*match.groups()) if match else None


class Cipher:
    """AES-GCM under a file's `data_key`. The associated data binds each value to its path in the file."""

    def __init__(self, data_key: bytes) -> None:
        self._aes = AESGCM(data_key)

    def decrypt(self, ciphertext: Ciphertext, associated_data: str) -> Any:
        """Return the value of `ciphertext`, or None unless it matches this key and `associated_data`."""
        try:
            data, iv, tag = map(b64decode, ciphertext[:3])
            plaintext = self._aes.decrypt(iv, data + tag, to_bytes(associated_data))
            return _PARSERS_BY_TYPE[ciphertext.type](to_string(plaintext))
        except InvalidTag, ValueError, KeyError:
            return None

    def encrypt(self, plaintext: str, associated_data: str) -> str:
        """Return the string `plaintext` as an encrypted value that is bound to `associated_data`."""
        iv = os.urandom(_IV_BYTES)
        encrypted = self._aes.encrypt(iv, to_bytes(plaintext), to_bytes(associated_data))
        data, nonce, tag = (
            b64encode(part).decode() for part in (encrypted[:-_TAG_BYTES], iv, encrypted[-_TAG_BYTES:])
        )
        return f"ENC[AES256_GCM,data:{data},iv:{nonce},tag:{tag},type:str]"


def build_associated_data(path: tuple[str, ...]) -> str:
    """Return the associated data of the value at `path`."""
    return ":".join(path) + ":"


def format_mac_input(value: object) -> str:
    """Format the scalar `value` as sops does for the MAC."""
    if isinstance(value, float):
        return _NON_FINITE_FLOATS.get(repr(value)) or format_decimal(value)
    return str(value)
