"""Test support for plugin authors: builds a kustomization from in-memory files."""

import os
import posixpath
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager

from kustodian.engine.build import Engine
from kustodian.errors import BuildError
from kustodian.plugins.python.loader import load_class_from_file
from kustodian.plugins.registry import PluginRegistry
from kustodian.plugins.sops import Keyring, SopsDecryptor
from kustodian.sdk import HelmOptions, JsonObject, Plugin, dump_documents, plain
from kustodian.source.remotes.floating import FloatingResolver
from kustodian.source.trees.export import export_tree
from kustodian.source.trees.tree import FileType

__all__ = ["build", "load"]

FileContent = str | bytes | JsonObject | Sequence[JsonObject]


def load(path: str | os.PathLike[str]) -> type[Plugin]:
    """Load the plugin class from `path`, a `<Kind>.py` file, as from a plugin directory."""
    return load_class_from_file(os.fspath(path), Plugin)


def build(
    files: Mapping[str, FileContent], *plugins: type[Plugin], path: str = ".", keys: Iterable[bytes] = ()
) -> list[JsonObject]:
    """Return the objects that `kustodian build` prints for `path`, as plain dicts, or raise `BuildError`.

    Each of `files` is a string, bytes, one YAML document as a dict, or a list of dicts. Each of `plugins` is
    registered for the kind with its class name. `keys` are the contents of SOPS key files.
    """
    registry = PluginRegistry(classes_by_kind={plugin.__name__: plugin for plugin in plugins})
    engine = Engine(registry, FloatingResolver(), decryptor=SopsDecryptor(Keyring(keys)), helm=HelmOptions())
    return [plain(content) for content in engine.build(_MemoryTree(files), posixpath.join("/", path))]


class _MemoryTree:
    """A `Tree` of the in-memory `files`."""

    identity = "memory:"

    def __init__(self, files: Mapping[str, FileContent]) -> None:
        self._files = {
            posixpath.normpath(posixpath.join("/", name)): _encode_content(file)
            for name, file in files.items()
        }
        self._directories: dict[str, set[str]] = {"/": set()}
        for path in self._files:
            while path != "/":
                path, name = posixpath.split(path)
                self._directories.setdefault(path, set()).add(name)

    def resolve(self, path: str) -> tuple[str, FileType | None]:
        if posixpath.normpath(path.lstrip("/")).partition("/")[0] == "..":
            raise BuildError(f'"{path.lstrip("/")}" is outside the files of the test')
        real_path = posixpath.normpath("/" + path.lstrip("/"))
        if real_path in self._files:
            return real_path, "file"
        return real_path, "directory" if real_path in self._directories else None

    def read(self, path: str) -> bytes:
        return self._files[path]

    def list(self, path: str) -> list[str]:
        return sorted(self._directories[path])

    def get_fingerprint(self, path: str) -> str:
        return self._files[path].hex()

    def describe(self, path: str) -> str:
        return path.lstrip("/") or "."

    def export_to_disk(self, path: str) -> AbstractContextManager[str]:
        return export_tree(self, path, lambda file: self._files[file].startswith(b"#!"))


def _encode_content(content: FileContent) -> bytes:
    if isinstance(content, str):
        return content.encode()
    if isinstance(content, bytes):
        return content
    return dump_documents([content] if isinstance(content, dict) else content)
