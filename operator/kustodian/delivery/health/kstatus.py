"""The built-in health checks. They follow the rules of kstatus, and read only the object itself."""

from collections.abc import Callable
from datetime import timedelta

from kustodian.api.readiness import BuildPhase, classify_child_build
from kustodian.delivery.health.custom_resources import check_custom_resource
from kustodian.delivery.health.fields import find_condition, get_field, is_stale, match_condition, parse_time
from kustodian.delivery.health.pods import diagnose_pod
from kustodian.delivery.health.printer_columns import NO_COLUMNS, PrintedStatus
from kustodian.delivery.health.workloads import DAEMON_SET, DEPLOYMENT, REPLICA_SET, STATEFUL_SET
from kustodian.delivery.model.directives import parse_directives
from kustodian.delivery.model.field_managers import get_managed_fields
from kustodian.delivery.model.health import (
    DELETING,
    HEALTHY,
    SUSPENDED,
    UNBOUND,
    UNOBSERVED,
    Health,
    HealthStatus,
    report_progressing,
)
from kustodian.kube.object_ref import (
    BUILD,
    CRD,
    JOB,
    NOTIFIER,
    PERSISTENT_VOLUME_CLAIM,
    POD,
    GroupKind,
    ObjectRef,
)
from kustodian.manifest.values import JsonObject

# The value of progressDeadlineSeconds that disables the deadline.
_NO_DEADLINE_SECONDS = 2**31 - 1
_KUEUE_LABEL = "kueue.x-k8s.io/queue-name"


def has_health_check(ref: ObjectRef) -> bool:
    """Return whether the health of `ref` depends on more than its existence."""
    return ref.is_custom or ref.group_kind in _CHECK_BY_KIND


def compute_health(live: JsonObject, printed: PrintedStatus = NO_COLUMNS) -> Health:
    """Return the health of the object `live`. If it is a custom resource, its CRD prints `printed`."""
    if "deletionTimestamp" in live["metadata"]:
        return DELETING
    ref = ObjectRef.from_object(live)
    if ref.group_kind == NOTIFIER:
        return HEALTHY  # An outage of a chat service must not fail the rollout that applies its notifier.
    if not (check := _CHECK_BY_KIND.get(ref.group_kind)):
        return check_custom_resource(live, printed) if ref.is_custom else HEALTHY
    if is_stale(live, get_field(live, "status.observedGeneration")):
        return UNOBSERVED
    return check(live) or HEALTHY


def is_waiting_for_consumer(pvc: JsonObject, storage_classes: list[JsonObject]) -> bool:
    """Return whether `pvc` is bound only once a Pod uses it, according to `storage_classes`.

    It then counts as healthy, because that Pod may be in a later wave or belong to a CronJob.
    """
    annotations = get_field(pvc, "metadata.annotations", {})
    if get_field(pvc, "spec.volumeName") or "volume.kubernetes.io/selected-node" in annotations:
        return False
    return any(
        storage_class["metadata"]["name"] == get_field(pvc, "spec.storageClassName")
        and storage_class.get("volumeBindingMode") == "WaitForFirstConsumer"
        for storage_class in storage_classes
    )


def _check_build(live: JsonObject) -> Health:
    message = match_condition(live, "Ready", "False") or "it has not been reconciled"
    phase = classify_child_build(
        is_suspended=bool(get_field(live, "spec.suspend")),
        is_ready=bool(match_condition(live, "Ready", "True")),
        is_stalled=bool(match_condition(live, "Stalled", "True")),
        reason=message,
    )
    if phase is BuildPhase.READY:
        return HEALTHY
    return Health(HealthStatus.FAILED if phase is BuildPhase.FAILED else HealthStatus.PROGRESSING, message)


# Each of the following checks returns None if the object is healthy.


def _check_deployment(live: JsonObject) -> Health | None:
    if get_field(live, "spec.paused"):
        return Health(HealthStatus.HEALTHY, "it is paused")
    progress = match_condition(live, "Progressing", "False")
    if progress.startswith("ProgressDeadlineExceeded"):
        message = " ".join(filter(None, (progress, match_condition(live, "ReplicaFailure", "True"))))
        return Health(HealthStatus.PROGRESSING if _is_progress_stale(live) else HealthStatus.FAILED, message)
    replicas = get_field(live, "spec.replicas", 1)
    if health := _check_replica_counts(
        live, replicas, updated="updatedReplicas", available="availableReplicas", ready="readyReplicas"
    ):
        return _check_replica_failure(live) or health
    if health := _check_extra_replicas(live, replicas):
        # The old Pods satisfy the counts above, and stay until the new ones are available.
        is_waiting = get_field(live, "status.unavailableReplicas")
        return report_progressing("its new pods are not available") if is_waiting else health
    has_deadline = (
        get_field(live, "spec.progressDeadlineSeconds", _NO_DEADLINE_SECONDS) != _NO_DEADLINE_SECONDS
    )
    if has_deadline and not match_condition(live, "Progressing", "True").startswith("NewReplicaSetAvailable"):
        return report_progressing("its new ReplicaSet is not available yet")
    return None if match_condition(live, "Available", "True") else report_progressing("it is not available")


