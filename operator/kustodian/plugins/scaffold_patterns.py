"""Finds the installed patterns of `kustodian init`."""

import os

from kustodian.plugins.discovery.search_path import PATTERN_GROUP, get_entry_points, get_plugin_roots
from kustodian.plugins.python.loader import load_class_from_entry_point, load_class_from_file
from kustodian.sdk import Pattern


def find_pattern(name: str) -> type[Pattern] | str | None:
    """Return the class or executable path of the pattern `name`. A `name` with `/` or `.py` is a path."""
    is_path = "/" in name or name.endswith(".py")
    path = name if is_path else _find_pattern_file(name)
    if path and os.path.isfile(path):
        return load_class_from_file(path, Pattern) if path.endswith(".py") else os.path.abspath(path)
    entry_point = get_entry_points(PATTERN_GROUP).get(name)
    return load_class_from_entry_point(entry_point, Pattern) if entry_point else None


def list_pattern_names() -> list[str]:
    """Return the sorted names of the patterns in the plugin roots and the entry points."""
    directories = filter(os.path.isdir, (f"{root}/patterns" for root in get_plugin_roots()))
    names = {name for directory in directories for name in os.listdir(directory) if _find_pattern_file(name)}
    return sorted(names | get_entry_points(PATTERN_GROUP).keys())


def _find_pattern_file(name: str) -> str | None:
    paths = (
        f"{root}/patterns/{name}/{name}{suffix}" for root in get_plugin_roots() for suffix in ("", ".py")
    )
    return next(filter(os.path.isfile, paths), None)
