"""The health of a custom resource, from the conventions for conditions and phases and from `project_rules`.

A result is Failed, which ends the rollout at once, only if the status says "failed" and provably describes
the current generation. Any other problem is Progressing, because controllers retry.
"""

from collections.abc import Iterator, Sequence

from kustodian.delivery.health.conventions import Polarity, classify_condition_type, classify_phase
from kustodian.delivery.health.fields import format_reason, get_field, is_stale, list_mappings
from kustodian.delivery.health.printer_columns import NO_COLUMNS, PrintedStatus
from kustodian.delivery.health.project_rules import PROJECT_RULES, ProjectRule
from kustodian.delivery.model.health import (
    HEALTHY,
    UNOBSERVED,
    Health,
    HealthStatus,
    report_progressing,
)
from kustodian.kube.object_ref import ObjectRef
from kustodian.manifest.values import JsonObject

_NO_RULE = ProjectRule()
_PROBLEM_POLARITIES = (Polarity.TRANSITIONAL, Polarity.NEGATIVE, Polarity.FAILED)
# If one of these is present it summarizes the conditions of the object's parts.
_SUMMARY_TYPES = ("Ready", "Available", "Healthy", "Succeeded", "Programmed")
# A summary does not cover these: the previous spec may keep running while the current one fails.
_INDEPENDENT_TYPES = (
    *_SUMMARY_TYPES,
    *(
        "Accepted",
        "Degraded",
        "Error",
        "Failed",
        "Reconciled",
        "Reconciling",
        "ResolvedRefs",
        "Stalled",
        "Synced",
    ),
)
_PHASE_PATHS = (
    *("status", "status.phase", "status.state", "status.status", "status.health"),
    *("status.health.status", "status.healthy", "status.ready"),
)
_ERROR_PATHS = ("status.error", "status.errorMessage", "status.failureMessage", "status.failureReason")
_MESSAGE_PATHS = ("status.message", "status.reason", "status.phaseReason", "status.description")
# Gateway API reports the conditions of a route, a policy and a listener in the items of these lists.
_ATTACHMENT_PATHS = ("status.parents", "status.ancestors", "status.listeners")
_STATE_SUFFIXES = ("phase", "state", "status", "health")
_HISTORY_PREFIXES = ("last", "previous", "history")
_MAX_COMPONENT_DEPTH = 2
_SUSPEND_PATHS = ("spec.suspend", "spec.suspended", "spec.paused")


def check_custom_resource(live: JsonObject, printed: PrintedStatus) -> Health:
    """Return the health of `live`, whose CRD has the printer columns `printed`."""
    rule = PROJECT_RULES.get(ObjectRef.from_object(live).group_kind, _NO_RULE)
    if reason := _find_idle_reason(live, rule):
        return Health(HealthStatus.HEALTHY, reason)
    if is_stale(live, get_field(live, "status.observedGeneration")):
        return UNOBSERVED
    # Early releases of a project may have conditions, but not yet the phase.
    has_phase = get_field(live, rule.phase_path) is not None or not _has_summary_condition(live)
    if rule.conditions or (rule.healthy_phases and has_phase):
        problems = list(_check_project_rule(live, rule))
    else:
        problems = [*_check_conventions(live, printed), *_check_expected_status(live, rule, printed)]
    problems += _check_attachments(live)
    return min(problems, key=lambda problem: problem.status is not HealthStatus.FAILED, default=HEALTHY)


def describe_status(live: JsonObject) -> str:
    """Return the first problem that the conditions or the phase of `live` report, or an empty string."""
    return next((problem.message for problem in _check_conventions(live, NO_COLUMNS)), "")


def _find_idle_reason(live: JsonObject, rule: ProjectRule) -> str:
    for path, value in (dict.fromkeys(_SUSPEND_PATHS, True) | dict(rule.idle_values)).items():
        if get_field(live, path) == value:
            return f"{path} is {str(value).lower() if value is True else value}"
    for key, value in rule.idle_annotations.items():
        if get_field(live, "metadata.annotations", {}).get(key) == value:
            return f"the annotation {key} is {value}"
    return ""


