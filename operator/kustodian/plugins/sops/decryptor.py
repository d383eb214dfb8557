"""Decrypts the files of one build as the engine loads them."""

from base64 import b64decode, b64encode
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from kustodian.errors import BuildError
from kustodian.manifest.paths import lookup
from kustodian.manifest.redaction import SecretSet
from kustodian.manifest.values import JsonObject
from kustodian.plugins.annotations.decryption import OPT_OUT_ANNOTATIONS, is_decryption_disabled
from kustodian.plugins.sops import stores
from kustodian.plugins.sops.keyring import Keyring, MissingKeyError
from kustodian.plugins.sops.tree import Branch, Document, to_json_value

if TYPE_CHECKING:
    from kustodian.sdk import Resource

PLACEHOLDER_PREFIX = "sops-encrypted-"


class SopsDecryptor:
    """Decrypts SOPS files with `keyring`.

    With `use_placeholders`, the values of a file that no key decrypts are replaced by placeholders. Such
    output must never be applied.
    """

    def __init__(self, keyring: Keyring, use_placeholders: bool = False) -> None:
        self._keyring = keyring
        self._use_placeholders = use_placeholders
        self.decrypted_values: set[str] = set()
        """The plaintext values, which must be redacted from every message."""
        self.undecrypted_files: list[str] = []
        """The names of the files whose values were replaced by placeholders."""
        self._data_keys: set[bytes] = set()
        self._secret_set = SecretSet()
        self._decrypted_objects: set[tuple[str | None, str, str]] = set()
        """The file, kind and name of each object that was decrypted."""

    def is_encrypted(self, data: bytes, name: str) -> bool:
        """Return whether `data` is a SOPS file."""
        return stores.has_ciphertext(data)

    def decrypt(self, data: bytes, name: str, format: str | None = None, secret_key: str = "") -> bytes:
        """Return the output of `sops decrypt` for `data`, the content of the file `name`.

        `format` is `yaml`, `json`, `dotenv`, `ini` or `binary`, and is detected by default.
        `secret_key`, the key of the plaintext in a Secret, selects the output format.
        """
        input_store, output_store = stores.select_stores(data, name, format)
        *candidates, last_candidate = input_store.parse_candidates(data)
        if last_candidate and all(map(_stays_encrypted, last_candidate)):
            return data
        for documents in candidates:
            try:
                return stores.serialize_for_key(
                    list(self._decrypt_documents(documents, name)), secret_key, output_store
                )
            except BuildError:
                continue
        return stores.serialize_for_key(
            list(self._decrypt_documents(last_candidate, name)), secret_key, output_store
        )

    def decrypt_resource(self, resource: Resource) -> None:
        """Decrypt the SOPS files embedded in a Secret `resource`. Raise if `resource` itself is encrypted."""
        if is_decryption_disabled(resource.get("metadata")):
            original_id = resource.original_id
            if (resource.file, original_id.kind, original_id.name) in self._decrypted_objects:
                raise resource.error(
                    f"it is decrypted before a kustomization sets {OPT_OUT_ANNOTATIONS[0]}: "
                    "set that annotation in the encrypted file, with `sops edit FILE`"
                )
            return
        section = resource.get("sops")
        if isinstance(section, dict) and "mac" in section:
            raise resource.error(
                "it is still encrypted, and its MAC can be verified only in a separate file: list that "
                "file under resources, and not in a List, a chart, a plugin's output or an inline patch"
            )
        entries = resource.get("data") if (resource.id.group, resource.kind) == ("", "Secret") else None
        for key, value in entries.items() if isinstance(entries, dict) else ():
            # As in Flux, an entry may be a complete SOPS file.
            data, name = _decode_base64(value), f"{resource.id}: data.{key}"
            if self.is_encrypted(data, name):
                try:
                    resource.set("data", key, to=b64encode(self.decrypt(data, name, secret_key=key)).decode())
                except BuildError as error:
                    raise resource.error(f"data.{key}: {error.message}") from None

    def contains_secret(self, text: str) -> bool:
        """Return whether `text` is or contains a decrypted value, literally or in base64."""
        if len(self._secret_set) != len(self.decrypted_values):
            self._secret_set = SecretSet(self.decrypted_values)
        variants = text, _decode_base64(text).decode(errors="surrogateescape")
        return any(
            variant in self._secret_set or any(self._secret_set.find_spans(variant)) for variant in variants
        )

    def sign_data(self, data: bytes) -> str:
        """Return the HMAC of `data`, keyed with the data keys of the files that have been decrypted."""
        import hmac  # It loads OpenSSL, which a build without encrypted files does not need.

        return hmac.digest(b"".join(sorted(self._data_keys)), data, "sha256").hex()

    def _decrypt_documents(self, documents: list[Document], name: str) -> Iterator[Branch]:
        """Decrypt `documents`. As in Flux, they may mix separately encrypted files and plaintext."""
        from kustodian.plugins.sops import decrypt_tree

        if not any(document.metadata for document in documents):
            raise BuildError(stores.NO_METADATA_MESSAGE)
        for section, group in groupby(documents, key=lambda document: document.metadata):
            members = list(group)
            if section is None:
                yield from decrypt_tree.validate_plaintext([document.branch for document in members])
                continue
            yield from (document.root for document in members if document.root and _stays_encrypted(document))
            if not all(map(_stays_encrypted, members)):
                yield from self._decrypt_group(members, section, name)

    def _decrypt_group(self, documents: list[Document], section: JsonObject, name: str) -> Iterator[Branch]:
        """Decrypt `documents`, which share the sops `section`, and omit those that opt out."""
        from kustodian.plugins.sops import decrypt_tree
        from kustodian.plugins.sops.metadata import Metadata

        metadata = Metadata.from_section(section)
        try:
            data_key = self._keyring.decrypt_data_key(metadata)
        except MissingKeyError:
            if not self._use_placeholders:
                raise
            if name not in self.undecrypted_files:
                self.undecrypted_files.append(name)
            branches = [document.branch for document in documents if not _stays_encrypted(document)]
            yield from decrypt_tree.substitute_placeholders(branches, PLACEHOLDER_PREFIX)
            return
        self._data_keys.add(data_key)
        # One MAC covers all the documents, including those that stay encrypted.
        branches = [document.branch for document in documents]
        branches = decrypt_tree.decrypt_branches(branches, metadata, data_key, self.decrypted_values)
        for document, branch in zip(documents, branches, strict=True):
            if not _stays_encrypted(document):
                object_name = lookup(to_json_value(branch.get("metadata")), ("name",))
                self._decrypted_objects.add((name, str(branch.get("kind")), str(object_name)))
                yield branch


def _stays_encrypted(document: Document) -> bool:
    """Return whether `document` is an encrypted object that opts out of decryption."""
    return document.root is not None and is_decryption_disabled(
        to_json_value(document.branch.get("metadata"))
    )


def _decode_base64(value: object) -> bytes:
    """Decode `value`, or return no bytes if it is not base64, which the API server will reject."""
    try:
        return b64decode(value) if isinstance(value, str) else b""
    except ValueError:
        return b""
