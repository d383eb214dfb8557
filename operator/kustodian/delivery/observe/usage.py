"""Reads which Pods and workloads still reference the objects that are about to be deleted."""

from collections.abc import Collection, Mapping

from kustodian.concurrency.tasks import run_concurrently
from kustodian.delivery.clients.target import TargetClient
from kustodian.delivery.model.pod_references import find_pod_references
from kustodian.delivery.model.pod_spec import POD_SPEC_PATHS
from kustodian.delivery.planning.deletion_delay import (
    BINDING_KINDS,
    CONFIGURATION_KINDS,
    NETWORK_POLICY,
    Usage,
    get_bound_service_accounts,
)
from kustodian.kube.api_resource import ApiResource
from kustodian.kube.object_ref import POD, SERVICE_ACCOUNT, GroupKind, ObjectRef
from kustodian.manifest.values import JsonObject

_PODS = ApiResource("", "v1", POD[1], "pods", True)


async def observe_usage(
    target: TargetClient,
    refs: Collection[ObjectRef],
    remaining_refs: Collection[ObjectRef],
    resources: Mapping[GroupKind, ApiResource],
    *,
    is_rolling_out: bool,
) -> Usage:
    """Return the usage of `refs` by Pods, and by the workloads among the build's `remaining_refs`.

    Only the usage of ConfigMaps and Secrets matters, unless the build `is_rolling_out`.
    """
    documents: dict[ObjectRef, JsonObject] = {}

    async def read_document(ref: ObjectRef) -> None:
        if live := await target.read_object(resources[ref.group_kind], ref):
            documents[ref] = live.document

    candidates = [ref for ref in refs if ref.group_kind in CONFIGURATION_KINDS]
    if is_rolling_out:
        await run_concurrently(
            [ref for ref in refs if ref.group_kind in (*BINDING_KINDS, NETWORK_POLICY)], read_document
        )
        candidates += (ref for ref in refs if ref.group_kind == SERVICE_ACCOUNT)
        for ref, document in documents.items():
            candidates += get_bound_service_accounts(ref, document)
    # A binding may name any ServiceAccount. Reading its Pods would expose another namespace to a tenant.
    own_namespaces = {ref.namespace for ref in (*refs, *remaining_refs)}
    users = {ref: "a Pod" for ref in candidates if ref.namespace not in own_namespaces}
    for namespace in own_namespaces.intersection(ref.namespace for ref in candidates):
        # Any Pod counts, since a custom controller may run the build's Pods. It may be another tenant's.
        for pod in await target.metadata_reader.list_objects(_PODS, namespace, metadata_only=False):
            users |= dict.fromkeys(find_pod_references(POD, pod), "a Pod")
    return Usage(
        users | await find_workload_references(target, candidates, remaining_refs, resources), documents
    )


async def find_workload_references(
    target: TargetClient,
    refs: Collection[ObjectRef],
    remaining_refs: Collection[ObjectRef],
    resources: Mapping[GroupKind, ApiResource],
) -> dict[ObjectRef, str]:
    """Map what the workloads in `remaining_refs` reference, in the namespaces of `refs`, to one of them."""
    namespaces = {ref.namespace for ref in refs}
    workloads = {
        ref for ref in remaining_refs if ref.group_kind in POD_SPEC_PATHS and ref.namespace in namespaces
    }
    users: dict[ObjectRef, str] = {}
    for kind, namespace in sorted({(ref.group_kind, ref.namespace) for ref in workloads}):
        resource = resources.get(kind) or await target.discovery.resolve_preferred_version(*kind)
        for live in await target.metadata_reader.list_objects(resource, namespace, metadata_only=False):
            if (ref := ObjectRef(*kind, namespace, live["metadata"]["name"])) in workloads:
                users |= dict.fromkeys(find_pod_references(kind, live), str(ref))
    return users
