import pytest

from kustodian.api import names
from kustodian.api.build import KustomizeBuild
from kustodian.api.readiness import (
    BuildPhase,
    classify_child_build,
    get_readiness_for_metrics,
    is_ready_as_dependency,
    summarize_build,
)


def make_build(reason="Succeeded", suspend=False, **metadata):
    """Return a build whose status describes generation 1 and has the Ready reason `reason`."""
    source = {"url": "https://git.example.com/shop.git", "commit": "a" * 40}
    ready = {"type": "Ready", "status": str(reason == "Succeeded"), "reason": reason, "observedGeneration": 1}
    return KustomizeBuild.parse(
        {
            "metadata": {"name": "shop", "generation": 1, **metadata},
            "spec": {"source": source, "serviceAccountName": "deployer", "suspend": suspend},
            "status": {"observedGeneration": 1, "conditions": [ready], "plan": {"id": "plan-1"}},
        }
    )


@pytest.mark.parametrize(
    ("options", "expected_phase", "expected_for_dependents", "expected_for_metrics"),
    [
        ({}, BuildPhase.READY, True, True),
        ({"annotations": {names.REQUESTED_AT: "now"}}, BuildPhase.IN_PROGRESS, True, True),
        ({"suspend": True}, BuildPhase.PAUSED, True, True),
        ({"suspend": True, "generation": 2}, BuildPhase.PAUSED, False, True),
        ({"deletionTimestamp": "2026-01-01T00:00:00Z"}, BuildPhase.IN_PROGRESS, False, True),
        ({"generation": 2}, BuildPhase.IN_PROGRESS, False, False),
        ({"reason": "DependencyNotReady"}, BuildPhase.IN_PROGRESS, False, False),
        ({"reason": "ApplyFailed"}, BuildPhase.FAILED, False, False),
    ],
)
def test_readiness_differs_by_consumer(
    options, expected_phase, expected_for_dependents, expected_for_metrics
):
    build = make_build(**options)
    assert summarize_build(build).phase is expected_phase
    assert is_ready_as_dependency(build) is expected_for_dependents
    assert get_readiness_for_metrics(build)[0] is expected_for_metrics


@pytest.mark.parametrize(
    ("approved_id", "expected"),
    [("plan-0", (BuildPhase.PAUSED, "AwaitingApproval")), ("plan-1", (BuildPhase.IN_PROGRESS, "Approved"))],
)
def test_summary_counts_only_approval_of_pending_plan(approved_id, expected):
    build = make_build("AwaitingApproval", annotations={names.APPROVE: approved_id})
    assert summarize_build(build)[:2] == expected


@pytest.mark.parametrize(
    ("is_suspended", "is_stalled", "reason", "expected_phase"),
    [
        (True, True, "BuildFailed", BuildPhase.READY),
        (False, True, "BuildFailed: invalid YAML", BuildPhase.FAILED),
        (False, False, "FetchFailed: timed out", BuildPhase.IN_PROGRESS),
        (False, True, "AwaitingApproval: 3 deletions", BuildPhase.IN_PROGRESS),
        (False, True, "OwnershipConflict", BuildPhase.IN_PROGRESS),
    ],
)
def test_child_build_fails_parent_only_when_stalled_on_error(
    is_suspended, is_stalled, reason, expected_phase
):
    phase = classify_child_build(
        is_suspended=is_suspended, is_ready=False, is_stalled=is_stalled, reason=reason
    )
    assert phase is expected_phase
