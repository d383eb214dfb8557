"""Reads files for one kustomization, and enforces its load restrictions."""

import posixpath
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from kustodian.engine.cache import DependencyTracker
from kustodian.engine.config import Config, ConfigError
from kustodian.engine.documents import extract_resources
from kustodian.engine.internal_annotations import INTERNAL_ANNOTATION_PREFIX, restore_name_history
from kustodian.engine.name_hash_input import NameHashInputs
from kustodian.engine.resource import Resource
from kustodian.engine.resource_set import check_resource_count, count_objects_in_file
from kustodian.engine.schema import SchemaHint
from kustodian.errors import BuildError, KustodianError, suggest_close_match
from kustodian.manifest.block_entries import EntryCache
from kustodian.manifest.load import Document, decode_text, load_documents
from kustodian.manifest.values import JsonObject
from kustodian.source.reference import is_http_url
from kustodian.source.trees.tree import Tree

# YAML joins a misindented list item to the previous one: `../../a - ../../b`. Its `..` then cancels `a - ..`.
_JOINED_PATHS = re.compile(r"\s\.{1,2}/")


class Decryptor(Protocol):
    """Decrypts SOPS files."""

    decrypted_values: set[str]

    def is_encrypted(self, data: bytes, name: str) -> bool:
        """Return whether `data`, the content of the file `name`, is encrypted."""

    def decrypt(self, data: bytes, name: str, format: str | None = None, secret_key: str = "") -> bytes:
        """Return the plaintext of `data`, the content of the file `name`. `format` is detected if None."""

    def decrypt_resource(self, resource: Resource) -> None:
        """Decrypt or reject the ciphertext that remains in `resource` at the end of a build."""

    def contains_secret(self, text: str) -> bool:
        """Return whether `text` contains a value that has been decrypted."""

    def sign_data(self, data: bytes) -> str:
        """Return a digest of `data` that only a holder of the keys can compute."""


class LoaderOptions(NamedTuple):
    """The state and settings that all loaders of one build share."""

    tracker: DependencyTracker
    decryptor: Callable[[], Decryptor]
    decrypt_all: bool
    restricted: bool
    entry_cache: EntryCache | None = None
    name_hash_inputs: NameHashInputs | None = None
    """None if name hashes are computed from the plaintext, as in kustomize."""


class _ParsedFile(NamedTuple):
    documents: list[Document]
    schema_hints: Sequence[SchemaHint]
    has_internal_annotations: bool


