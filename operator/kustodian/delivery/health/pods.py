"""Names the reason why a Pod does not run, from its status and its Events."""

from collections.abc import Sequence
from datetime import timedelta

from kustodian.delivery.health.fields import (
    format_reason,
    get_field,
    list_mappings,
    match_condition,
    parse_time,
)
from kustodian.delivery.model.health import Health, HealthStatus, report_progressing
from kustodian.manifest.values import JsonObject

# A container that waits for a dependency may crash a few times. With the kubelet's default backoff, the
# fourth crash follows the first by at least 30 seconds.
_CRASH_LOOP_CRASH_COUNT = 4
# The kubelet resets its backoff after a container has run for this long.
_STABLE_RUN_DURATION = timedelta(minutes=10)
_STARTING_REASONS = (None, "ContainerCreating", "PodInitializing")
# For other reasons the message is the container's own output, which must not be copied to a status.
_RUNTIME_ERROR_REASONS = ("StartError", "ContainerCannotRun")
_STARTUP_EVENT_REASONS = ("FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox")


def is_pod_ready(pod: JsonObject) -> bool:
    """Return whether `pod` is Ready or has succeeded."""
    return get_field(pod, "status.phase") == "Succeeded" or bool(match_condition(pod, "Ready", "True"))


def diagnose_pod(pod: JsonObject) -> Health | None:
    """Return the problem that the status of `pod` shows, or None. Only a crash loop is Failed.

    The message omits restart counts and backoff delays, which would change the build's status at each crash.
    """
    if message := match_condition(pod, "PodScheduled", "False"):
        return report_progressing(message)
    if get_field(pod, "status.phase") == "Failed" and get_field(pod, "status.reason"):
        return report_progressing(format_reason(pod["status"]))
    problems = [
        problem._replace(message=f"container {container.get('name')}: {problem.message}")
        for container in _list_container_statuses(pod)
        if (problem := _diagnose_container(container))
    ]
    return min(problems, key=lambda problem: problem.status is not HealthStatus.FAILED, default=None)


def explain_unready_pod(pod: JsonObject, events: Sequence[JsonObject]) -> str:
    """Return why `pod`, in which `diagnose_pod` finds no problem, is not ready, or an empty string.

    Only its `events`, oldest first, show a volume that cannot be mounted or the result of a probe.
    """
    running = [status for status in _list_container_statuses(pod) if get_field(status, "state.running")]
    if not running:
        return format_last_event(events, _STARTUP_EVENT_REASONS)
    for status in running:
        name = status.get("name")
        own_events = [
            event
            for event in events
            if get_field(event, "involvedObject.fieldPath", "").endswith(f"{{{name}}}")
        ]
        if status.get("ready"):
            continue
        if message := format_last_event(own_events, ("Unhealthy",)):
            return f"container {name}: {message.removeprefix('Unhealthy: ')}"
        probe = "readiness" if status.get("started", True) else "startup"
        if any(
            spec.get("name") == name and f"{probe}Probe" in spec
            for spec in list_mappings(pod, "spec.containers")
        ):
            return f"container {name}: its {probe} probe has not succeeded"
    return ""


def format_last_event(events: Sequence[JsonObject], reasons: Sequence[str]) -> str:
    """Return the reason and message of the last of `events` that has one of `reasons`, or an empty string."""
    return next((format_reason(event) for event in reversed(events) if event.get("reason") in reasons), "")


def _list_container_statuses(pod: JsonObject) -> list[JsonObject]:
    return list_mappings(pod, "status.initContainerStatuses") + list_mappings(pod, "status.containerStatuses")


def _diagnose_container(container: JsonObject) -> Health | None:
    waiting, terminated = get_field(container, "state.waiting", {}), get_field(container, "state.terminated")
    if container.get("ready") or (terminated and not terminated.get("exitCode")):
        return None
    is_backing_off = waiting.get("reason") == "CrashLoopBackOff"
    if not is_backing_off and waiting.get("reason") not in _STARTING_REASONS:
        return report_progressing(format_reason(waiting))
    previous_run = get_field(container, "lastState.terminated")
    is_repeating = is_backing_off or bool(previous_run and _is_crashing_repeatedly(container, previous_run))
    if not is_repeating:
        return report_progressing(_format_termination(terminated)) if terminated else None
    last_run = terminated or previous_run
    # The count does not drop while the container runs between two crashes, so the result does not alternate.
    crash_count = get_field(container, "restartCount", 0) + bool(is_backing_off or terminated)
    is_crash_loop = crash_count >= _CRASH_LOOP_CRASH_COUNT
    prefix = "CrashLoopBackOff" if is_backing_off or is_crash_loop else "restarted"
    message = f"{prefix}: {_format_termination(last_run)}" if last_run else prefix
    return Health(HealthStatus.FAILED if is_crash_loop else HealthStatus.PROGRESSING, message)


def _is_crashing_repeatedly(container: JsonObject, previous_run: JsonObject) -> bool:
    """Return whether `previous_run` and the current run of `container` are both short.

    `restartCount` alone does not show that, because it covers the whole life of the Pod.
    """
    current_run = get_field(container, "state.running") or get_field(container, "state.terminated", {})
    return all(
        parse_time(run.get("finishedAt")) - parse_time(run.get("startedAt")) < _STABLE_RUN_DURATION
        for run in (previous_run, current_run)
    )


def _format_termination(terminated: JsonObject) -> str:
    reason, exit_code = terminated.get("reason"), f"exit code {terminated.get('exitCode', 0)}"
    if reason in _RUNTIME_ERROR_REASONS:
        return f"{format_reason(terminated)} ({exit_code})"
    return exit_code if reason in (None, "Error", "Completed") else f"{reason} ({exit_code})"
