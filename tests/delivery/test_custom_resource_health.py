"""The health of custom resources: the general rules, printer columns and the rules for known projects."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kustodian.delivery.health.kstatus import compute_health
from kustodian.delivery.health.printer_columns import NO_COLUMNS, parse_printer_columns
from kustodian.delivery.health.project_rules import PROJECT_RULES
from kustodian.delivery.model.health import HealthStatus

HEALTHY, PROGRESSING, FAILED = HealthStatus


def make_resource(status, kind="Widget.example.com", generation=2, spec=None, **metadata):
    kind, _, group = kind.partition(".")
    metadata = {"name": "a", "generation": generation, **metadata}
    return {"apiVersion": f"{group}/v1", "kind": kind, "metadata": metadata, "spec": spec, "status": status}


def make_conditions(generation=None, **statuses):
    return {
        "conditions": [
            {"type": name, "status": str(status), "observedGeneration": generation}
            for name, status in statuses.items()
        ]
    }


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        (None, HEALTHY),
        ({"observedGeneration": "5f8fbdf7bb"}, HEALTHY),
        (make_conditions(2, Ready=True), HEALTHY),
        (make_conditions(1, Ready=True), PROGRESSING),
        (make_conditions(1, Stalled=True), PROGRESSING),
        (make_conditions(0, Ready=True), HEALTHY),
        (make_conditions(Ready=True, Synced=False), PROGRESSING),
        (make_conditions(Ready=True, BackupSucceeded=False), HEALTHY),
        (make_conditions(Available=True, Degraded=True), PROGRESSING),
        (make_conditions(Available=True, Degraded=False, Progressing=True), HEALTHY),
        (make_conditions(Programmed=False), PROGRESSING),
        (make_conditions(DatabaseReady=False), PROGRESSING),
        (make_conditions(UpdateAvailable=False, Paused=False, NoErrors=True), HEALTHY),
        (make_conditions(NotReady=True), PROGRESSING),
        (make_conditions(2, Failed=True), FAILED),
        (make_conditions(Failed=True), PROGRESSING),  # It may describe the previous generation.
        ({"phase": "Failed", "observedGeneration": 2}, FAILED),
        ({"phase": "Failed"}, PROGRESSING),
        ({"phase": "Degraded", "observedGeneration": 2}, PROGRESSING),
        ({"state": "CREATE_IN_PROGRESS"}, PROGRESSING),
        ({"state": "not ready"}, PROGRESSING),
        ({"phase": "Running"}, HEALTHY),
        ({"phase": "Gibberish"}, HEALTHY),
        ({"ready": False}, PROGRESSING),
        ({"ready": 0}, HEALTHY),
        ({"errorMessage": "no such bucket"}, PROGRESSING),
        ({"components": {"cache": {"state": "Rejected"}}}, PROGRESSING),
        ({"lastBackup": {"state": "Failed"}}, HEALTHY),
        ({"phase": "Ready", "backup": {"state": "Failed"}}, HEALTHY),
        ({"ancestors": [make_conditions(2, Accepted=False)]}, PROGRESSING),
        ({"ancestors": [make_conditions(1, Accepted=True)]}, PROGRESSING),
        ({"ancestors": [make_conditions(1, Accepted=False), make_conditions(2, Accepted=True)]}, HEALTHY),
    ],
    ids=str,
)
def test_general_rules_judge_an_unknown_kind(status, expected):
    assert compute_health(make_resource(status)).status is expected


@pytest.mark.parametrize(
    ("column", "status", "expected"),
    [
        (("Ready", '.status.conditions[?(@.type=="Ready")].status'), None, PROGRESSING),
        (
            ("Ready", ".status.conditions[?(@.type == 'Ready')].status"),
            make_conditions(Synced=True),
            PROGRESSING,
        ),
        (("Ready", '.status.conditions[?(@.type=="Ready")].status'), make_conditions(Ready=True), HEALTHY),
        (("Paused", '.status.conditions[?(@.type=="Paused")].status'), None, HEALTHY),
        (("Status", ".status.cluster.summary"), None, PROGRESSING),
        (("Status", ".status.cluster.summary"), {"cluster": {"summary": "Creating"}}, PROGRESSING),
        (("Status", ".status.cluster.summary"), {"cluster": {"summary": "Online"}}, HEALTHY),
        (("Last run", ".status.lastRunTime"), None, HEALTHY),
    ],
    ids=str,
)
def test_printer_columns_show_which_status_to_expect(column, status, expected):
    columns = [{"name": column[0], "jsonPath": column[1], "type": "string"}]
    printed = parse_printer_columns(
        {"spec": {"versions": [{"name": "v1", "additionalPrinterColumns": columns}]}}
    )
    assert compute_health(make_resource(status), printed["v1"]).status is expected


@pytest.mark.parametrize(
    ("kind", "fields", "status", "expected"),
    [
        ("Certificate.cert-manager.io", {}, None, PROGRESSING),
        ("Certificate.cert-manager.io", {}, make_conditions(2, Ready=True, Issuing=True), HEALTHY),
        ("ScaledObject.keda.sh", {}, make_conditions(Ready=True, Active=False), HEALTHY),
        ("ScaledObject.keda.sh", {}, make_conditions(Ready=True, Fallback=True), PROGRESSING),
        ("Rollout.argoproj.io", {}, {"phase": "Paused"}, PROGRESSING),
        ("Rollout.argoproj.io", {"spec": {"paused": True}}, {"phase": "Paused"}, HEALTHY),
        ("Cluster.postgresql.cnpg.io", {}, {"phase": "Setting up primary"}, PROGRESSING),
        ("Cluster.postgresql.cnpg.io", {"annotations": {"cnpg.io/hibernation": "on"}}, None, HEALTHY),
        ("HelmRepository.source.toolkit.fluxcd.io", {"spec": {"type": "oci"}}, None, HEALTHY),
        ("HTTPRoute.gateway.networking.k8s.io", {"spec": {"parentRefs": [{"name": "a"}]}}, None, PROGRESSING),
        (
            "HTTPRoute.gateway.networking.k8s.io",
            {},
            {"parents": [make_conditions(ResolvedRefs=False)]},
            PROGRESSING,
        ),
        ("PipelineRun.tekton.dev", {"generation": 1}, make_conditions(Succeeded=False), FAILED),
    ],
    ids=str,
)
def test_project_rules_override_the_general_rules(kind, fields, status, expected):
    assert compute_health(make_resource(status, kind, **fields)).status is expected


STATUS_KEYS = st.sampled_from(
    "conditions type status phase state parents observedGeneration message error".split()
)
STATUS_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(0, 3) | st.sampled_from(["", "Ready", "True", "False", "Failed"]),
    lambda values: st.lists(values, max_size=3) | st.dictionaries(STATUS_KEYS, values, max_size=4),
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(STATUS_VALUES, st.sampled_from([("example.com", "Widget"), *PROJECT_RULES]))
def test_any_status_is_healthy_or_has_a_message(status, group_kind):
    health = compute_health(make_resource(status, ".".join(reversed(group_kind))), NO_COLUMNS)
    assert health.status is HEALTHY or health.message
