"""Finds the objects whose deletion would cascade to a protected object, or to one that holds data."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from kustodian.delivery.clients.target import TargetClient
from kustodian.delivery.model.desired import get_defined_kind
from kustodian.delivery.model.directives import parse_directives
from kustodian.delivery.model.live_metadata import LiveMetadata, OwnerReference, get_owner_references
from kustodian.kube.api_resource import CONFIG_MAPS, CRDS, NAMESPACES, SECRETS, ApiResource
from kustodian.kube.errors import UnknownKindError
from kustodian.kube.object_ref import (
    CRD,
    NAMESPACE,
    PERSISTENT_VOLUME,
    PERSISTENT_VOLUME_CLAIM,
    POD,
    ObjectRef,
)
from kustodian.manifest.values import JsonObject

_PVCS = ApiResource("", "v1", PERSISTENT_VOLUME_CLAIM[1], "persistentvolumeclaims", True)
_PERSISTENT_VOLUMES = ApiResource("", "v1", PERSISTENT_VOLUME[1], "persistentvolumes", False)
_DATA_RESOURCES = (NAMESPACES, CRDS, _PERSISTENT_VOLUMES, _PVCS)


class Cascades(NamedTuple):
    """The kind of an object that is deleted with each owner, by the UID of that transitive owner."""

    protected: dict[str, str]
    data: dict[str, str]


async def find_cascades(
    target: TargetClient,
    candidates: Mapping[ObjectRef, LiveMetadata],
    remaining: Mapping[ObjectRef, LiveMetadata],
) -> Cascades:
    """Return what the deletion of `candidates` may cascade to. The build's `remaining` objects are protected.

    The API has no query for the dependents of an object, so this walks up from the objects that matter.
    """
    graph, cascades = _OwnerGraph(target), Cascades({}, {})
    for ref, live in remaining.items():
        await graph.mark_owners(cascades.protected, ref.kind, ref.namespace, live.owner_references)
    has_cluster_scope = any(not ref.namespace for ref in candidates)
    for resource, namespace in _select_searches(candidates):
        for metadata in (await graph.list_metadata(resource, namespace)).values():
            owners, object_namespace = get_owner_references(metadata), metadata.get("namespace", "")
            if resource in _DATA_RESOURCES and parse_directives(metadata).prune is not True:
                await graph.mark_owners(cascades.data, resource.kind, object_namespace, owners)
            if _is_protected(metadata):
                if object_namespace and has_cluster_scope:
                    owners += await graph.get_namespace_references(object_namespace)
                await graph.mark_owners(cascades.protected, resource.kind, object_namespace, owners)
    for ref, live in candidates.items():
        if ref.group_kind == CRD and (kind := await _find_protected_instance(target, graph, ref)):
            cascades.protected[live.uid] = kind
    return cascades


def _select_searches(candidates: Iterable[ObjectRef]) -> set[tuple[ApiResource, str]]:
    """Return each resource to list for dependents of `candidates`, with its namespace. Empty means all."""
    searches = set()
    for ref in candidates:
        resources = (_PVCS,) if ref.namespace else _DATA_RESOURCES
        searches |= {(resource, ref.namespace) for resource in resources}
        # Built-in controllers give no ConfigMap or Secret an owner.
        if ref.is_custom or ref.group_kind == NAMESPACE:
            namespace = ref.namespace if ref.is_custom else ref.name
            searches |= {(CONFIG_MAPS, namespace), (SECRETS, namespace)}
    return {
        (resource, namespace)
        for resource, namespace in searches
        if not namespace or (resource, "") not in searches
    }


def _is_protected(metadata: JsonObject) -> bool:
    directives = parse_directives(metadata)
    return directives.prune is False or directives.apply == "paused"


async def _find_protected_instance(target: TargetClient, graph: _OwnerGraph, crd_ref: ObjectRef) -> str:
    """Return the kind that the CRD `crd_ref` defines if one of its objects is protected."""
    if crd := await target.read_object(CRDS, crd_ref):
        with suppress(UnknownKindError):
            resource = await target.discovery.resolve_preferred_version(*get_defined_kind(crd.document))
            if any(map(_is_protected, (await graph.list_metadata(resource, "")).values())):
                return resource.kind
    return ""


class _OwnerGraph:
    """Follows ownerReferences, and lists each resource at most once for a namespace."""

    def __init__(self, target: TargetClient) -> None:
        self._target = target
        self._lists: dict[tuple[ApiResource, str], dict[str, JsonObject]] = {}
        self._namespace_uids: dict[str, str] = {}

    async def list_metadata(self, resource: ApiResource, namespace: str) -> dict[str, JsonObject]:
        """Return the metadata of the objects of `resource` in `namespace`, or in all namespaces, by UID."""
        key = resource, namespace if resource.namespaced else ""
        if key not in self._lists:
            items = await self._target.metadata_reader.list_objects(
                resource, key[1] or None, metadata_only=True
            )
            self._lists[key] = {item["metadata"]["uid"]: item["metadata"] for item in items}
        return self._lists[key]

    async def get_namespace_references(self, name: str) -> tuple[OwnerReference, ...]:
        """Return the Namespace `name` as an owner of the objects in it."""
        if not self._namespace_uids:
            namespaces = await self.list_metadata(NAMESPACES, "")
            self._namespace_uids = {metadata["name"]: uid for uid, metadata in namespaces.items()}
        uid = self._namespace_uids.get(name)
        return (OwnerReference("v1", NAMESPACE[1], uid),) if uid else ()

    async def mark_owners(
        self, kinds_by_uid: dict[str, str], kind: str, namespace: str, owners: Iterable[OwnerReference]
    ) -> None:
        """Add the transitive `owners` of an object of `kind` in `namespace` to `kinds_by_uid`."""
        pending = list(owners)
        while pending:
            owner = pending.pop()
            # What a Pod owns, such as an ephemeral volume, is deleted with every restart anyway.
            if owner.uid in kinds_by_uid or (owner.api_version, owner.kind) == ("v1", POD[1]):
                continue
            kinds_by_uid[owner.uid] = kind
            with suppress(UnknownKindError):
                resource = await self._target.discovery.resolve_any_version(owner.api_version, owner.kind)
                pending += get_owner_references(
                    (await self.list_metadata(resource, namespace)).get(owner.uid, {})
                )
