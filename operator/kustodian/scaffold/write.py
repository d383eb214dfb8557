"""Writes all files of a scaffold or none, and never overwrites a file or writes outside the directory."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from kustodian.errors import KustodianError


def select_new_files(files: Mapping[str, str], directory: Path) -> dict[str, str]:
    """Return those of `files` that do not exist in `directory`. Raise if one exists with other content."""
    for name in files:
        _check_path(name, directory)
    existing = {name for name in files if os.path.lexists(directory / name)}
    if conflicting := sorted(name for name in existing if not _has_content(directory / name, files[name])):
        raise KustodianError(
            "nothing was written, because these files exist with different content; "
            "move them, or use an empty directory:\n  " + "\n  ".join(conflicting)
        )
    return {name: files[name] for name in sorted(files) if name not in existing}


def write_files(files: Mapping[str, str], directory: Path) -> None:
    """Create `files` in `directory`. If one write fails, remove everything that was created."""
    with ExitStack() as rollback:
        for name, content in files.items():
            try:
                _create_file(directory / name, content, rollback)
            except OSError as error:
                raise KustodianError(f"nothing was written: {error.strerror}", file=name) from None
        rollback.pop_all()


def _check_path(name: str, directory: Path) -> None:
    """Raise unless the path `name` resolves inside `directory` and outside .git."""
    is_inside = name.isprintable() and directory.resolve() in Path(os.path.realpath(directory / name)).parents
    if not is_inside or {"..", ".git"} & set(Path(name.lower()).parts):
        raise KustodianError(
            f"nothing was written: {name!r} is not a valid path inside the current directory"
        )


def _has_content(file: Path, content: str) -> bool:
    return file.is_file() and file.read_text("utf-8-sig", errors="replace") == content


def _create_file(file: Path, content: str, rollback: ExitStack) -> None:
    """Create `file` and its parents, and register their removal with `rollback`."""
    for parent in reversed(file.parents):
        if not parent.exists():
            parent.mkdir()
            rollback.callback(parent.rmdir)
    mode = 0o777 if content.startswith("#!") else 0o666
    with open(file, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as output:
        rollback.callback(file.unlink)
        output.write(content.encode())
