"""Locates and downloads the archive of a Helm chart, so that helm itself needs no network access.

No server response is trusted: the caller verifies the archive against its pin.
"""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import quote, urljoin

import yaml

from kustodian.errors import FetchError
from kustodian.manifest.limits import MAX_DEPTH
from kustodian.source.cancellation import CancellationCheck
from kustodian.source.http.client import HttpClient
from kustodian.source.http.oci_registry import download_from_registry
from kustodian.source.reference import strip_credentials
from kustodian.source.semver import VersionRange


def download_chart(client: HttpClient, url: str, version: str, sha256: str = "") -> bytes:
    """Return the archive of a chart at `version`, which may be a range.

    `url` is the repository URL followed by the chart name. `sha256` is the expected digest, if it is known.
    """
    error_prefix = f"cannot fetch {strip_credentials(url)}"
    try:
        if url.startswith("oci://"):
            archive = download_from_registry(client, url, version)
        else:
            archive = _download_next_to_index(client, url, version, sha256) or _download_by_index(
                client, url, version
            )
    except yaml.YAMLError, ValueError, LookupError, TypeError, AttributeError, RecursionError:
        raise FetchError(f"{error_prefix}: the server is not a valid Helm repository") from None
    if archive is None:
        raise FetchError(f"{error_prefix}: the repository has no such chart at version {version}")
    return archive


def _download_next_to_index(client: HttpClient, url: str, version: str, sha256: str) -> bytes | None:
    """Return the archive with the conventional name if it has `sha256`. An index can be tens of megabytes."""
    if sha256:
        with suppress(FetchError):
            archive = client.get(f"{url}-{quote(version, safe='+')}.tgz")
            if hashlib.sha256(archive).hexdigest() == sha256:
                return archive
    return None


def _download_by_index(client: HttpClient, url: str, version: str) -> bytes | None:
    repository, _, name = url.rpartition("/")
    entry_by_version: dict[str, str | int] = {}
    location_by_entry = {}
    for path, value in _iterate_scalars(client.get(f"{repository}/index.yaml"), client.check_cancelled):
        if path[:2] == ["entries", name] and path[3:] == ["version"]:
            entry_by_version.setdefault(value, path[2])
        elif path[:2] == ["entries", name] and path[3:] == ["urls", 0]:
            location_by_entry[path[2]] = value
    if version not in entry_by_version:
        version = VersionRange.parse(version).select_highest(entry_by_version) or ""
    location = location_by_entry.get(entry_by_version.get(version, ""))
    if location and location.startswith("oci://"):
        chart_url, _, tag = location.rpartition(":")
        return download_from_registry(client, *((location, version) if "/" in tag else (chart_url, tag)))
    return client.get(urljoin(f"{repository}/", location)) if location else None


def _iterate_scalars(
    document: bytes, check_cancelled: CancellationCheck
) -> Iterator[tuple[list[str | int], str]]:
    """Yield each scalar of the YAML `document` with its path. Loading it would take 100 times its size."""
    path: list[str | int] = []
    node_counts: list[int] = []  # the keys and values read in each open mapping, or -1 for a sequence
    for event in yaml.parse(document, yaml.CSafeLoader):
        if isinstance(event, yaml.CollectionEndEvent):
            del path[-1], node_counts[-1]
            check_cancelled()
        if not isinstance(event, yaml.NodeEvent):
            continue
        is_key = bool(node_counts) and node_counts[-1] % 2 == 0
        if node_counts and node_counts[-1] < 0:
            path[-1] = int(path[-1]) + 1
        elif node_counts:
            node_counts[-1] += 1
        if isinstance(event, yaml.CollectionStartEvent):
            path.append(-1)
            node_counts.append(0 if isinstance(event, yaml.MappingStartEvent) else -1)
            if len(path) > MAX_DEPTH:
                raise RecursionError
        elif isinstance(event, yaml.ScalarEvent):
            if is_key:
                path[-1] = event.value
            else:
                yield path, event.value
