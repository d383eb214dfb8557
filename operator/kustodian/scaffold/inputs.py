"""Detects default pattern options from a directory and its git repository."""

import re
from pathlib import Path

from kustodian.scaffold.template import MAX_NAME_LENGTH
from kustodian.source.git.work_tree import query_git
from kustodian.source.reference import strip_credentials


def detect_inputs(directory: Path) -> dict[str, str]:
    """Return the default `name`, `url`, `ref` and `folder` options for `directory`."""
    name = _derive_name(directory.name)
    return {
        "name": name,
        # A token in the remote's URL must not reach a file that is about to be committed.
        "url": strip_credentials(query_git(directory, "config", "remote.origin.url"))
        or f"https://git.example.com/{name}.git",
        "ref": query_git(directory, "branch", "--show-current") or "main",
        "folder": query_git(directory, "rev-parse", "--show-prefix").rstrip("/") or ".",
    }


def _derive_name(directory_name: str) -> str:
    """Convert `directory_name` to a name that `validate_name` accepts."""
    slug = "-".join(re.findall("[a-z0-9]+", directory_name.lower()))
    return slug.lstrip("-0123456789")[:MAX_NAME_LENGTH].rstrip("-") or "app"
