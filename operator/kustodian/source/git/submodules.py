"""Resolves the URL of a submodule. It needs no pin, because its parent's tree records its commit."""

import posixpath
import tempfile

from kustodian.errors import BuildError
from kustodian.source.git.command import GitError, build_isolated_environment, run_git
from kustodian.source.git.commit_objects import CommitObjects
from kustodian.source.url import parse_url


def resolve_submodule_url(parent: CommitObjects, path: str, display_path: str) -> str:
    """Return the absolute URL of the submodule of `parent` at `path`. Errors name `display_path`."""
    url = _read_gitmodules(parent, display_path).get(posixpath.relpath(path, parent.mount_path))
    if url is None:
        raise BuildError("the submodule has no url in .gitmodules", file=display_path)
    if url.startswith(("./", "../")):
        url = _join_relative_url(parent.url, url)
    if not (url.startswith("file://") and parent.url.startswith("file://")):
        parse_url(url)  # A remote repository must not refer to one on the local file system.
    return url


def _read_gitmodules(parent: CommitObjects, display_path: str) -> dict[str, str]:
    """Return the submodule URLs of `parent`, by path."""
    entry = parent.read_tree(parent.root_oid, display_path).get(".gitmodules")
    if entry is None:
        return {}
    # `git config --blob` fails on a BOM, which git accepts in a checked-out file.
    with tempfile.NamedTemporaryFile(buffering=0, suffix=".gitmodules") as file:
        file.write(parent.read_object(entry[1], display_path))
        arguments = ["config", "--no-includes", f"--file={file.name}", "-z", "--list"]
        try:
            output = run_git(arguments, build_isolated_environment())
        except GitError as error:
            raise BuildError(
                error.summarize_errors().replace(file.name, ".gitmodules"), file=display_path
            ) from None
    config = dict(line.partition("\n")[::2] for line in output.split("\0"))
    sections = [key.removesuffix(".path") for key in config if key.endswith(".path")]
    return {
        posixpath.normpath(config[f"{section}.path"]): config[f"{section}.url"]
        for section in sections
        if f"{section}.url" in config
    }


def _join_relative_url(base_url: str, relative_url: str) -> str:
    """Join the URLs as git does: each `..` in `relative_url` removes one segment of `base_url`."""
    base_url, separator = base_url.rstrip("/"), "/"
    while relative_url.startswith(("./", "../")):
        segment, _, relative_url = relative_url.partition("/")
        if segment == "..":
            base_url, separator, _ = base_url.rpartition("/" if "/" in base_url else ":")
    return base_url + separator + relative_url
