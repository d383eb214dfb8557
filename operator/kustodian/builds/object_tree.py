"""Extends the objects of a build with their dependents, down to Pods, by following ownerReferences."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from kustodian.builds.object_status import ObjectStatus
from kustodian.delivery.clients.workload_reader import PODS, REPLICA_SETS
from kustodian.delivery.health.kstatus import compute_health
from kustodian.kube.api_resource import ApiResource
from kustodian.kube.client import Client
from kustodian.kube.errors import ApiError
from kustodian.kube.object_ref import BUILD, POD, ObjectRef
from kustodian.manifest.paths import lookup
from kustodian.manifest.values import JsonObject

WORKLOADS = (
    ApiResource("apps", "v1", "Deployment", "deployments", True),
    ApiResource("apps", "v1", "StatefulSet", "statefulsets", True),
    ApiResource("apps", "v1", "DaemonSet", "daemonsets", True),
    ApiResource("batch", "v1", "CronJob", "cronjobs", True),
    ApiResource("batch", "v1", "Job", "jobs", True),
)
DEPENDENT_RESOURCES = (*WORKLOADS, REPLICA_SETS, PODS)

_DEPENDENT_KINDS = {(resource.group, resource.kind) for resource in DEPENDENT_RESOURCES}


class ObjectNode(NamedTuple):
    """One object, with the objects whose ownerReferences name it."""

    status: ObjectStatus
    document: JsonObject | None
    """The live object if it is a Pod or a built-in workload."""
    children: list[ObjectNode]


class ObjectTree(NamedTuple):
    """The objects of a build's inventory as `roots`, with their dependents."""

    roots: list[ObjectNode]
    errors: list[str]
    """A message for each kind whose objects could not be listed."""

    def iterate_nodes(self) -> Iterator[ObjectNode]:
        """Yield every node, each parent before its children."""
        stack = self.roots[::-1]
        while stack:
            yield (node := stack.pop())
            stack += node.children[::-1]

    def list_pods(self) -> list[ObjectNode]:
        """Return the nodes of the Pods that exist."""
        return [node for node in self.iterate_nodes() if node.status.ref.group_kind == POD and node.document]


def get_workload_namespaces(refs: Iterable[ObjectRef]) -> set[str]:
    """Return the namespaces in which one of `refs` may own a Pod."""
    return {
        ref.namespace
        for ref in refs
        if ref.namespace
        and (ref.group_kind in _DEPENDENT_KINDS or (ref.is_custom and ref.group_kind != BUILD))
    }


async def load_object_tree(client: Client, statuses: Sequence[ObjectStatus]) -> ObjectTree:
    """Return `statuses` with the dependents that `client` may list."""
    documents: list[JsonObject] = []
    errors: list[str] = []

    async def list_dependents(resource: ApiResource, namespace: str) -> None:
        type_meta = {"apiVersion": resource.api_version, "kind": resource.kind}
        try:
            documents.extend([item | type_meta for item in await client.list(resource, namespace)])
        except ApiError as error:
            cause = "no permission to list them" if error.is_forbidden else error.message
            errors.append(f"{resource.kind}s in {namespace}: {cause}")

    namespaces = get_workload_namespaces(status.ref for status in statuses)
    await asyncio.gather(
        *(
            list_dependents(resource, namespace)
            for namespace in namespaces
            for resource in DEPENDENT_RESOURCES
        )
    )
    return ObjectTree(link_dependents(statuses, documents), sorted(errors))


def link_dependents(statuses: Sequence[ObjectStatus], documents: Iterable[JsonObject]) -> list[ObjectNode]:
    """Return a node for each of `statuses`, with its dependents among `documents`.

    Each object appears once, even if ownerReferences form a cycle. A ReplicaSet of an earlier revision is
    omitted once it has no Pods.
    """
    documents_by_ref = {ObjectRef.from_object(document): document for document in documents}
    dependents: defaultdict[ObjectRef, list[ObjectRef]] = defaultdict(list)
    for ref, document in sorted(documents_by_ref.items()):
        for owner in document["metadata"].get("ownerReferences") or ():
            group = owner["apiVersion"].rpartition("/")[0]
            dependents[ObjectRef(group, owner["kind"], ref.namespace, owner["name"])].append(ref)

    roots = [ObjectNode(status, documents_by_ref.get(status.ref), []) for status in statuses]
    linked_refs, pending_nodes = {status.ref for status in statuses}, list(roots)
    while pending_nodes:
        parent = pending_nodes.pop()
        for ref in dependents.get(parent.status.ref, ()):
            document = documents_by_ref[ref]
            is_scaled_down = ref.kind == REPLICA_SETS.kind and lookup(document, ("spec", "replicas")) == 0
            if ref in linked_refs or (is_scaled_down and ref not in dependents):
                continue
            linked_refs.add(ref)
            health = compute_health(document)
            node = ObjectNode(ObjectStatus(ref, health.status.value, health.message), document, [])
            parent.children.append(node)
            pending_nodes.append(node)
    return roots
