"""The checks that every tree applies before it returns the content of a file."""

from kustodian.errors import BuildError
from kustodian.manifest.limits import MAX_BYTES


def check_file_size(size: int, display_path: str) -> None:
    """Raise a `BuildError` at `display_path` if `size` exceeds the limit for one file."""
    if size > MAX_BYTES:
        raise BuildError(f"the file is larger than the limit of {MAX_BYTES >> 20} MiB", file=display_path)


def check_not_lfs_pointer(content: bytes, display_path: str) -> None:
    """Raise a `BuildError` at `display_path` if `content` is a Git LFS pointer."""
    if content.startswith(b"version https://git-lfs.github.com/spec/") and b"\noid sha256:" in content:
        raise BuildError(
            "this is a Git LFS pointer, not the file's content; commit the file without LFS",
            file=display_path,
        )


def build_dangling_link_error(display_path: str) -> BuildError:
    """Return the error for `display_path`, which a directory lists but which resolves to nothing."""
    return BuildError("the target of this symlink does not exist; update or remove it", file=display_path)
