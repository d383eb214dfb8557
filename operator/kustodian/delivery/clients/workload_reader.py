"""Reads the Pods and Events of a workload, to name the reason why it is not healthy."""

from kustodian.delivery.health.fields import get_field
from kustodian.delivery.health.pods import diagnose_pod, explain_unready_pod, format_last_event, is_pod_ready
from kustodian.delivery.health.workloads import (
    DEPLOYMENT,
    WORKLOAD_KINDS,
    WorkloadTree,
    build_workload_tree,
    format_pod_selector,
)
from kustodian.delivery.model.health import DELETING, UNOBSERVED, Health, HealthStatus, report_progressing
from kustodian.kube.api_resource import EVENTS, ApiResource
from kustodian.kube.client import Client
from kustodian.kube.errors import ApiError
from kustodian.kube.object_ref import JOB, POD, ObjectRef
from kustodian.manifest.values import JsonObject

PODS = ApiResource("", "v1", "Pod", "pods", True)
REPLICA_SETS = ApiResource("apps", "v1", "ReplicaSet", "replicasets", True)


def needs_diagnosis(live: JsonObject, health: Health) -> bool:
    """Return whether Pods or Events may explain the `health` of `live`.

    Until the controller has observed the spec, the Pods that appear current have the previous template.
    """
    if health.status is HealthStatus.HEALTHY or health in (DELETING, UNOBSERVED):
        return False
    group_kind = ObjectRef.from_object(live).group_kind
    is_observed = get_field(live, "status.observedGeneration") is not None
    return group_kind in (JOB, POD) or (group_kind in WORKLOAD_KINDS and is_observed)


async def read_workload(client: Client, workload: JsonObject) -> WorkloadTree:
    """Return the ReplicaSets and Pods of `workload`. Raise ApiError if `client` cannot list them."""
    ref, selector = ObjectRef.from_object(workload), format_pod_selector(workload)

    async def list_selected(resource: ApiResource, *, metadata_only: bool) -> list[JsonObject]:
        items = await client.list(resource, ref.namespace, selector=selector, metadata_only=metadata_only)
        return [item | {"apiVersion": resource.api_version, "kind": resource.kind} for item in items]

    pods = await list_selected(PODS, metadata_only=False)
    has_replica_sets = ref.group_kind == DEPLOYMENT
    replica_sets = await list_selected(REPLICA_SETS, metadata_only=True) if has_replica_sets else []
    return build_workload_tree(workload, replica_sets, pods)


async def list_events(client: Client, live: JsonObject) -> list[JsonObject]:
    """Return the Events of the object `live`, oldest first. Raise ApiError if `client` cannot list them."""
    namespace = live["metadata"].get("namespace") or "default"
    query = {"fieldSelector": f"involvedObject.uid={live['metadata']['uid']}"}
    response = await client.request("GET", EVENTS.build_path(namespace), query, tenant=namespace)
    return sorted(
        response.get("items") or [],
        key=lambda event: event.get("lastTimestamp") or event.get("eventTime") or "",
    )


async def find_cause(client: Client, live: JsonObject) -> Health | None:
    """Return what keeps the workload or Pod `live` from being healthy, or None if nothing shows it.

    The result is Failed if a Pod with the current template is in a crash loop.
    """
    group_kind = ObjectRef.from_object(live).group_kind
    if group_kind == POD:
        message = (
            "" if diagnose_pod(live) else explain_unready_pod(live, await _try_list_events(client, live))
        )
        return report_progressing(message) if message else None
    try:
        tree = await read_workload(client, live)
    except ApiError as error:
        if not error.is_forbidden:
            raise
        kinds = "Pods and ReplicaSets" if group_kind == DEPLOYMENT else "Pods"
        return report_progressing(f"naming the cause needs permission to list {kinds}")
    cause = await _find_pod_cause(client, tree.current_pods)
    if cause:
        # The backoffLimit of a Job decides how often its Pods may crash.
        return report_progressing(cause.message) if group_kind == JOB else cause
    if group_kind == DEPLOYMENT or not all(map(is_pod_ready, tree.current_pods)):
        return None
    # An old Pod that is not ready blocks a rolling update. Only Events show that a Pod was refused.
    if cause := await _find_pod_cause(client, tree.pods):
        return report_progressing(cause.message)
    message = format_last_event(await _try_list_events(client, live), ("FailedCreate", "SuccessfulCreate"))
    return report_progressing(message) if message.startswith("FailedCreate") else None


def add_cause(health: Health, cause: Health | None) -> Health:
    """Return `health` with the result of `find_cause`."""
    if not cause:
        return health
    is_failed = HealthStatus.FAILED in (health.status, cause.status)
    return Health(HealthStatus.FAILED if is_failed else health.status, f"{health.message} ({cause.message})")


async def _find_pod_cause(client: Client, pods: list[JsonObject]) -> Health | None:
    """Return the worst problem of `pods`, prefixed with the name of the first Pod that has it."""
    unready_pods = [pod for pod in pods if not is_pod_ready(pod)]
    problems = [(pod, problem) for pod in unready_pods if (problem := diagnose_pod(pod))]
    if problems:
        pod, problem = min(problems, key=lambda item: item[1].status is not HealthStatus.FAILED)
    elif unready_pods:
        pod = unready_pods[0]
        problem = report_progressing(explain_unready_pod(pod, await _try_list_events(client, pod)))
    else:
        return None
    return (
        problem._replace(message=f"Pod {pod['metadata']['name']}: {problem.message}")
        if problem.message
        else None
    )


async def _try_list_events(client: Client, live: JsonObject) -> list[JsonObject]:
    """Return the Events of `live`, or none without the permission: they only add detail."""
    try:
        return await list_events(client, live)
    except ApiError as error:
        if error.is_forbidden:
            return []
        raise
