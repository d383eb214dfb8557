"""Reads the version and the API list of a cluster, which a Helm chart sees as `.Capabilities`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from kustodian.engine.plugin import Capabilities
from kustodian.errors import FetchError
from kustodian.kube.client import Client
from kustodian.kube.errors import ApiError
from kustodian.manifest.values import JsonObject

_DISCOVERY_KIND = "APIGroupDiscoveryList"
_AGGREGATED_DISCOVERY = ",".join(
    f"application/json;g=apidiscovery.k8s.io;v={version};as={_DISCOVERY_KIND}"
    for version in ("v2", "v2beta1")
)


async def read_capabilities(client: Client, previous: Capabilities | None = None) -> Capabilities:
    """Return the capabilities of the cluster of `client`. `previous` is as for `build_capabilities`."""
    groups = []
    try:
        kube_version = (await client.request("GET", "/version", max_retries=2))["gitVersion"]
        for path in ("/api", "/apis"):
            document = await client.request("GET", path, accept=_AGGREGATED_DISCOVERY, max_retries=2)
            if document.get("kind") != _DISCOVERY_KIND:
                raise FetchError("cannot list the cluster's APIs: aggregated discovery is not enabled")
            groups += document["items"]
    except ApiError as error:
        raise FetchError(f"cannot list the cluster's APIs: {error.message}") from None
    return build_capabilities(kube_version, groups, previous)


def build_capabilities(
    kube_version: str, groups: Iterable[JsonObject], previous: Capabilities | None
) -> Capabilities:
    """Convert the discovered `groups`. An API version whose discovery fails keeps its kinds of `previous`."""
    previous_kinds = defaultdict(set)
    for entry in previous.api_versions if previous else ():
        api_version, _, kind = entry.rpartition("/")
        previous_kinds[api_version].add(kind)
    entries, unlisted_versions = set(), []
    for group in groups:
        group_name = group.get("metadata", {}).get("name")
        for version in group.get("versions") or ():
            api_version = f"{group_name}/{version['version']}" if group_name else version["version"]
            kinds = set(_list_kinds(version))
            if version.get("freshness") == "Stale" and not (kinds := previous_kinds[api_version] or kinds):
                unlisted_versions.append(api_version)
            entries |= {api_version, *(f"{api_version}/{kind}" for kind in kinds)}
    return Capabilities(kube_version, tuple(sorted(entries)), tuple(sorted(unlisted_versions)))


def _list_kinds(version: JsonObject) -> Iterator[str]:
    """Yield the kinds of the resources in `version`. As in helm, those of subresources are included."""
    for resource in version.get("resources") or ():
        for item in (resource, *(resource.get("subresources") or ())):
            if kind := (item.get("responseKind") or {}).get("kind"):
                yield kind
