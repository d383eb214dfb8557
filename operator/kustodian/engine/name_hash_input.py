"""Keeps decrypted data out of name hashes, against which anyone who can read a name could test guesses.

A value that a generator made from encrypted files is represented by a digest of that generator's stored
inputs, so the name is the same with and without a key. A secret that reached the object in another way,
such as a patch or a replacement, is represented by a digest that is keyed with the SOPS data keys.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from kustodian.engine.resource import Resource
from kustodian.manifest.paths import lookup
from kustodian.manifest.values import JsonObject, get_source_text

if TYPE_CHECKING:
    from kustodian.engine.loader import Decryptor

_IDENTITY_FIELDS = ("apiVersion", "kind", "metadata", "type", "immutable")
_METADATA_OPTIONS = ("metadata", "options", "labels", "annotations")
_PUBLIC_OPTIONS = ("name", "namespace", "type", "behavior")


class NameHashInputs:
    """Tracks the origin of generated values in one build. `get_decryptor` returns that build's decryptor."""

    def __init__(self, get_decryptor: Callable[[], Decryptor]) -> None:
        self._get_decryptor = get_decryptor
        self._has_decrypted = False
        self._generator_files: list[bytes] | None = None
        self._has_generator_decrypted = False

    def begin_generator(self) -> None:
        """Start to collect the inputs of a generator."""
        self._generator_files, self._has_generator_decrypted = [], False

    def record_file(self, data: bytes) -> None:
        """Record that a file was read, whose stored content is `data`."""
        if self._generator_files is not None:
            self._generator_files.append(data)

    def record_decryption(self) -> None:
        """Record that the last file was decrypted."""
        self._has_decrypted = self._has_generator_decrypted = True
        if files := self._generator_files:
            # A checkout may have converted the line endings, which does not change the plaintext.
            files[-1] = files[-1].removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")

    def end_generator(self, config: JsonObject, resources: Sequence[Resource]) -> None:
        """Set `hash_substitutes` on `resources`, the output of the generator with `config`."""
        inputs = {key: value for key, value in config.items() if key.lower() not in _METADATA_OPTIONS}
        is_config_encrypted = self._has_decrypted and any(
            text in self._get_decryptor().decrypted_values
            for key, node in inputs.items()
            if key not in _PUBLIC_OPTIONS
            for text in _iterate_scalars(node)
        )
        digest = self._hash_generator_inputs(inputs) if self._has_generator_decrypted else ""
        self._generator_files = None
        for resource in (resource for resource in resources if resource.needs_hash):
            resource.hash_substitutes = {
                path: (value, self._sign_value(value) if is_config_encrypted else digest or value)
                for path, value in _iterate_entries(resource.content)
            }

    def conceal_secrets(self, resource: Resource) -> JsonObject:
        """Return the content of `resource` with a substitute for each decrypted value."""
        if not self._has_decrypted:
            return resource.content
        content = {
            key: dict(node) if isinstance(node, dict) else node for key, node in resource.content.items()
        }
        for path, value in _iterate_entries(resource.content):
            generated_value, substitute = resource.hash_substitutes.get(path, (None, None))
            if value != generated_value:
                substitute = self._sign_value(value) if self._contains_secret(value) else value
            lookup(content, path[:-1])[path[-1]] = substitute
        return content

    def _hash_generator_inputs(self, config: JsonObject) -> str:
        from hashlib import sha256  # It loads OpenSSL, which a build without generators does not need.

        parts = (_encode_value(config), *(self._generator_files or ()))
        return sha256(b"".join(sha256(part).digest() for part in parts)).hexdigest()

    def _sign_value(self, value: Any) -> str:
        return self._get_decryptor().sign_data(_encode_value(value))

    def _contains_secret(self, node: Any) -> bool:
        return any(map(self._get_decryptor().contains_secret, _iterate_scalars(node)))


def _iterate_scalars(node: Any) -> Iterator[str]:
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _iterate_scalars(child)
    else:
        yield get_source_text(node)


def _iterate_entries(content: JsonObject) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Yield the path and the value of each entry of `data`, and of the like fields of any kind."""
    for field, node in content.items():
        if field not in _IDENTITY_FIELDS:
            paths: list[tuple[str, ...]] = (
                [(field, key) for key in node] if isinstance(node, dict) else [(field,)]
            )
            yield from ((path, lookup(content, path)) for path in paths)


def _encode_value(value: Any) -> bytes:
    return json.dumps(value, sort_keys=True, default=str).encode()
