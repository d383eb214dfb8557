"""The plugin root directories and entry points that are searched, and the digests of their content."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

PLUGIN_GROUP = "kustodian.plugins"
PATTERN_GROUP = "kustodian.patterns"


class EntryPointPlugin(NamedTuple):
    """A plugin or scaffold pattern that an installed Python package declares as an entry point."""

    package: str
    version: str
    module: str
    attribute: str

    def compute_digest(self) -> str:
        """Return the digest of the top-level package that contains `module`."""
        from importlib.util import find_spec

        spec = find_spec(self.module.partition(".")[0])
        paths = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
        return compute_digest(*paths)


def get_plugin_roots() -> list[str]:
    """Return the plugin root directories (kustomize's plugin homes) in search order, existing or not."""
    user_home, config_home = os.path.expanduser("~"), os.environ.get("XDG_CONFIG_HOME")
    candidates = [
        os.environ.get("KUSTOMIZE_PLUGIN_HOME"),
        config_home and f"{config_home}/kustomize/plugin",
        f"{user_home}/.config/kustomize/plugin",
        f"{user_home}/kustomize/plugin",
    ]
    return list(dict.fromkeys(os.path.abspath(root) for root in candidates if root))


def get_entry_points(group: str) -> dict[str, EntryPointPlugin]:
    """Return the entry points of `group` by name, cached until a directory of `sys.path` changes."""
    return _scan_entry_points(group, *((path, _get_mtime_ns(path)) for path in sys.path))


def compute_plugins_fingerprint() -> str:
    """Return a hash of the content of all installed plugins. It is equal across replicas and restarts."""
    from hashlib import sha256

    entry_points = sorted(get_entry_points(PLUGIN_GROUP).items())
    packages = [(name, entry, entry.compute_digest()) for name, entry in entry_points]
    return sha256(repr([compute_digest(*get_plugin_roots()), packages]).encode()).hexdigest()


def compute_digest(*roots: str) -> str:
    """Hash the relative paths, executable bits and content of `roots`, which are files or directories."""
    from hashlib import sha256

    hasher = sha256()
    for root in roots:
        for path in walk_files(root) if os.path.isdir(root) else [root]:
            with suppress(OSError):  # The file is being replaced, or a plugin could not read it either.
                stat = os.stat(path)
                file_hash = _hash_file(path, stat.st_ino, stat.st_size, stat.st_ctime_ns)
                hasher.update(os.fsencode(f"{path[len(root) :]}\0{stat.st_mode & 0o100}\0{file_hash}\0"))
    return f"sha256:{hasher.hexdigest()}"


def walk_files(directory: str) -> Iterator[str]:
    """Yield the files under `directory` in a fixed order, except hidden files and `__pycache__`."""
    ancestors_by_path: dict[str, tuple[str, ...]] = {}
    for parent, subdirectories, file_names in os.walk(directory, followlinks=True):
        real_path, ancestors = os.path.realpath(parent), ancestors_by_path.get(os.path.dirname(parent), ())
        if real_path in ancestors:  # a symlink cycle
            subdirectories.clear()
            continue
        ancestors_by_path[parent] = (*ancestors, real_path)
        subdirectories[:] = sorted(
            name for name in subdirectories if name != "__pycache__" and name[0] != "."
        )
        paths = (os.path.join(parent, name) for name in sorted(file_names) if name[0] != ".")
        yield from filter(os.path.isfile, paths)


@lru_cache(maxsize=50_000)
def _hash_file(path: str, *cache_key: int) -> str:
    from hashlib import file_digest

    with open(path, "rb") as file:
        return file_digest(file, "sha256").hexdigest()


def _get_mtime_ns(directory: str) -> int:
    try:
        return os.stat(directory or ".").st_mtime_ns
    except OSError:
        return 0


@lru_cache(maxsize=4)
def _scan_entry_points(group: str, *cache_key: tuple[str, int]) -> dict[str, EntryPointPlugin]:
    from importlib.metadata import distributions

    plugins: dict[str, EntryPointPlugin] = {}
    for package in distributions():
        with suppress(Exception):  # One package's invalid metadata must not hide the other packages.
            for entry in package.entry_points.select(group=group):
                plugin = EntryPointPlugin(package.name, package.version, entry.module, entry.attr)
                plugins.setdefault(entry.name, plugin)
    return plugins
