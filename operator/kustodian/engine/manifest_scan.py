"""Finds the manifests under a directory that has no kustomization file."""

import json
import posixpath
import re
from collections.abc import Iterator

from kustodian.engine.file_selection import FileSelection
from kustodian.engine.kustomization import FILE_NAMES, find_kustomization_files
from kustodian.engine.loader import Loader
from kustodian.engine.source_ignore import SourceIgnore
from kustodian.errors import BuildError
from kustodian.manifest.paths import lookup
from kustodian.source.git.commit_tree import CommitTree
from kustodian.source.trees.content_checks import build_dangling_link_error

_MANIFEST_SUFFIXES = (".yaml", ".yml", ".json")
_JSON_STRING_OR_COMMENT = rb'(?s)("(?:\\.|[^"\\])*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)|,(?=\s*+[]}])'
_KUSTOMIZATION_NAMES = {name.lower() for name in FILE_NAMES if "." in name}


def find_manifests(loader: Loader) -> list[str]:
    """Return the `resources` entries for the root of `loader`.

    A subdirectory with a kustomization is one entry. Hidden files, virtualenvs, submodules and the
    matches of `.sourceignore` are skipped.
    Any other entry that cannot be resolved is an error, since it may have been a directory of manifests.
    """
    visited = {loader.root}

    def scan_directory(directory: str, ignore: SourceIgnore) -> Iterator[str]:
        real_directory = loader.resolve(directory)[0]
        ignore = ignore.add_rules(loader.tree, real_directory)
        names = [
            name
            for name in loader.tree.list(real_directory)
            if _is_scanned(loader, posixpath.join(real_directory, name), ignore)
        ]
        if (
            directory != "."
            and not set(names).isdisjoint(FILE_NAMES)
            and find_kustomization_files(loader, directory)
        ):
            yield directory
            return
        if "pyvenv.cfg" in names:
            return
        if "Chart.yaml" in names:
            message = "is a Helm chart: add a kustomization.yaml that lists it under helmCharts"
            raise BuildError(message, file=loader.describe(directory))
        for path in (f"{directory}/{name}" for name in names if not name.startswith(".")):
            real_path, file_type = loader.resolve(path)
            if file_type is None:
                raise build_dangling_link_error(loader.describe(path))
            if path.rpartition("/")[2].lower() in _KUSTOMIZATION_NAMES:
                raise BuildError(f"must be named {FILE_NAMES[0]}, in lowercase", file=loader.describe(path))
            if file_type == "directory" and real_path not in visited:
                visited.add(real_path)
                yield from scan_directory(path, ignore)
            elif file_type == "file" and real_path not in visited and _is_manifest(loader, path):
                visited.add(real_path)
                yield path

    return list(scan_directory(".", SourceIgnore.load_from_parents(loader.tree, loader.root)))


def find_selected_manifests(loader: Loader, selection: FileSelection) -> list[str]:
    """Return the `resources` entries for the files that `selection` selects under the root of `loader`."""
    paths = (f"./{path}" for path in selection.find_files(loader.tree, loader.root))
    return [path for path in paths if _is_manifest(loader, path)]


def _is_scanned(loader: Loader, path: str, ignore: SourceIgnore) -> bool:
    """Return whether the absolute `path` is neither a submodule nor excluded by `ignore`."""
    tree, is_ignored = loader.tree, ignore.is_ignored(path)
    if posixpath.basename(path).startswith(".") or (is_ignored and not ignore.has_negation):
        return False
    real_path, file_type = tree.resolve(path)
    if file_type != "directory":
        return not is_ignored
    return not (real_path == path and isinstance(tree, CommitTree) and tree.is_submodule(path))


def _is_manifest(loader: Loader, path: str) -> bool:
    """Exclude Helm values and tool settings, but not an incomplete object, which must raise its error."""
    if not path.lower().endswith(_MANIFEST_SUFFIXES):
        return False
    try:
        documents = loader.documents(path)
    except BuildError:
        if path.lower().endswith(".json") and _is_commented_settings(loader.read_raw(path)):
            return False
        raise
    return not documents or any(_resembles_object(content) for content, _ in documents)


def _is_commented_settings(data: bytes) -> bool:
    """Return whether `data` is JSON once its comments are removed, and is no object of Kubernetes."""
    stripped = re.sub(_JSON_STRING_OR_COMMENT, rb"\1", data)
    try:
        return stripped != data and not _resembles_object(json.loads(stripped))
    except ValueError, RecursionError:
        return False


def _resembles_object(content: object) -> bool:
    if isinstance(content, list):
        return any(lookup(item, ("kind",)) and lookup(item, ("metadata", "name")) for item in content)
    return isinstance(content, dict) and any(key.lower() in ("apiversion", "kind") for key in content)
