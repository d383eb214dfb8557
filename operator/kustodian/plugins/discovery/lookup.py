"""Finds the installed plugin for an API version and kind."""

import os
import re
from typing import NamedTuple

from kustodian.errors import BuildError
from kustodian.plugins.discovery.install_record import read_install_record
from kustodian.plugins.discovery.search_path import (
    PLUGIN_GROUP,
    EntryPointPlugin,
    compute_digest,
    get_entry_points,
    get_plugin_roots,
)
from kustodian.sdk import ResourceId

_PYTHON_PLUGIN_SHEBANG = re.compile(rb"#!.*\bkustodian plugin run\s*")


class FilePlugin(NamedTuple):
    """A plugin that is a file under a plugin root directory."""

    path: str

    @property
    def is_python(self) -> bool:
        path = self.path
        return path.endswith(".py") or (os.access(path, os.R_OK) and has_python_plugin_shebang(path))

    @property
    def version(self) -> str:
        """The commit that it was installed from; empty for any other source."""
        return read_install_record(os.path.dirname(self.path)).get("commit", "")

    def compute_digest(self) -> str:
        """Return the digest of the plugin's directory."""
        return compute_digest(os.path.dirname(self.path))


def has_python_plugin_shebang(path: str) -> bool:
    """Return whether the file at `path` has the shebang that makes a Python plugin an exec plugin too."""
    with open(path, "rb") as file:
        return bool(_PYTHON_PLUGIN_SHEBANG.fullmatch(file.readline(512)))


def format_plugin_name(config_id: ResourceId) -> str:
    """Return the `group/version/Kind` of `config_id`."""
    return f"{config_id.api_version}/{config_id.kind}"


def find_plugin(config_id: ResourceId) -> FilePlugin | EntryPointPlugin | None:
    """Return the plugin for `config_id` from the plugin roots, or else from the entry points."""
    for path in get_candidate_paths(config_id):
        if not os.path.isfile(path):
            continue
        if path.endswith(".so"):
            raise BuildError(
                f"{path} is a Go plugin, which only the kustomize binary that it was compiled with can load: "
                f"rebuild it as an exec plugin, and save that as {path.removesuffix('.so')}"
            )
        return FilePlugin(path)
    return get_entry_points(PLUGIN_GROUP).get(format_plugin_name(config_id))


def get_candidate_paths(config_id: ResourceId) -> list[str]:
    """Return the paths at which the plugin for `config_id` may be installed, in search order."""
    group, version, kind = config_id[:3]
    # The segments come from a repository, and must not allow path traversal out of the plugin's directory.
    segments = [*group.split("/"), version, kind]
    if (
        not version
        or "/" in kind
        or "." in kind
        or any(segment.startswith(".") or "\0" in segment for segment in segments)
    ):
        raise BuildError(f'"{format_plugin_name(config_id)}" is not a valid plugin apiVersion and kind')
    directory = "/".join(filter(None, [*segments[:-1], kind.lower()]))
    return [
        f"{root}/{directory}/{kind}{suffix}" for root in get_plugin_roots() for suffix in ("", ".py", ".so")
    ]