class Loader:
    """Reads a `path` that is relative to the kustomization's directory, or an HTTP or HTTPS URL."""

    def __init__(self, options: LoaderOptions, root: str, remote: str = "") -> None:
        self.options = options
        self.tree: Tree = options.tracker.get_tree(remote)
        self.root = root
        self.remote = remote
        """The remote reference of `tree`; empty for the build's own tree."""
        self.restricted = options.restricted or bool(remote)

    def read(self, path: str, secret_key: str = "") -> bytes:
        """Return the content of `path`, decrypted if the build decrypts every encrypted file.

        `secret_key`, the key of the content in a Secret, selects the format of the plaintext.
        """
        data = self.read_raw(path)
        return self._decrypt_data(data, path, None, secret_key) if self._should_decrypt(data, path) else data

    def read_raw(self, path: str) -> bytes:
        """Return the content of `path` without decrypting it."""
        data = (
            self.options.tracker.download(path)
            if is_http_url(path)
            else self.tree.read(self._resolve_file(path))
        )
        if self.options.name_hash_inputs:
            self.options.name_hash_inputs.record_file(data)
        return data

    def decrypt(self, path: str, format: str | None = None) -> bytes:
        """Return the plaintext of the SOPS file `path`. `format` is detected if None."""
        return self._decrypt_data(self.read_raw(path), path, format)

    def documents(self, path: str, *, is_config: bool = False) -> list[Document]:
        """Parse the YAML or JSON file `path`. With `is_config`, scalars such as `yes` are booleans."""
        return self._load_file(path, is_config).documents

    def load_value(self, path: str) -> Any:
        """Return the first document of the configuration file `path`, in JSON types."""
        return next((document.content for document in self.documents(path, is_config=True)), {})

    def load_config[C: Config](self, path: str, config_class: type[C]) -> C:
        """Parse and validate the configuration file `path` as a `config_class`."""
        try:
            return config_class.parse(self.load_value(path))
        except ConfigError as error:
            from kustodian.manifest.line_numbers import find_line_number

            error.set_location(self.describe(path), find_line_number(self.read_raw(path), error.path))
            raise

    def fetch_chart(self, repository: str, name: str, version: str) -> bytes:
        """Return the archive of `version` of the Helm chart `name` in `repository`."""
        return self.options.tracker.fetch_chart(repository, name, version)

    def resources(self, path: str) -> list[Resource]:
        """Return the objects in the YAML or JSON file `path`."""
        documents, schema_hints, has_internal_annotations = self._load_file(path, False)
        resources = extract_resources(documents, self.describe(path))
        for hint in schema_hints:
            if preceding := [resource for resource in resources if (resource.line or 0) <= hint.line]:
                preceding[-1].schema_hints += (hint,)
        for resource in resources if has_internal_annotations else ():
            restore_name_history(resource)
        return resources

    def exists(self, path: str) -> bool:
        """Return whether `path` is a file or a directory."""
        return self.resolve(path)[1] is not None

    def export_to_disk(self, path: str = ".") -> AbstractContextManager[str]:
        """Provide the file or directory `path` at a filesystem path, for a subprocess to read."""
        real_path, file_type = self.resolve(path)
        self.options.tracker.mark_uncacheable()
        return self.tree.export_to_disk(real_path if file_type == "directory" else self._resolve_file(path))

    def get_hashed_content(self, resource: Resource) -> JsonObject:
        """Return the content from which the name hash of `resource` is computed."""
        hash_inputs = self.options.name_hash_inputs
        return hash_inputs.conceal_secrets(resource) if hash_inputs else resource.content

    def describe(self, path: str) -> str:
        """Format `path` for an error message."""
        if is_http_url(path):
            return path
        return self.tree.describe(posixpath.normpath(posixpath.join(self.root, path)))

    def resolve(self, path: str) -> tuple[str, str | None]:
        """Return the real path of `path` in the tree, and its type: `file`, `directory` or None."""
        if _JOINED_PATHS.search(path) and posixpath.normpath(path).count(" ") < path.count(" "):
            raise BuildError(
                f'"{path[:200]}" is two paths: give each its own list item, with the same indentation'
            )
        return self.options.tracker.resolve(self.remote, posixpath.join(self.root, path))

    def build_not_found_error(self, path: str) -> BuildError:
        """Return the error for a missing `path`, with a similar name as a suggestion."""
        parent, name = posixpath.split(path.rstrip("/"))
        real_parent, file_type = self.resolve(parent)
        siblings = self.tree.list(real_parent) if file_type == "directory" else []
        return BuildError(f'"{path[:200]}" does not exist{suggest_close_match(name, siblings)}')

    def _load_file(self, path: str, is_config: bool) -> _ParsedFile:
        """Return the file `path` parsed, from the cache if possible."""

        def parse_file() -> tuple[_ParsedFile, int]:
            data = self.read(path)
            try:
                check_resource_count(count_objects_in_file(data))
                documents = load_documents(data, is_config, self.options.entry_cache)
            except KustodianError as error:
                error.set_location(self.describe(path))
                raise
            schema_hints: Sequence[SchemaHint] = ()
            if b'"x-kubernetes-patch-strategy"' in data:
                from kustodian.engine.schema_comments import find_schema_hints

                schema_hints = list(find_schema_hints(decode_text(data)))
            return _ParsedFile(documents, schema_hints, INTERNAL_ANNOTATION_PREFIX.encode() in data), len(
                data
            )

        location = (path,) if is_http_url(path) else (self.remote, self._resolve_file(path))
        return self.options.tracker.get_or_compute(("file", *location, is_config), parse_file)

    def _resolve_file(self, path: str) -> str:
        """Return the real path of `path`, which must be a file that the load restrictions allow."""
        real_path, file_type = self.resolve(path)
        if file_type is None:
            raise self.build_not_found_error(path)
        if file_type == "directory":
            raise BuildError(f'"{path}" is a directory, but a file is required')
        if self.restricted and not real_path.startswith(self.root.rstrip("/") + "/"):
            hint = "give it a kustomization" if self.remote else "pass --load-restrictor=LoadRestrictionsNone"
            raise BuildError(
                f'"{path}" is outside the directory of the kustomization: move it there, or {hint}'
            )
        return real_path

    def _should_decrypt(self, data: bytes, path: str) -> bool:
        return self.options.decrypt_all and self.options.decryptor().is_encrypted(data, path)

    def _decrypt_data(self, data: bytes, path: str, format: str | None, secret_key: str = "") -> bytes:
        self.options.tracker.mark_uncacheable()  # The cache must never hold plaintext.
        if self.options.name_hash_inputs:
            self.options.name_hash_inputs.record_decryption()
        try:
            return self.options.decryptor().decrypt(data, self.describe(path), format, secret_key)
        except KustodianError as error:
            error.set_location(self.describe(path))
            raise
