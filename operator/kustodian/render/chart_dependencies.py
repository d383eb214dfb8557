"""Adds the dependencies of a chart to a copy of it, like `helm dependency build` with pinned content."""

import posixpath
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from kustodian.engine.loader import Loader
from kustodian.errors import BuildError, KustodianError
from kustodian.manifest.load import load_documents
from kustodian.manifest.paths import lookup
from kustodian.manifest.styles import get_scalar_text
from kustodian.plugins.builtin import helm_chart
from kustodian.source.semver import VersionRange

CHART_FILE = "Chart.yaml"
# Charts with `apiVersion: v1` use the second pair.
_DEPENDENCY_FILES = ((CHART_FILE, "Chart.lock"), ("requirements.yaml", "requirements.lock"))
_REMOTE_SCHEMES = ("https://", "http://", "oci://")
_MAX_DEPENDENCIES = 100


class _Dependency(NamedTuple):
    name: str
    repository: str
    version: str
    """A version or a range."""


def add_dependencies(loader: Loader, chart_copy: Path) -> None:
    """Add each dependency of the chart at the root of `loader` that its `charts/` lacks to `chart_copy`."""
    subcharts = chart_copy / "charts"
    vendored_names = set(_list_chart_names(subcharts))
    for file_name, lock_name in _DEPENDENCY_FILES:
        try:
            locked = _read_dependencies(loader, lock_name)
            declared = _read_dependencies(loader, file_name)
            # Aliases of one chart share a copy.
            missing = dict.fromkeys(
                _apply_lock(dependency, locked)
                for dependency in declared
                if dependency.name not in vendored_names
            )
            for index, dependency in enumerate(missing):
                _add_dependency(loader, dependency, subcharts / f"{file_name}-{index}")
        except KustodianError as error:
            error.set_location(loader.describe(file_name))
            raise


def _read_dependencies(loader: Loader, file_name: str) -> list[_Dependency]:
    entries = lookup(loader.load_value(file_name), ("dependencies",)) if loader.exists(file_name) else None
    if not entries:
        return []
    location = loader.describe(file_name)
    if not isinstance(entries, list) or not all(lookup(entry, ("name",)) for entry in entries):
        raise BuildError("dependencies must be a list of maps, each with a name", file=location)
    if len(entries) > _MAX_DEPENDENCIES:
        raise BuildError(f"has more than {_MAX_DEPENDENCIES} dependencies, which is the limit", file=location)
    return [
        _Dependency(str(entry["name"]), str(entry.get("repository") or ""), str(entry.get("version") or "*"))
        for entry in entries
    ]


def _apply_lock(dependency: _Dependency, locked: list[_Dependency]) -> _Dependency:
    """Return `dependency` with the version that `locked` records for it, if that is in its range."""
    versions = [entry.version for entry in locked if entry[:2] == dependency[:2]]
    version = VersionRange.parse(dependency.version).select_highest(versions) if versions else None
    return dependency._replace(version=version or dependency.version)


def _add_dependency(loader: Loader, dependency: _Dependency, target: Path) -> None:
    """Store the chart of `dependency` at `target`, as a directory or with the suffix of an archive."""
    name, repository, version = dependency
    if target.parent.is_file() or target.exists():
        raise BuildError(f'cannot add the dependency "{name}": charts/{target.name} conflicts with a file')
    target.parent.mkdir(exist_ok=True)
    if repository.startswith(_REMOTE_SCHEMES):
        Path(f"{target}.tgz").write_bytes(loader.fetch_chart(repository, name, version))
    elif repository.startswith("file://"):
        directory = repository.removeprefix("file://") or "."
        chart_file = posixpath.join(directory, CHART_FILE)
        if not loader.exists(chart_file):
            raise BuildError(f'the dependency "{name}" is not at {repository}: it has no {CHART_FILE}')
        actual_version = _get_chart_field(loader.read(chart_file), "version")
        if version != "*" and not VersionRange.parse(version).select_highest([actual_version]):
            raise BuildError(f'the dependency "{name}" needs {version}, but {repository} is {actual_version}')
        with loader.export_to_disk(directory) as exported:
            shutil.copytree(exported, target)
    else:
        raise BuildError(
            f'the dependency "{name}" is not in charts/: set its repository to an https://, oci:// or '
            "file:// URL"
        )


def _list_chart_names(directory: Path) -> Iterator[str]:
    """Yield the name of each chart in `directory`, which is a subdirectory or an archive."""
    for path in directory.glob("[!._]*"):
        if (path / CHART_FILE).is_file():
            yield _get_chart_field((path / CHART_FILE).read_bytes(), "name")
        elif path.suffix == ".tgz" and path.is_file():
            yield _get_chart_field(helm_chart.read_archive_file(str(path), CHART_FILE) or b"", "name")


def _get_chart_field(chart_file: bytes, field: str) -> str:
    documents = load_documents(chart_file, config=True)
    return get_scalar_text(lookup(documents[0].content, (field,))) if documents else ""