def _check_project_rule(live: JsonObject, rule: ProjectRule) -> Iterator[Health]:
    conditions = _index_conditions(live.get("status"))
    for name in rule.failure_conditions:
        if _get_status(conditions.get(name, {})) == "True":
            yield _report_condition(live, conditions[name])
    for name in rule.conditions:
        if name not in conditions:
            yield report_progressing(describe_status(live) or f"its controller has not reported {name}")
        elif _is_condition_stale(live, conditions[name]) or _get_status(conditions[name]) != "True":
            yield _report_condition(live, conditions[name])
    if rule.healthy_phases:
        phase = get_field(live, rule.phase_path)
        if phase is None:
            yield report_progressing(describe_status(live) or f"its controller has not set {rule.phase_path}")
        elif str(phase) not in rule.healthy_phases:
            yield _report_phase(live, rule.phase_path)


def _check_conventions(live: JsonObject, printed: PrintedStatus) -> Iterator[Health]:
    conditions = _index_conditions(live.get("status"))
    yield from _check_conditions(live, conditions, printed.condition_types)
    is_ready = _get_status(conditions.get("Ready", {})) == "True"
    for path in dict.fromkeys((*_PHASE_PATHS, *printed.phase_paths)):
        phase = get_field(live, path)
        if isinstance(phase, str):
            polarity = classify_phase(phase)
            # Some controllers copy the state of an external resource, and decide with Ready what it means.
            if polarity in _PROBLEM_POLARITIES and not (is_ready and polarity is Polarity.TRANSITIONAL):
                yield _report_phase(live, path)
        if phase is False or phase in ("False", "false"):
            yield _report_phase(live, path)
    if not is_ready:
        for path in _ERROR_PATHS:
            if message := get_field(live, f"{path}.message") or get_field(live, path):
                yield report_progressing(f"{path}: {message}")
    phases = (get_field(live, path) for path in _PHASE_PATHS)
    if not _has_summary_condition(live) and not any(
        phase and isinstance(phase, str | bool) for phase in phases
    ):
        yield from _check_components(live, live.get("status"), "status", _MAX_COMPONENT_DEPTH)


def _check_components(live: JsonObject, node: object, path: str, depth: int) -> Iterator[Health]:
    """Yield the failures in the maps under `node`, at `path` of `live`, down to `depth` levels.

    A status without a summary often has conditions or a state for each component, or for each controller.
    """
    if not isinstance(node, dict):
        return
    for key, value in node.items():
        name = str(key).lower()
        if isinstance(value, str) and name.endswith(_STATE_SUFFIXES):
            if classify_phase(value) in (Polarity.NEGATIVE, Polarity.FAILED):
                yield report_progressing(
                    ": ".join(filter(None, (f"{path}.{key} is {value}", format_reason(node))))
                )
        elif isinstance(value, dict) and depth and not name.startswith(_HISTORY_PREFIXES):
            yield from _check_conditions(live, _index_conditions(value))
            yield from _check_components(live, value, f"{path}.{key}", depth - 1)


def _check_conditions(
    live: JsonObject, conditions: dict[str, JsonObject], printed_types: Sequence[str] = ()
) -> Iterator[Health]:
    """Yield the problems that `conditions` of `live` report, those of summary conditions first."""
    summary_types = [name for name in _SUMMARY_TYPES if name in conditions]
    for name in dict.fromkeys((*summary_types, *conditions)):
        condition, polarity = conditions[name], classify_condition_type(name)
        status = _get_status(condition)
        if _is_condition_stale(live, condition):
            # Controllers leave behind conditions that they no longer update.
            if name in summary_types[:1] or all(_is_condition_stale(live, c) for c in conditions.values()):
                yield UNOBSERVED
        elif name == "Progressing":
            if condition.get("reason") == "ProgressDeadlineExceeded":
                yield _report_condition(live, condition)
        elif polarity is Polarity.POSITIVE:
            is_required = name in summary_types[:1] or name in printed_types
            is_relevant = not summary_types or name in _INDEPENDENT_TYPES
            if (is_required and status != "True") or (is_relevant and status == "False"):
                yield _report_condition(live, condition)
        elif polarity in _PROBLEM_POLARITIES and status == "True":
            is_summarized = "Ready" in conditions and name not in (*_INDEPENDENT_TYPES, *printed_types)
            if not is_summarized:
                yield _report_condition(live, condition)


