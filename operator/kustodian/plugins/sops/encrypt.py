"""Encrypts a new Secret for `kustodian init`."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from hashlib import sha512
from typing import Any

import pyrage

from kustodian.errors import BuildError
from kustodian.manifest.values import JsonObject
from kustodian.plugins.sops.cipher import Cipher, build_associated_data, format_mac_input
from kustodian.plugins.sops.keyring import DATA_KEY_BYTES, load_user_keyring
from kustodian.plugins.sops.stores import json, yaml
from kustodian.plugins.sops.tree import Branch, Item

_ENCRYPTED_FIELDS = ("data", "stringData")


def get_user_recipients() -> list[str]:
    """Return the public keys of the user's age identities."""
    return load_user_keyring().identities.age_recipients


def encrypt_secret(secret: JsonObject, recipients: Sequence[str]) -> str:
    """Encrypt `secret` for the age `recipients`, as `sops --encrypted-regex '^(data|stringData)$'` does.

    The values of those two fields must be strings.
    """
    data_key = os.urandom(DATA_KEY_BYTES)
    cipher = Cipher(data_key)
    hasher = sha512()

    def encrypt_node(node: Any, path: tuple[str, ...]) -> Any:
        if isinstance(node, dict):
            return Branch(Item(key, encrypt_node(value, (*path, key))) for key, value in node.items())
        if isinstance(node, list):
            return [encrypt_node(item, path) for item in node]
        if node is None or node == "":
            return node
        hasher.update(format_mac_input(node).encode())
        if set(path).isdisjoint(_ENCRYPTED_FIELDS):
            return node
        return cipher.encrypt(node, build_associated_data(path))

    branch = encrypt_node(secret, ())
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    metadata = {
        "age": [{"enc": _wrap_key(data_key, recipient), "recipient": recipient} for recipient in recipients],
        "encrypted_regex": f"^({'|'.join(_ENCRYPTED_FIELDS)})$",
        "lastmodified": now,
        "mac": cipher.encrypt(hasher.hexdigest().upper(), now),
        "version": "3.13.1",
    }
    return yaml.serialize_branches([Branch([*branch, Item("sops", json.build_tree(metadata))])]).decode()


def _wrap_key(data_key: bytes, recipient: str) -> str:
    try:
        public_key = pyrage.x25519.Recipient.from_str(recipient)
    except pyrage.RecipientError:
        raise BuildError("an age recipient is a public key that starts with age1") from None
    return bytes(pyrage.encrypt(data_key, [public_key], armored=True)).decode()
