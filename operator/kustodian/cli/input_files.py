"""Expands the path arguments of `pin` and `diff`: a directory means the build files under it."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from kustodian.api.names import BUILD_KIND
from kustodian.pinning.build_file import BuildFile

_MANIFEST_EXTENSIONS = (".yaml", ".yml", ".json")


def find_build_files(paths: Iterable[str]) -> list[str]:
    """Return the files that `paths` name or contain, deduplicated by real path."""
    files = (file for path in paths for file in (_search_directory(path) if os.path.isdir(path) else [path]))
    return list({os.path.realpath(file): file for file in files}.values())


def _search_directory(directory: str) -> Iterator[str]:
    for parent, subdirectories, names in os.walk(directory):
        subdirectories[:] = sorted(name for name in subdirectories if not name.startswith("."))
        for file in (Path(parent, name) for name in sorted(names) if name.endswith(_MANIFEST_EXTENSIONS)):
            # Parse only files that mention the kind, because Helm templates are not valid YAML. Removing NUL
            # bytes makes the search work on UTF-16.
            if BUILD_KIND.encode() in file.read_bytes().replace(b"\0", b"") and BuildFile(str(file)).builds:
                yield str(file)
