"""Relates the version range of a chart to the exact version that a pin names."""

import io
import re
import tarfile
import zlib
from collections.abc import Iterable
from contextlib import suppress

from kustodian.errors import BuildError
from kustodian.manifest.load import load_documents
from kustodian.manifest.paths import lookup
from kustodian.source.semver import VersionRange

_EXACT_VERSION = re.compile(r"v?[0-9]+\.[0-9]+\.[0-9]+([-+]\S+)?")
_MAX_CHART_FILE_BYTES = 1 << 20


def select_version_in_range(version_range: str, versions: Iterable[str]) -> str | None:
    """Return the highest of `versions` in `version_range`, or None if that is no range or has no match."""
    if not _EXACT_VERSION.fullmatch(version_range):
        with suppress(BuildError):
            return VersionRange.parse(version_range).select_highest(versions)
    return None


def read_chart_version(archive: bytes) -> str:
    """Return the version in the Chart.yaml of `archive`, or an empty string if it cannot be read."""
    with (
        suppress(tarfile.TarError, OSError, EOFError, zlib.error, BuildError),
        tarfile.open(fileobj=io.BytesIO(archive), mode="r:gz") as tar,
    ):
        for member in tar:
            is_chart_file = member.isfile() and member.name.partition("/")[2] == "Chart.yaml"
            if is_chart_file and (file := tar.extractfile(member)):
                documents = load_documents(file.read(_MAX_CHART_FILE_BYTES), config=True)
                return str(lookup(documents[0].content, ("version",))) if documents else ""
    return ""