def _is_progress_stale(deployment: JsonObject) -> bool:
    """Return whether `deployment` exceeded its progress deadline with an earlier template.

    A Deployment that reverts to an earlier template keeps the old condition until it makes progress. The
    current template cannot exceed the deadline before that much time has passed since it was written.
    """
    metadata = deployment["metadata"]
    write_times = [
        entry["time"]
        for entry in get_managed_fields(metadata)
        if "time" in entry and "f:template" in get_field(entry, "fieldsV1.f:spec", ())
    ]
    update_time = find_condition(deployment, "Progressing").get("lastUpdateTime") or ""
    if not write_times or update_time < metadata.get("creationTimestamp", ""):
        return False
    deadline = timedelta(seconds=get_field(deployment, "spec.progressDeadlineSeconds", 0))
    return parse_time(update_time) < parse_time(max(write_times)) + deadline


def _check_stateful_set(live: JsonObject) -> Health | None:
    if get_field(live, "spec.updateStrategy.type") == "OnDelete":
        return None
    replicas = get_field(live, "spec.replicas", 1)
    partition = get_field(live, "spec.updateStrategy.rollingUpdate.partition", 0)
    if health := _check_replica_counts(live, replicas, ready="readyReplicas") or _check_extra_replicas(
        live, replicas
    ):
        return health
    if partition or get_field(live, "status.currentRevision") != get_field(live, "status.updateRevision"):
        return _check_replica_counts(live, replicas - partition, updated="updatedReplicas")
    return None


def _check_daemon_set(live: JsonObject) -> Health | None:
    if get_field(live, "status.observedGeneration") is None:
        return report_progressing("its controller has not observed it")
    pod_count = get_field(live, "status.desiredNumberScheduled", 0)
    if get_field(live, "spec.updateStrategy.type") != "OnDelete" and (
        health := _check_replica_counts(live, pod_count, updated="updatedNumberScheduled")
    ):
        return health
    return _check_replica_counts(live, pod_count, available="numberAvailable", ready="numberReady")


def _check_replica_set(live: JsonObject) -> Health | None:
    replicas = get_field(live, "spec.replicas", 1)
    return (
        _check_replica_failure(live)
        or _check_replica_counts(live, replicas, available="availableReplicas", ready="readyReplicas")
        or _check_extra_replicas(live, replicas)
    )


def _check_job(live: JsonObject) -> Health | None:
    if message := match_condition(live, "Failed", "True") or match_condition(live, "FailureTarget", "True"):
        return Health(HealthStatus.FAILED, message)
    if match_condition(live, "Complete", "True"):
        return None
    # Kueue suspends a Job until its queue admits it, and the Job then runs without further action.
    is_queued = _KUEUE_LABEL in get_field(live, "metadata.labels", {})
    return (
        SUSPENDED
        if get_field(live, "spec.suspend") and not is_queued
        else report_progressing("it has not completed")
    )


def _check_pod(live: JsonObject) -> Health | None:
    phase = get_field(live, "status.phase")
    problem = diagnose_pod(live)
    if phase == "Failed":
        return Health(HealthStatus.FAILED, problem.message if problem else "it has failed")
    # A hook Pod that runs to completion is Ready while it is still running.
    must_complete = (
        get_field(live, "spec.restartPolicy") != "Always" and parse_directives(live["metadata"]).is_hook
    )
    if phase == "Succeeded" or (not must_complete and match_condition(live, "Ready", "True")):
        return None
    return problem or report_progressing("it is not ready")


def _check_pvc(live: JsonObject) -> Health | None:
    phase = get_field(live, "status.phase")
    if phase == "Lost":
        return Health(HealthStatus.FAILED, "its PersistentVolume is lost")
    return None if phase == "Bound" else UNBOUND


def _check_crd(live: JsonObject) -> Health | None:
    if message := match_condition(live, "NamesAccepted", "False"):
        return Health(HealthStatus.FAILED, message)
    return (
        None if match_condition(live, "Established", "True") else report_progressing("it is not established")
    )


def _check_replica_failure(live: JsonObject) -> Health | None:
    message = match_condition(live, "ReplicaFailure", "True")
    return report_progressing(message) if message else None


def _check_replica_counts(live: JsonObject, expected_count: int, **field_by_state: str) -> Health | None:
    """Check that each status field of `live` in `field_by_state` has reached `expected_count`."""
    for state, field in field_by_state.items():
        if (count := get_field(live, f"status.{field}", 0)) < expected_count:
            return report_progressing(f"{count} of {expected_count} pods are {state}")
    return None


def _check_extra_replicas(live: JsonObject, expected_count: int) -> Health | None:
    extra_count = get_field(live, "status.replicas", 0) - expected_count
    return report_progressing(f"{extra_count} old pods are pending termination") if extra_count > 0 else None


_CHECK_BY_KIND: dict[GroupKind, Callable[[JsonObject], Health | None]] = {
    BUILD: _check_build,
    DAEMON_SET: _check_daemon_set,
    DEPLOYMENT: _check_deployment,
    REPLICA_SET: _check_replica_set,
    STATEFUL_SET: _check_stateful_set,
    PERSISTENT_VOLUME_CLAIM: _check_pvc,
    CRD: _check_crd,
    JOB: _check_job,
    POD: _check_pod,
}
