"""The built-in health checks."""

import pytest

from kustodian.delivery.health.kstatus import compute_health
from kustodian.delivery.model.health import HealthStatus

HEALTHY, PROGRESSING, FAILED = HealthStatus


def compute_status(api_version, kind, spec=None, metadata=None, **status):
    metadata = {"name": "a", "generation": 2, **(metadata or {})}
    live = {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec, "status": status}
    return compute_health(live).status


def make_condition(condition_type, status="True", **fields):
    return {"type": condition_type, "status": status, **fields}


ROLLED_OUT_STATUS = {
    **dict.fromkeys(("replicas", "updatedReplicas", "availableReplicas", "readyReplicas"), 2),
    "observedGeneration": 2,
    "conditions": [
        make_condition("Available"),
        make_condition("Progressing", reason="NewReplicaSetAvailable"),
    ],
}


@pytest.mark.parametrize(
    ("status_update", "expected"),
    [
        ({}, HEALTHY),
        ({"observedGeneration": 1}, PROGRESSING),
        ({"updatedReplicas": 1}, PROGRESSING),
        ({"availableReplicas": 1}, PROGRESSING),
        ({"replicas": 3}, PROGRESSING),
        ({"conditions": [make_condition("Available")]}, PROGRESSING),
    ],
    ids=str,
)
def test_deployment_is_healthy_only_when_all_pods_are_updated(status_update, expected):
    spec = {"replicas": 2, "progressDeadlineSeconds": 600}
    assert compute_status("apps/v1", "Deployment", spec, **ROLLED_OUT_STATUS | status_update) is expected


@pytest.mark.parametrize(
    ("write_time", "expected"),
    [("10:01", FAILED), ("10:10", PROGRESSING), ("10:11", PROGRESSING), ("10:12", PROGRESSING)],
)
def test_exceeded_progress_deadline_is_ignored_after_template_change(write_time, expected):
    timestamp = "2026-01-01T{}:00Z".format
    deadline_condition = make_condition(
        "Progressing", "False", reason="ProgressDeadlineExceeded", lastUpdateTime=timestamp("10:11")
    )
    metadata = {
        "creationTimestamp": timestamp("10:00"),
        "managedFields": [
            {"time": timestamp(write_time), "fieldsV1": {"f:spec": {"f:template": {}}}},
            {"time": timestamp("10:13"), "fieldsV1": {"f:spec": {"f:replicas": {}}}},
        ],
    }
    spec = {"progressDeadlineSeconds": 600}
    assert (
        compute_status("apps/v1", "Deployment", spec, metadata, conditions=[deadline_condition]) is expected
    )


def test_workload_that_is_idle_on_purpose_is_healthy():
    assert compute_status("apps/v1", "Deployment", {"paused": True}, observedGeneration=2) is HEALTHY
    assert compute_status("batch/v1", "Job", {"suspend": True}) is HEALTHY
    queued = {"labels": {"kueue.x-k8s.io/queue-name": "batch"}}
    assert compute_status("batch/v1", "Job", {"suspend": True}, queued) is PROGRESSING


@pytest.mark.parametrize(
    ("strategy", "ready_count", "expected"),
    [("OnDelete", 1, HEALTHY), ("OnDelete", 0, PROGRESSING), ("RollingUpdate", 1, PROGRESSING)],
)
def test_daemon_set_may_keep_old_pods_only_with_on_delete(strategy, ready_count, expected):
    status = {"desiredNumberScheduled": 1, "numberAvailable": ready_count, "numberReady": ready_count}
    spec = {"updateStrategy": {"type": strategy}}
    assert compute_status("apps/v1", "DaemonSet", spec, observedGeneration=2, **status) is expected


@pytest.mark.parametrize(
    ("strategy", "updated_count", "expected"),
    [
        ({}, 2, PROGRESSING),
        ({"rollingUpdate": {"partition": 1}}, 2, HEALTHY),
        ({"rollingUpdate": {"partition": 1}}, 1, PROGRESSING),
        ({"type": "OnDelete"}, 0, HEALTHY),
    ],
    ids=str,
)
def test_stateful_set_health_follows_update_strategy(strategy, updated_count, expected):
    status = {"replicas": 3, "readyReplicas": 3, "currentRevision": "old", "updateRevision": "new"}
    spec = {"replicas": 3, "updateStrategy": strategy}
    assert compute_status("apps/v1", "StatefulSet", spec, updatedReplicas=updated_count, **status) is expected


def test_daemon_set_without_nodes_is_healthy_only_once_observed():
    assert compute_status("apps/v1", "DaemonSet", desiredNumberScheduled=0) is PROGRESSING
    assert compute_status("apps/v1", "DaemonSet", desiredNumberScheduled=0, observedGeneration=2) is HEALTHY


@pytest.mark.parametrize("annotation", ["helm.sh/hook", "argocd.argoproj.io/hook"])
def test_hook_pod_is_healthy_only_after_success(annotation):
    hook = "v1", "Pod", {"restartPolicy": "Never"}, {"annotations": {annotation: "pre-install"}}
    assert compute_status(*hook, phase="Running", conditions=[make_condition("Ready")]) is PROGRESSING
    assert compute_status(*hook, phase="Succeeded") is HEALTHY
    assert compute_status(*hook, phase="Failed") is FAILED


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        ({}, HEALTHY),
        ({"observedGeneration": "2", "conditions": [make_condition("Ready")]}, HEALTHY),
        ({"conditions": [make_condition("Ready", "Unknown")]}, PROGRESSING),
        ({"conditions": [make_condition("Ready"), make_condition("Reconciling")]}, PROGRESSING),
        ({"observedGeneration": 1, "conditions": [make_condition("Stalled")]}, PROGRESSING),
        ({"conditions": [make_condition("Stalled")]}, FAILED),
        ({"conditions": "anything"}, HEALTHY),
        ({"conditions": [None, 1]}, HEALTHY),
    ],
    ids=str,
)
def test_custom_resource_health_accepts_any_status(status, expected):
    assert compute_status("example.com/v1", "Widget", **status) is expected


def test_terminating_object_is_not_healthy():
    assert compute_status("example.com/v1", "Widget", metadata={"deletionTimestamp": "10:00"}) is PROGRESSING