def _check_attachments(live: JsonObject) -> Iterator[Health]:
    """Yield the problems that the parents, ancestors or listeners in the status of `live` report."""
    for path in _ATTACHMENT_PATHS:
        results = [
            list(_check_conditions(live, _index_conditions(item))) for item in list_mappings(live, path)
        ]
        # The entry of a former parent stays at the generation that its controller saw last.
        for problems in [problems for problems in results if UNOBSERVED not in problems] or results:
            yield from problems


def _check_expected_status(live: JsonObject, rule: ProjectRule, printed: PrintedStatus) -> Iterator[Health]:
    """Yield a problem if `rule` or `printed` show that a controller has yet to write the status of `live`."""
    if rule.is_route and get_field(live, "spec.parentRefs") and not get_field(live, "status.parents"):
        yield report_progressing("no parent has accepted it")
    conditions = _index_conditions(live.get("status"))
    expected_types = [
        name for name in printed.condition_types if classify_condition_type(name) is Polarity.POSITIVE
    ]
    if "Ready" in expected_types:
        if "Ready" not in conditions:
            yield report_progressing("its controller has not reported Ready")
    elif (expected := [*expected_types, *printed.phase_paths]) and not (
        any(name in conditions for name in (*expected_types, *_SUMMARY_TYPES))
        or any(get_field(live, path, "") != "" for path in printed.phase_paths)
    ):
        yield report_progressing(f"its controller has not reported {expected[0]}")


def _index_conditions(owner: object) -> dict[str, JsonObject]:
    """Return the `conditions` of `owner` by type. If the list is a history, the last entry of a type wins."""
    return {str(condition.get("type")): condition for condition in list_mappings(owner, "conditions")}


def _has_summary_condition(live: JsonObject) -> bool:
    return not _index_conditions(live.get("status")).keys().isdisjoint(_SUMMARY_TYPES)


def _get_status(condition: JsonObject) -> str:
    return str(condition.get("status")).capitalize()


def _is_condition_stale(live: JsonObject, condition: JsonObject) -> bool:
    # Zero is the value of a field that the controller never sets.
    return is_stale(live, condition.get("observedGeneration") or None)


def _describes_current_generation(live: JsonObject, observed_generation: object = None) -> bool:
    """Return whether the status of `live`, known not to be stale, cannot describe an earlier spec."""
    has_marker = observed_generation or get_field(live, "status.observedGeneration")
    return bool(has_marker or get_field(live, "metadata.generation", 1) == 1)


def _report_condition(live: JsonObject, condition: JsonObject) -> Health:
    if _is_condition_stale(live, condition):
        return UNOBSERVED
    name, status = condition.get("type"), _get_status(condition)
    is_failed = (name, status) == ("Stalled", "True") or (
        (name, status) in (("Failed", "True"), ("Succeeded", "False"))
        and _describes_current_generation(live, condition.get("observedGeneration"))
    )
    message = ": ".join(filter(None, (f"{name} is {status}", format_reason(condition))))
    return Health(HealthStatus.FAILED if is_failed else HealthStatus.PROGRESSING, message)


def _report_phase(live: JsonObject, path: str) -> Health:
    phase = str(get_field(live, path))
    details = (get_field(live, message_path) for message_path in _MESSAGE_PATHS)
    detail = next((text for text in details if text and isinstance(text, str)), "")
    is_failed = phase.lower() == "failed" and _describes_current_generation(live)
    message = ": ".join(filter(None, (f"{path} is {phase}", detail)))
    return Health(HealthStatus.FAILED if is_failed else HealthStatus.PROGRESSING, message)
