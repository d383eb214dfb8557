"""Downloads the archive of a Helm chart from an OCI registry."""

import json
import re
from typing import Any
from urllib.parse import quote, urlencode

from kustodian.errors import FetchError
from kustodian.source.http.client import HttpClient, HttpStatusError
from kustodian.source.semver import VersionRange, parse_version
from kustodian.source.url import parse_url

_MANIFEST_MEDIA_TYPES = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json"
_CHART_MEDIA_TYPES = ("application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip")
_MAX_INDEX_MANIFESTS = 32
_MAX_TAG_PAGES = 100


def download_from_registry(client: HttpClient, url: str, version: str) -> bytes | None:
    """Return the chart layer of the `oci://` `url` at `version`, which may be a range, or None."""
    repository = _Repository(client, url)
    selected = version if parse_version(version) else repository.select_version(VersionRange.parse(version))
    if not selected:
        return None
    # A tag cannot contain `+`, so Helm replaces it with `_`.
    root = repository.get_manifest(selected.replace("+", "_"))
    children = root.get("manifests", [])[:_MAX_INDEX_MANIFESTS]
    for manifest in (repository.get_manifest(child["digest"]) for child in children) if children else [root]:
        for layer in manifest.get("layers", []):
            if layer["mediaType"] in _CHART_MEDIA_TYPES:
                return repository.get_content(f"blobs/{quote(layer['digest'], safe=':')}")
    return None


class _Repository:
    """The repository at an `oci://` `url`. It authenticates as the registry's challenge requests."""

    def __init__(self, client: HttpClient, url: str) -> None:
        host, _, self._name = url.removeprefix("oci://").partition("/")
        self._client = client
        self._base_url = f"https://{'registry-1.docker.io' if host == 'docker.io' else host}/v2/{self._name}"
        self._login = client.find_authorization(parse_url(f"https://{host}/"))
        self._authorization = self._login if self._login.startswith("Bearer ") else ""

    def get_manifest(self, reference: str) -> Any:
        """Return the manifest or image index of the tag or digest `reference`."""
        return json.loads(self.get_content(f"manifests/{quote(reference, safe=':')}", _MANIFEST_MEDIA_TYPES))

    def select_version(self, version_range: VersionRange) -> str | None:
        """Return the highest version in `version_range` that has a tag."""
        tags: set[str] = set()
        query = {"n": "1000"}
        for _ in range(_MAX_TAG_PAGES):
            page = json.loads(self.get_content(f"tags/list?{urlencode(query)}"))["tags"] or []
            if tags.issuperset(page):
                return version_range.select_highest(tag.replace("_", "+") for tag in tags)
            tags.update(page)
            query["last"] = page[-1]
        raise FetchError(f"cannot list the tags of {self._name}: there are too many; use an exact version")

    def get_content(self, path: str, accept: str = "*/*") -> bytes:
        """Return the content at `path`, relative to the repository."""
        url = f"{self._base_url}/{path}"
        try:
            return self._client.get(url, accept=accept, authorization=self._authorization)
        except HttpStatusError as error:
            if self._authorization or not error.challenge:
                raise
            is_bearer = error.challenge.lower().startswith("bearer ")
            self._authorization = self._request_token(error.challenge) if is_bearer else self._login
        return self._client.get(url, accept=accept, authorization=self._authorization)

    def _request_token(self, challenge: str) -> str:
        """Return the header with a pull token from the realm in `challenge`. Public charts need one too."""
        parameters = dict(re.findall(r'(\w+)="([^"]*)"', challenge))
        realm = parameters["realm"]
        query = urlencode(
            {"service": parameters.get("service", ""), "scope": f"repository:{self._name}:pull"}
        )
        login = self._login if realm.startswith("https://") else ""
        response = json.loads(
            self._client.get(f"{realm}{'&' if '?' in realm else '?'}{query}", authorization=login)
        )
        return f"Bearer {response.get('token') or response['access_token']}"
