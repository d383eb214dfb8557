"""A git repository to which tests commit files."""

import json
import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

# Text, bytes, one object, a list of objects (one document each), or None to remove the file.
FileContent = str | bytes | dict[str, Any] | list[dict[str, Any]] | None


def build_git_environment() -> dict[str, str]:
    """Return an environment in which git ignores the user's and the system's configuration."""
    return {
        "PATH": os.environ["PATH"],
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_AUTHOR_NAME": "devcluster",
        "GIT_AUTHOR_EMAIL": "devcluster@example.com",
        "GIT_COMMITTER_NAME": "devcluster",
        "GIT_COMMITTER_EMAIL": "devcluster@example.com",
    }


def encode_content(content: FileContent) -> bytes:
    """Return `content` as the bytes of a file. Objects are encoded as YAML documents."""
    if isinstance(content, bytes):
        return content
    if isinstance(content, str):
        return content.encode()
    documents = content if isinstance(content, list) else [content]
    # JSON is the subset of YAML in which all parsers resolve scalars to the same types.
    return "---\n".join(
        json.dumps(document, indent=2, ensure_ascii=False) + "\n" for document in documents
    ).encode()


class Repository:
    """A work tree at `path` on the branch `main`, whose commits can be fetched from `url`."""

    def __init__(self, path: Path, url: str, object_format: str = "sha1") -> None:
        self.path = path
        self.url = url
        self.head = ""
        path.mkdir(parents=True, exist_ok=True)
        self.run_git(
            "init", "--quiet", "--template=", "--initial-branch=main", f"--object-format={object_format}"
        )

    def run_git(self, *arguments: str) -> str:
        """Run git with `arguments` in the work tree, and return its stripped stdout."""
        command = ["git", "-c", "gc.auto=0", "-c", "maintenance.auto=false", *arguments]
        return subprocess.check_output(command, cwd=self.path, env=build_git_environment(), text=True).strip()

    def commit(self, files: Mapping[str, FileContent] | None = None, message: str = "Change") -> str:
        """Write `files` to the work tree, commit all changes, and return the commit SHA."""
        for name, content in (files or {}).items():
            file = self.path / name
            if content is None:
                file.unlink()
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(encode_content(content))
        self.run_git("add", "--all", "--force")
        self.run_git("commit", "--quiet", "--allow-empty", f"--message={message}")
        self.head = self.run_git("rev-parse", "HEAD")
        return self.head

    def commit_directory(self, source: Path, message: str = "Import") -> str:
        """Copy the directory `source` into the work tree, commit it, and return the commit SHA."""
        shutil.copytree(source, self.path, dirs_exist_ok=True, symlinks=True)
        return self.commit(message=message)

    def add_submodule(self, path: str, submodule: Repository) -> str:
        """Commit the head of `submodule` at `path`, and return the commit SHA."""
        (self.path / path).mkdir(parents=True, exist_ok=True)
        self.run_git("config", "--file=.gitmodules", f"submodule.{path}.path", path)
        self.run_git("config", "--file=.gitmodules", f"submodule.{path}.url", submodule.url)
        self.run_git("update-index", "--add", "--cacheinfo", f"160000,{submodule.head},{path}")
        return self.commit()
