"""Traverses the tree of a SOPS file to decrypt its values and verify its MAC."""

from base64 import b64encode
from collections.abc import Callable, Iterator
from hashlib import sha256, sha512
from hmac import compare_digest
from typing import Any

from kustodian.errors import BuildError
from kustodian.plugins.sops.cipher import Cipher, Ciphertext, build_associated_data, format_mac_input
from kustodian.plugins.sops.metadata import Metadata
from kustodian.plugins.sops.stores import NO_METADATA_MESSAGE
from kustodian.plugins.sops.tree import Branch, Comment, Item, to_bytes

KeyPath = tuple[str, ...]
Visitor = Callable[[Any, KeyPath, tuple[str, ...]], Any]

# These fields identify the object in status and events, so redacting them would make messages useless.
_UNREDACTED_PATHS = {("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace")}


def decrypt_branches(
    branches: list[Branch], metadata: Metadata, data_key: bytes, decrypted_values: set[str]
) -> list[Branch]:
    """Decrypt `branches`, verify the MAC in `metadata`, and add the secrets to `decrypted_values`."""
    cipher = Cipher(data_key)
    is_plaintext_in_mac = metadata.is_plaintext_in_mac
    hasher = sha512(b"" if is_plaintext_in_mac else sha256(b"sops").digest())

    def decrypt_leaf(value: Any, path: KeyPath, comments: tuple[str, ...]) -> Any:
        if isinstance(value, Comment):
            # As in sops, which moves some comments to another path, one that fails to decrypt is kept as is.
            ciphertext = Ciphertext.parse(value.text)
            plaintext = ciphertext and cipher.decrypt(ciphertext, build_associated_data(path))
            return value if plaintext is None else Comment(str(plaintext))
        is_encrypted = metadata.requires_encryption(path, comments)
        if is_encrypted and value != "":
            value = _decrypt_value(cipher, value, path)
            if path not in _UNREDACTED_PATHS and not isinstance(value, bool):
                decrypted_values.add(format_mac_input(value))
        if is_encrypted or is_plaintext_in_mac:
            hasher.update(to_bytes(format_mac_input(value)))
        return value

    decrypted_branches = [_map_leaves(branch, decrypt_leaf) for branch in branches]
    encrypted_mac = Ciphertext.parse(metadata.mac)
    expected_mac = encrypted_mac and cipher.decrypt(encrypted_mac, metadata.mac_associated_data)
    if not compare_digest(to_bytes(str(expected_mac)), hasher.hexdigest().upper().encode()):
        raise BuildError(
            "the MAC does not match, so the file was modified without sops; "
            "restore it from git, or review it and run `sops --ignore-mac --rotate --in-place FILE`"
        )
    return decrypted_branches


def _decrypt_value(cipher: Cipher, value: Any, path: KeyPath) -> Any:
    ciphertext = Ciphertext.parse(value)
    plaintext = ciphertext and cipher.decrypt(ciphertext, build_associated_data(path))
    if plaintext is None:
        reason = "was moved, renamed or modified" if ciphertext else "must be encrypted, but is plaintext"
        raise BuildError(
            f"the MAC cannot match: {'.'.join(path)[:200]} {reason}; "
            "restore the file from git, and make the change with `sops edit FILE`"
        )
    return plaintext


def validate_plaintext(branches: list[Branch]) -> list[Branch]:
    """Return a copy of `branches`, which have no sops section. Raise if they contain an encrypted value."""

    def validate_leaf(value: Any, path: KeyPath, comments: tuple[str, ...]) -> Any:
        if Ciphertext.parse(value):
            raise BuildError(NO_METADATA_MESSAGE)
        return value

    return [_map_leaves(branch, validate_leaf) for branch in branches]


def substitute_placeholders(branches: list[Branch], prefix: str) -> Iterator[Branch]:
    """Yield `branches` with each encrypted value replaced by `prefix` and a hash of its ciphertext.

    An object whose kind is encrypted is omitted.
    """

    def substitute_leaf(value: Any, path: KeyPath, comments: tuple[str, ...]) -> Any:
        if not Ciphertext.parse(value):
            return value
        placeholder = prefix + sha256(to_bytes(value)).hexdigest()[:10]
        if path[0] == ("data" if kind == "Secret" else "binaryData"):
            return b64encode(placeholder.encode()).decode()
        return placeholder

    for branch in branches:
        kind = branch.get("kind")
        if not (Ciphertext.parse(kind) and branch.get("apiVersion")):
            yield _map_leaves(branch, substitute_leaf)


def _map_leaves(
    node: Any, visit: Visitor, path: KeyPath = (), inherited_comments: tuple[str, ...] = ()
) -> Any:
    """Copy `node`, replacing each scalar and comment with `visit(leaf, path, preceding_comments)`."""
    if not isinstance(node, list):
        return node if node is None else visit(node, path, inherited_comments)
    result = type(node)()
    comments = list(inherited_comments)
    for entry in node:
        # In a list, sops writes an encrypted comment as an item.
        if isinstance(entry, str) and entry.endswith(",type:comment]") and Ciphertext.parse(entry):
            entry = Comment(entry)
        if isinstance(entry, Comment):
            comments.append(entry.text)
            result.append(visit(entry, path, ()))
            continue
        if isinstance(entry, Item):
            result.append(
                Item(entry.key, _map_leaves(entry.value, visit, (*path, entry.key), tuple(comments)))
            )
        else:
            result.append(_map_leaves(entry, visit, path, tuple(comments)))
        del comments[len(inherited_comments) :]
    return result
