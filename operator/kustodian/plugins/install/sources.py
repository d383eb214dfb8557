"""Opens the source of `kustodian plugin install` (a directory, an archive or a git URL) as a directory."""

import hashlib
import os
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from lzma import LZMAError
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from kustodian.errors import KustodianError
from kustodian.source.reference import is_commit_sha, is_http_url, parse_reference, strip_credentials
from kustodian.source.remotes.floating import FloatingResolver

_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.xz", ".tar.bz2")
_MAX_FILE_COUNT, _MAX_EXTRACTED_BYTES = 50_000, 1 << 30


class PluginSource(NamedTuple):
    """A local directory that contains the plugins to install."""

    directory: str
    original_path: str
    """The path of `directory` on disk or in its repository; empty for an archive."""
    install_record: dict[str, str]


@contextmanager
def open_plugin_source(source: str, sha256: str = "") -> Iterator[PluginSource]:
    """Download, extract or check out `source`. An archive must match `sha256`, if that is set."""
    is_download = is_http_url(source) and source.partition("?")[0].endswith(_ARCHIVE_SUFFIXES)
    if is_download or os.path.isfile(source):
        content = FloatingResolver().download(source) if is_download else Path(source).read_bytes()
        # The query string may be a signature that grants access.
        origin = strip_credentials(source).partition("?")[0] if is_download else os.path.abspath(source)
        actual_sha256 = hashlib.sha256(content).hexdigest()
        if sha256 and sha256.lower().removeprefix("sha256:") != actual_sha256:
            raise KustodianError(f"{origin} has the SHA-256 digest {actual_sha256}, but --sha256 is {sha256}")
        with TemporaryDirectory(prefix="kustodian-") as directory:
            _extract_archive(content, directory, origin)
            yield PluginSource(directory, "", {"source": origin, "sha256": actual_sha256})
    elif sha256:
        raise KustodianError("--sha256 applies only to an archive")
    elif os.path.isdir(source):
        directory = os.path.abspath(source)
        yield PluginSource(directory, directory, {"source": directory})
    elif reference := parse_reference(source):
        if not is_commit_sha(reference.ref):
            raise KustodianError("a plugin's git URL must specify a commit: end the URL with ?ref=<full SHA>")
        tree, path = FloatingResolver().open(source)
        record = {"source": strip_credentials(source), "commit": reference.ref.lower()}
        with tree.export_to_disk(path) as directory:
            yield PluginSource(directory, path, record)
    else:
        raise KustodianError(f"{strip_credentials(source)} is not a directory, an archive or a git URL")


def _extract_archive(content: bytes, directory: str, origin: str) -> None:
    """Extract the tar or zip archive `content` into `directory`. `origin` identifies it in errors."""
    try:
        if content.startswith(b"PK"):
            with zipfile.ZipFile(BytesIO(content)) as zip_file:
                _check_size_limits((member.file_size for member in zip_file.infolist()), origin)
                for member in zip_file.infolist():
                    path = zip_file.extract(member, directory)
                    if member.external_attr >> 16 & 0o100:
                        os.chmod(path, 0o755)
        else:
            with tarfile.open(fileobj=BytesIO(content)) as tar_file:
                _check_size_limits((entry.size for entry in tar_file), origin)
                for entry in tar_file:
                    if not entry.isdir():
                        _extract_tar_entry(tar_file, entry, directory, origin)
    except tarfile.TarError, zipfile.BadZipFile, zlib.error, LZMAError, EOFError:
        raise KustodianError(f"{origin} is not a valid tar or zip archive, or is truncated") from None


def _extract_tar_entry(archive: tarfile.TarFile, entry: tarfile.TarInfo, directory: str, origin: str) -> None:
    """Write `entry` as a regular file. A link becomes a copy, so it cannot point outside `directory`."""
    path, content = Path(os.path.normpath(os.path.join(directory, entry.name))), None
    with suppress(KeyError, RecursionError):  # a dangling link, or a link cycle
        content = archive.extractfile(entry)
    if content is None or not path.is_relative_to(directory):
        raise KustodianError(f"{origin}: {entry.name} is not a regular file within the archive")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.read())
    path.chmod(0o755 if entry.mode & 0o100 else 0o644)


def _check_size_limits(file_sizes: Iterable[int], origin: str) -> None:
    total_bytes = 0
    for file_count, size in enumerate(file_sizes, 1):
        total_bytes += size
        if file_count > _MAX_FILE_COUNT or total_bytes > _MAX_EXTRACTED_BYTES:
            raise KustodianError(
                f"{origin} expands to more than {_MAX_FILE_COUNT:,} files or {_MAX_EXTRACTED_BYTES >> 30} GiB"
            )
