"""Stores the files of a work tree as a commit in a temporary repository, without changing the user's."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from kustodian.errors import BuildError, FetchError
from kustodian.source.git.command import GitError, init_bare_repository, run_git, run_git_in


class WorkTreeSnapshot(NamedTuple):
    """The `commit` in the bare repository `git_dir` that contains the files of a work tree."""

    git_dir: str
    commit: str
    remote_urls: list[str]


def is_work_tree_argument(argument: str) -> bool:
    """Return whether `argument` means a directory. A ref wins over a subdirectory with the same name."""
    if argument.startswith((".", "/")):
        return True
    return os.path.isdir(argument) and not query_git(argument, "rev-parse", "--show-prefix")


@contextmanager
def snapshot_work_tree(directory: str) -> Iterator[WorkTreeSnapshot]:
    """Yield what `git add --all && git commit` would commit in the work tree that contains `directory`.

    Outside a repository, `directory` itself is the root.
    """
    if not os.path.isdir(directory):
        raise BuildError("the directory does not exist", file=directory)
    with TemporaryDirectory(prefix="kustodian-work-tree-") as git_dir:
        try:
            commit = _commit_files(directory, git_dir)
        except GitError as error:
            raise BuildError(
                f"cannot read the work tree: {error.summarize_errors()}", file=directory
            ) from None
        remotes = query_git(directory, "config", "--get-regexp", r"^remote\..*\.url$").splitlines()
        yield WorkTreeSnapshot(git_dir, commit, [line.partition(" ")[2] for line in remotes])


def _commit_files(directory: str, git_dir: str) -> str:
    object_format = query_git(directory, "rev-parse", "--show-object-format")
    init_bare_repository(git_dir, is_sha256=object_format == "sha256")
    environment = os.environ | {
        "GIT_INDEX_FILE": f"{git_dir}/index",
        "GIT_OBJECT_DIRECTORY": f"{git_dir}/objects",
    }
    if object_format:
        objects, index = (
            Path(directory, query_git(directory, "rev-parse", "--git-path", name)).resolve()
            for name in ("objects", "index")
        )
        Path(git_dir, "objects/info/alternates").write_bytes(os.fsencode(objects) + b"\n")
        # The index lists the files that are tracked although they are ignored. A new repository has none.
        with suppress(FileNotFoundError):
            shutil.copy2(index, f"{git_dir}/index")
    else:
        environment |= {"GIT_DIR": git_dir, "GIT_WORK_TREE": "."}
    options = ["-C", directory, "-c", "core.splitIndex=false"]
    run_git([*options, "add", "--all"], environment)
    tree = run_git([*options, "write-tree"], environment).strip()
    identity = ["-c", "user.name=Kustodian", "-c", "user.email="]
    return run_git_in(git_dir, *identity, "commit-tree", "-m", "Work tree", tree).strip()


def query_git(directory: str | Path, *arguments: str) -> str:
    """Return the output of git with `arguments` in `directory`, or "" if git fails or is not installed."""
    try:
        return run_git(["-C", str(directory), *arguments], os.environ).removesuffix("\n")
    except GitError, FetchError:
        return ""
