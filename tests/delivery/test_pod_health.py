"""The causes that a Pod's status and Events show, and the selection of a workload's current Pods."""

from datetime import UTC, datetime

import pytest

from kustodian.delivery.health.pods import diagnose_pod, explain_unready_pod
from kustodian.delivery.health.workloads import build_workload_tree, format_pod_selector
from kustodian.delivery.model.health import HealthStatus

HEALTHY, PROGRESSING, FAILED = HealthStatus
BACKOFF = {"waiting": {"reason": "CrashLoopBackOff", "message": "back-off 40s"}}
CRASH = {"terminated": {"exitCode": 3, "reason": "Error", "message": "password=hunter2"}}
RUNNING = {"running": {"startedAt": datetime.now(UTC).isoformat()}}
RUNNING_FOR_YEARS = {"running": {"startedAt": "2020-01-01T00:00:00Z"}}


def make_pod(state, restart_count=0, last_state=None, field="containerStatuses"):
    status = {"name": "main", "state": state, "restartCount": restart_count, "lastState": last_state}
    return {"spec": {"containers": [{"name": "main", "readinessProbe": {}}]}, "status": {field: [status]}}


@pytest.mark.parametrize(
    ("pod", "expected_status", "expected_message"),
    [
        (make_pod(BACKOFF, 2, CRASH), PROGRESSING, "CrashLoopBackOff: exit code 3"),
        (make_pod(RUNNING, 3, CRASH), PROGRESSING, "restarted: exit code 3"),
        (make_pod(BACKOFF, 3, CRASH), FAILED, "CrashLoopBackOff: exit code 3"),
        (make_pod(RUNNING, 4, CRASH), FAILED, "CrashLoopBackOff: exit code 3"),
        (make_pod(CRASH, 4, CRASH), FAILED, "CrashLoopBackOff: exit code 3"),
        (make_pod(BACKOFF, 3, CRASH, "initContainerStatuses"), FAILED, "CrashLoopBackOff: exit code 3"),
        (
            make_pod({"terminated": {"exitCode": 137, "reason": "OOMKilled"}}),
            PROGRESSING,
            "OOMKilled (exit code 137)",
        ),
        (
            make_pod(
                {"waiting": {"reason": "CreateContainerConfigError", "message": 'secret "db" not found'}}
            ),
            PROGRESSING,
            'CreateContainerConfigError: secret "db" not found',
        ),
    ],
)
def test_container_problem_is_named_and_fails_only_as_a_crash_loop(pod, expected_status, expected_message):
    assert diagnose_pod(pod) == (expected_status, f"container main: {expected_message}")


@pytest.mark.parametrize(
    "pod",
    [
        make_pod({"waiting": {"reason": "ContainerCreating"}}),
        make_pod({"terminated": {"exitCode": 0}}, 5, CRASH, "initContainerStatuses"),
        make_pod(RUNNING_FOR_YEARS, 20, CRASH),
    ],
)
def test_starting_or_long_running_container_has_no_problem(pod):
    assert diagnose_pod(pod) is None


def test_unschedulable_pod_reports_the_message_of_the_scheduler():
    condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "0/3 nodes"}
    assert diagnose_pod({"status": {"conditions": [condition]}}) == (PROGRESSING, "Unschedulable: 0/3 nodes")


def test_only_events_that_match_the_container_state_explain_it():
    container = {"fieldPath": "spec.containers{main}"}
    events = [
        {"reason": "FailedMount", "message": 'secret "tls" not found'},
        {"reason": "Unhealthy", "message": "Readiness probe failed: 503", "involvedObject": container},
    ]
    creating, running = make_pod({"waiting": {"reason": "ContainerCreating"}}), make_pod(RUNNING)
    assert explain_unready_pod(creating, events) == 'FailedMount: secret "tls" not found'
    assert explain_unready_pod(running, events) == "container main: Readiness probe failed: 503"
    assert explain_unready_pod(running, []) == "container main: its readiness probe has not succeeded"


def make_child(name, owner, **metadata):
    return {"metadata": {"name": name, "uid": name, "ownerReferences": [{"uid": owner}], **metadata}}


@pytest.mark.parametrize(("updated_count", "expected"), [(1, ["new-pod"]), (0, [])])
def test_current_pods_of_a_deployment_belong_to_its_current_replica_set(updated_count, expected):
    first, second = ({"deployment.kubernetes.io/revision": revision} for revision in "12")
    deployment = make_child("web", "", annotations=second)
    deployment |= {"kind": "Deployment", "status": {"updatedReplicas": updated_count}}
    replica_sets = [
        make_child("old", "web", annotations=first),
        make_child("new", "web", annotations=second),
        make_child("foreign", "other", annotations=second),
    ]
    pods = [make_child(f"{owner}-pod", owner) for owner in ("old", "new", "foreign")]

    tree = build_workload_tree(deployment, replica_sets, pods)

    assert [pod["metadata"]["name"] for pod in tree.pods] == ["new-pod", "old-pod"]
    assert [pod["metadata"]["name"] for pod in tree.current_pods] == expected


def test_pod_selector_includes_match_expressions():
    expressions = [
        {"key": "b", "operator": "NotIn", "values": ["x", "y"]},
        {"key": "c", "operator": "DoesNotExist"},
    ]
    selector = {"matchLabels": {"a": "1"}, "matchExpressions": expressions}
    assert format_pod_selector({"spec": {"selector": selector}}) == "a=1,b notin (x,y),!c"
