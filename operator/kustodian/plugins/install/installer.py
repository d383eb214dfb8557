"""Installs, lists and removes the plugins of a plugin root directory.

A source is any file tree that contains plugins in the layout of a plugin root, at any depth.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from tempfile import TemporaryDirectory
from typing import NamedTuple

from kustodian.errors import KustodianError, suggest_close_match
from kustodian.plugins.discovery.install_record import read_install_record, write_install_record
from kustodian.plugins.discovery.lookup import has_python_plugin_shebang
from kustodian.plugins.discovery.search_path import (
    PLUGIN_GROUP,
    compute_digest,
    get_entry_points,
    get_plugin_roots,
    walk_files,
)
from kustodian.plugins.python.loader import check_sdk_version

_PLUGIN_PATH = re.compile(
    r"(?:^|/)(?P<group>[^/]+)/(?P<version>v[0-9][^/]*)/(?P<directory>[^/.]+)/(?P<kind>[^/.]+)(\.py|\.so)?$"
)
_IGNORED_FILES = shutil.ignore_patterns(".git", "__pycache__", ".*_cache")


class InstalledPlugin(NamedTuple):
    """A plugin in a plugin root or in a Python package."""

    name: str
    version: str
    digest: str
    source: str
    """Where it was installed from; empty if unknown."""
    directory: str = ""
    """Empty for a Python package."""
    is_modified: bool = False
    """Whether its files have changed since it was installed."""

    @property
    def kind(self) -> str:
        return self.name.rpartition("/")[2]

    def to_json_dict(self) -> dict[str, str | bool]:
        """Return the item that `kustodian plugin -o json` prints. Its keys are a public format."""
        return {
            "name": self.name,
            "version": self.version,
            "digest": self.digest,
            "source": self.source,
            "folder": self.directory,
            "modified": self.is_modified,
        }


def list_installed_plugins() -> list[InstalledPlugin]:
    """Return the installed plugins in lookup order, so that of two with the same name the first is used."""
    plugins = [
        _inspect_plugin(name, os.path.dirname(path))
        for root in get_plugin_roots()
        for name, path in _find_plugin_files(root, root).items()
        if os.path.dirname(path) == _get_plugin_directory(name, root)
    ]
    for name, entry in sorted(get_entry_points(PLUGIN_GROUP).items()):
        source = f"Python package {entry.package}"
        plugins.append(InstalledPlugin(name, entry.version, entry.compute_digest(), source))
    return plugins


def install_plugins(source: str, *, sha256: str = "", force: bool = False) -> list[InstalledPlugin]:
    """Install all plugins of `source`, or none if one is invalid. `force` overwrites local modifications."""
    from kustodian.plugins.install.sources import open_plugin_source

    root = _select_install_root()
    with open_plugin_source(source, sha256) as plugin_source:
        paths_by_name = _find_plugin_files(plugin_source.directory, plugin_source.original_path)
        if not paths_by_name:
            raise KustodianError(
                f"{plugin_source.install_record['source']} contains no plugin: the expected layout is "
                "<group>/<version>/<kind in lower case>/<Kind>, or <Kind>.py; "
                "install a Python package with pip"
            )
        for name, path in paths_by_name.items():
            _check_compatibility(name, path)
            if not force:
                _check_unmodified(name, _get_plugin_directory(name, root))
        os.makedirs(root, exist_ok=True)
        with TemporaryDirectory(prefix=".install-", dir=root) as staging_root:
            for index, path in enumerate(paths_by_name.values()):
                _stage_plugin(path, f"{staging_root}/{index}", plugin_source.install_record)
            for index, name in enumerate(paths_by_name):
                _replace_directory(f"{staging_root}/{index}", _get_plugin_directory(name, root))
    return [_inspect_plugin(name, _get_plugin_directory(name, root)) for name in paths_by_name]


def remove_plugin(name: str, *, force: bool = False) -> InstalledPlugin:
    """Remove the plugin `name`: `group/version/Kind`, or a unique kind. `force` discards modifications."""
    installed = list_installed_plugins()
    matches = [plugin for plugin in installed if name in (plugin.name, plugin.kind)]
    if not matches:
        candidates = [candidate for plugin in installed for candidate in (plugin.name, plugin.kind)]
        raise KustodianError(f'no plugin "{name}" is installed{suggest_close_match(name, candidates)}')
    if len(full_names := sorted({plugin.name for plugin in matches})) > 1:
        raise KustodianError(f'"{name}" is ambiguous: specify {" or ".join(full_names)}')
    plugin = matches[0]
    if not plugin.directory:
        raise KustodianError(f"{plugin.name} is part of the {plugin.source}: uninstall the package with pip")
    if not force:
        _check_unmodified(plugin.name, plugin.directory)
    version_directory = os.path.dirname(plugin.directory)
    with TemporaryDirectory(prefix=".remove-", dir=version_directory) as temporary_directory:
        os.rename(plugin.directory, f"{temporary_directory}/plugin")
    with suppress(OSError):  # The directories contain other plugins.
        os.rmdir(version_directory)
        os.rmdir(os.path.dirname(version_directory))
    return plugin


def _find_plugin_files(directory: str, original_path: str) -> dict[str, str]:
    """Return the plugin files under `directory` by plugin name, which may start within `original_path`."""
    paths_by_name: dict[str, str] = {}
    for path in walk_files(directory):
        match = _PLUGIN_PATH.search(original_path.rstrip("/") + path[len(directory) :])
        if match and match["directory"] == match["kind"].lower():
            name = f"{match['group']}/{match['version']}/{match['kind']}"
            first_path = paths_by_name.setdefault(name, path)
            if os.path.dirname(first_path) != os.path.dirname(path) and directory not in get_plugin_roots():
                raise KustodianError(f"the source contains {name} twice: install the directory of one copy")
    return paths_by_name


def _get_plugin_directory(name: str, root: str) -> str:
    api_version, _, kind = name.rpartition("/")
    return f"{root}/{api_version}/{kind.lower()}"


def _inspect_plugin(name: str, directory: str) -> InstalledPlugin:
    record, digest = read_install_record(directory), compute_digest(directory)
    is_modified = record.get("digest", digest) != digest
    commit, source = record.get("commit", ""), record.get("source", "")
    return InstalledPlugin(name, commit, digest, source, directory, is_modified)


def _select_install_root() -> str:
    # Kustomize reads only the first root that exists, so creating another could hide the user's plugins.
    roots = get_plugin_roots()
    if os.environ.get("KUSTOMIZE_PLUGIN_HOME"):
        return roots[0]
    return next(filter(os.path.isdir, roots), roots[0])


def _check_compatibility(name: str, path: str) -> None:
    if path.endswith(".so"):
        raise KustodianError(f"{os.path.basename(path)} is a Go plugin: rebuild it as an exec plugin")
    if path.endswith(".py") or has_python_plugin_shebang(path):
        check_sdk_version(path, name)


def _check_unmodified(name: str, directory: str) -> None:
    """Raise if `directory` exists and has content that a reinstall could not restore."""
    if not os.path.lexists(directory):
        return
    plugin = _inspect_plugin(name, directory)
    if plugin.is_modified or not plugin.source:
        reason = "was modified after installation" if plugin.source else "was not installed by this command"
        raise KustodianError(f"{directory} {reason}, and may be the only copy: move it, or pass --force")


def _stage_plugin(path: str, staging_directory: str, install_record: dict[str, str]) -> None:
    """Copy the directory of the plugin file `path` to `staging_directory`, and write `install_record`."""
    try:
        shutil.copytree(os.path.dirname(path), staging_directory, ignore=_IGNORED_FILES)
    except shutil.Error as error:
        name = os.path.basename(error.args[0][0][0])
        raise KustodianError(
            f"cannot copy {name} from the directory of {path}: check for a broken symlink"
        ) from None
    staged_file = f"{staging_directory}/{os.path.basename(path)}"
    executable = staged_file.removesuffix(".py")
    if executable != staged_file and has_python_plugin_shebang(staged_file):
        os.symlink(os.path.basename(staged_file), executable)  # Kustomize looks up only this name.
    # The operator may run as a different user from the installer, and some archives store no file modes.
    for staged_path in _walk_paths(staging_directory):
        is_executable = os.path.isdir(staged_path) or os.stat(staged_path).st_mode & 0o100
        os.chmod(staged_path, 0o755 if is_executable else 0o644)
    if os.path.isfile(executable):
        os.chmod(executable, 0o755)
    write_install_record(staging_directory, {**install_record, "digest": compute_digest(staging_directory)})


def _walk_paths(directory: str) -> Iterator[str]:
    """Yield `directory` and every directory and file under it."""
    for parent, _, file_names in os.walk(directory):
        yield parent
        yield from (f"{parent}/{name}" for name in file_names)


def _replace_directory(staging_directory: str, destination: str) -> None:
    os.makedirs(os.path.dirname(destination), exist_ok=True)
    if os.path.lexists(destination):
        os.rename(destination, f"{staging_directory}.replaced")
    os.rename(staging_directory, destination)
