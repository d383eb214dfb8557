"""Parses, selects and evaluates health checks, with the semantics of Flux's `healthCheckExprs`."""

from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from kustodian.api.health_check import HealthCheck
from kustodian.delivery.clients.cel.worker import CelWorker
from kustodian.delivery.health.custom_resources import describe_status
from kustodian.delivery.health.fields import get_field, is_stale
from kustodian.delivery.model.health import (
    DELETING,
    HEALTHY,
    UNOBSERVED,
    Health,
    HealthStatus,
    report_progressing,
)
from kustodian.errors import KustodianError
from kustodian.kube.object_ref import SECRET, GroupKind
from kustodian.manifest.load import load_documents
from kustodian.manifest.values import JsonObject, plain

DEFAULTS_CONFIG_MAP = "kustodian-health-checks"
"""The ConfigMap in the operator's namespace that contains the cluster's default checks."""

_FIELD_NAMES = [field.alias or name for name, field in HealthCheck.model_fields.items()]


def parse_health_checks(text: bytes | str, file: str) -> list[HealthCheck]:
    """Return the checks in the YAML `text` of `file`.

    Each document is a check, a list of checks, a KustomizeBuild, a Flux Kustomization or the defaults'
    ConfigMap.
    """
    checks = []
    try:
        for content, _ in load_documents(text):
            document = plain(content)
            if get_field(document, "kind") == "ConfigMap" and "metadata" in document:
                checks += parse_default_checks(document)
            else:
                checks += map(_parse_check, _list_check_items(document))
    except KustodianError as error:
        error.set_location(file)
        raise
    return checks


def parse_default_checks(config_map: JsonObject) -> list[HealthCheck]:
    """Return the checks in all values of `config_map`, in the order of their keys."""
    data = get_field(config_map, "data", {})
    return [check for key in sorted(data) for check in parse_health_checks(str(data[key]), key)]


def find_health_check(checks: Sequence[HealthCheck], group_kind: GroupKind) -> HealthCheck | None:
    """Return the first of `checks` for `group_kind`, or else the first for its whole group."""
    group, kind = group_kind
    matches = [check for check in checks if check.group == group and check.kind in (kind, None)]
    return None if group_kind == SECRET else min(matches, key=lambda check: not check.kind, default=None)


async def find_invalid_expression(worker: CelWorker, tenant: str, checks: Sequence[HealthCheck]) -> str:
    """Return the path and the error of the first expression in `checks` that does not compile, if any."""
    for index, check in enumerate(checks):
        for name, expression in check.expressions.items():
            if error := await worker.find_syntax_error(tenant, expression):
                return f"healthChecks[{index}].{name} is not valid CEL: {error}"
    return ""


async def evaluate_health_check(
    worker: CelWorker, tenant: str, check: HealthCheck, live: JsonObject
) -> Health:
    """Return the health of `live` according to `check`, which `worker` evaluates for `tenant`."""
    if "deletionTimestamp" in live["metadata"]:
        return DELETING
    if is_stale(live, get_field(live, "status.observedGeneration")):
        return UNOBSERVED
    variables = live | {"status": live.get("status") or {}}

    def format_message(outcome: str) -> str:
        return ": ".join(filter(None, (f"its health check {outcome}", describe_status(live))))

    for name, expression in check.expressions.items():
        result = await worker.evaluate_expression(tenant, expression, variables)
        if isinstance(result, str):
            return report_progressing(f"its health check cannot evaluate `{name}`: {result}")
        if result and name == "current":
            return HEALTHY
        if result and name == "failed" and not await _is_failure_vacuous(worker, tenant, check, variables):
            return Health(HealthStatus.FAILED, format_message("reports a failure"))
        if result:
            break
    return report_progressing(format_message("has not passed"))


async def _is_failure_vacuous(
    worker: CelWorker, tenant: str, check: HealthCheck, variables: JsonObject
) -> bool:
    """Return whether `check.failed` holds for `variables` only because a condition is not reported yet.

    `conditions.filter(…).all(…)` is true for an empty list, so both `failed` and `current` then hold.
    """
    without_conditions: JsonObject = variables | {"status": {"conditions": []}}
    return (
        await worker.evaluate_expression(tenant, check.current, variables) is True
        and await worker.evaluate_expression(tenant, check.failed or "", without_conditions) is True
    )


def _list_check_items(document: Any) -> Any:
    for path in ("spec.healthCheckExprs", "spec.healthChecks", "healthCheckExprs", "healthChecks"):
        if (items := get_field(document, path)) is not None:
            return items if isinstance(items, list) else [items]
    if get_field(document, "metadata"):
        return []
    return document if isinstance(document, list) else [document]


def _parse_check(item: Any) -> HealthCheck:
    label = (
        f"the health check for {get_field(item, 'kind') or get_field(item, 'apiVersion', 'an unnamed kind')}"
    )
    if not isinstance(item, dict):
        raise KustodianError(f"a health check must be a mapping of {', '.join(_FIELD_NAMES)}")
    if unknown_names := [name for name in item if name not in _FIELD_NAMES]:
        raise KustodianError(
            f"{label} has the unknown field {unknown_names[0]}; use {', '.join(_FIELD_NAMES)}"
        )
    try:
        return HealthCheck.model_validate(item)
    except ValidationError as error:
        details = "; ".join(": ".join((*map(str, detail["loc"]), detail["msg"])) for detail in error.errors())
        raise KustodianError(f"{label} is invalid: {details}") from None
