"""Inspects and extracts a Helm chart, which is a directory or a gzipped tar archive."""

import json
import os
import re
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from kustodian.sdk import BuildError

_MAX_UNPACKED_BYTES = 100 << 20  # Helm's own limit
_MAX_FILES = 50_000
_GZIP_MAGIC = b"\x1f\x8b"
_STANDARD_METASCHEMA = re.compile(
    r"https?://json-schema\.org/(draft-0[467]/|draft/2019-09/|draft/2020-12/)?schema#?"
)


def read_archive_file(archive_path: str, path: str) -> bytes | None:
    """Return the content of `path`, relative to the chart's root in `archive_path`, or None."""
    files = _ArchiveReader().read_files(Path(archive_path).read_bytes())
    return next((content for name, content in files if name.partition("/")[2] == path), None)


def has_values_file(chart_path: str) -> bool:
    """Return whether the chart at `chart_path` has a `values.yaml`."""
    if os.path.isdir(chart_path):
        return os.path.exists(f"{chart_path}/values.yaml")
    return read_archive_file(chart_path, "values.yaml") is not None


def extract_archive(archive_path: str, directory: str) -> None:
    """Extract `archive_path` to `directory` atomically. It is only a cache, so `OSError` is ignored."""
    with suppress(OSError):
        os.makedirs(os.path.dirname(directory), exist_ok=True)
        with TemporaryDirectory(prefix=".", dir=os.path.dirname(directory)) as staging_directory:
            for name, content in _ArchiveReader().read_files(Path(archive_path).read_bytes()):
                file = Path(os.path.normpath(f"{staging_directory}/{name}"))
                if file.is_relative_to(os.path.normpath(staging_directory)):
                    file.parent.mkdir(parents=True, exist_ok=True)
                    file.write_bytes(content)
            for chart_file in Path(staging_directory).glob("*/Chart.yaml"):
                chart_file.parent.rename(directory)


def has_external_schema_reference(chart_path: str) -> bool:
    """Return whether a schema in the chart at `chart_path`, or in a subchart, may reference a file or a URL.

    Schemas are detected by content, because helm may interpret the file names in an archive differently.
    """
    try:
        return any(
            _is_schema_with_external_reference(content.decode("utf-8-sig", "replace").lstrip())
            for content in iterate_contents(chart_path)
        )
    except BuildError:
        return True


def iterate_contents(chart_path: str) -> Iterator[bytes]:
    """Yield the content of each file in the chart at `chart_path`, with nested archives unpacked."""
    root, reader = Path(chart_path), _ArchiveReader()
    pending = [path.read_bytes() for path in (root, *root.rglob("*")) if path.is_file()]
    while pending:
        content = pending.pop()
        if content.startswith(_GZIP_MAGIC):
            pending += [member_content for _, member_content in reader.read_files(content)]
        else:
            yield content


class _ArchiveReader:
    """Reads archives, and enforces the size and file count limits across nested archives."""

    def __init__(self) -> None:
        self._total_bytes = self._file_count = 0

    def read_files(self, archive: bytes) -> Iterator[tuple[str, bytes]]:
        """Yield the name and content of each regular file in `archive`."""
        try:
            with tarfile.open(fileobj=BytesIO(archive), mode="r:gz", ignore_zeros=True) as tar:
                for member in tar:
                    self._total_bytes += member.size
                    self._file_count += 1
                    if self._total_bytes > _MAX_UNPACKED_BYTES or self._file_count > _MAX_FILES:
                        limit = f"{_MAX_UNPACKED_BYTES >> 20} MiB or {_MAX_FILES:,} files"
                        raise BuildError(f"the chart unpacks to more than the limit of {limit}")
                    if not (member.issym() or member.islnk()) and (file := tar.extractfile(member)):
                        yield member.name, file.read()
        except tarfile.TarError, OSError, EOFError, zlib.error:
            raise BuildError("the chart is not a complete .tgz archive") from None


def _is_schema_with_external_reference(text: str) -> bool:
    external_references = []

    def collect_references(pairs: list[tuple[str, Any]]) -> None:
        for key, value in pairs:
            if not isinstance(value, str):
                continue
            if key in ("$ref", "$dynamicRef", "$recursiveRef") and not value.startswith("#"):
                external_references.append(value)
            if key == "$schema" and not _STANDARD_METASCHEMA.fullmatch(value):
                external_references.append(value)

    try:
        if text.startswith("{"):
            json.JSONDecoder(object_pairs_hook=collect_references, parse_int=str).raw_decode(text)
    except RecursionError:
        return True
    except ValueError:
        return False
    return bool(external_references)
