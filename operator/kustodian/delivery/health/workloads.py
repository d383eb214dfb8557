"""Relates a workload to its Pods: which it owns, and which of them have its current template."""

from collections.abc import Sequence
from typing import NamedTuple

from kustodian.delivery.health.fields import get_field, list_mappings
from kustodian.kube.object_ref import JOB
from kustodian.manifest.values import JsonObject

DAEMON_SET, DEPLOYMENT = ("apps", "DaemonSet"), ("apps", "Deployment")
REPLICA_SET, STATEFUL_SET = ("apps", "ReplicaSet"), ("apps", "StatefulSet")
WORKLOAD_KINDS = frozenset({DAEMON_SET, DEPLOYMENT, REPLICA_SET, STATEFUL_SET, JOB})

_REVISION_ANNOTATION = "deployment.kubernetes.io/revision"
_TEMPLATE_GENERATION_ANNOTATION = "deprecated.daemonset.template.generation"
_REQUIREMENT_FORMATS = {
    "In": "{key} in ({values})",
    "NotIn": "{key} notin ({values})",
    "Exists": "{key}",
    "DoesNotExist": "!{key}",
}


class WorkloadTree(NamedTuple):
    """The objects that a workload owns, directly or through a ReplicaSet."""

    replica_sets: list[JsonObject]
    """Metadata only. Empty unless the workload is a Deployment."""
    pods: list[JsonObject]
    """Oldest first."""
    current_pods: list[JsonObject]
    """Those of `pods` that have the current template and are not being deleted."""


def format_pod_selector(workload: JsonObject) -> str:
    """Return `spec.selector` of `workload` in the syntax of the labelSelector query parameter."""
    requirements = [
        f"{key}={value}" for key, value in get_field(workload, "spec.selector.matchLabels", {}).items()
    ]
    requirements += (
        _REQUIREMENT_FORMATS[item["operator"]].format(
            key=item["key"], values=",".join(item.get("values", ()))
        )
        for item in list_mappings(workload, "spec.selector.matchExpressions")
    )
    return ",".join(requirements)


def build_workload_tree(
    workload: JsonObject, replica_sets: Sequence[JsonObject], pods: Sequence[JsonObject]
) -> WorkloadTree:
    """Select from `replica_sets` and `pods` those that `workload` owns. Selectors may overlap."""
    owned_sets = _select_owned(replica_sets, [workload])
    owned_pods = _select_owned(pods, [workload, *owned_sets])
    owned_pods.sort(key=lambda pod: (pod["metadata"].get("creationTimestamp", ""), pod["metadata"]["name"]))
    match workload["kind"]:
        case "Deployment":
            revision = _get_annotation(workload, _REVISION_ANNOTATION)
            current_sets = [
                item for item in owned_sets if _get_annotation(item, _REVISION_ANNOTATION) == revision
            ]
            # With the Recreate strategy, the revision changes only after the old Pods have stopped.
            has_updated_pods = get_field(workload, "status.updatedReplicas")
            current_pods = _select_owned(owned_pods, current_sets) if has_updated_pods else []
        case "StatefulSet":
            revision = get_field(workload, "status.updateRevision")
            current_pods = _select_labeled(owned_pods, "controller-revision-hash", revision)
        case "DaemonSet":
            generation = _get_annotation(workload, _TEMPLATE_GENERATION_ANNOTATION)
            current_pods = _select_labeled(owned_pods, "pod-template-generation", generation)
        case _:
            current_pods = owned_pods
    current_pods = [pod for pod in current_pods if "deletionTimestamp" not in pod["metadata"]]
    return WorkloadTree(owned_sets, owned_pods, current_pods)


def _select_owned(objects: Sequence[JsonObject], owners: Sequence[JsonObject]) -> list[JsonObject]:
    owner_uids = {owner["metadata"]["uid"] for owner in owners}
    return [
        item
        for item in objects
        if any(owner["uid"] in owner_uids for owner in list_mappings(item, "metadata.ownerReferences"))
    ]


def _select_labeled(pods: Sequence[JsonObject], label: str, value: str | None) -> list[JsonObject]:
    return [pod for pod in pods if get_field(pod, "metadata.labels", {}).get(label) == value]


def _get_annotation(item: JsonObject, key: str) -> str | None:
    value: str | None = get_field(item, "metadata.annotations", {}).get(key)
    return value
