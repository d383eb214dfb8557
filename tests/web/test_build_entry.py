"""The display state of a build combines its Ready and UpToDate conditions."""

import pytest

from kustodian.api.build import KustomizeBuild
from kustodian.web.build_entry import BuildEntry


@pytest.mark.parametrize(
    ("ready_reason", "tracking_reason", "expected_state", "expected_reason"),
    [
        ("Succeeded", "Current", "ready", "Succeeded"),
        ("Succeeded", "Pinned", "ready", "Succeeded"),
        ("Succeeded", "OutsideWindow", "waiting", "OutsideWindow"),
        ("Succeeded", "AwaitingStatuses", "waiting", "AwaitingStatuses"),
        ("Succeeded", "BuildFailed", "failing", "BuildFailed"),
        ("Unhealthy", "OutsideWindow", "failing", "Unhealthy"),
        ("AwaitingApproval", "Current", "waiting", "AwaitingApproval"),
        ("DependencyNotReady", "Current", "waiting", "DependencyNotReady"),
        ("Progressing", "Current", "progressing", "Progressing"),
    ],
)
def test_display_state(ready_reason, tracking_reason, expected_state, expected_reason):
    conditions = [
        {"type": "Ready", "status": str(ready_reason == "Succeeded"), "reason": ready_reason},
        {"type": "UpToDate", "status": str(tracking_reason == "Current"), "reason": tracking_reason},
    ]
    document = {
        "metadata": {"namespace": "shop", "name": "web", "generation": 1},
        "spec": {
            "source": {"url": "https://example.com/a.git"},
            "serviceAccountName": "deployer",
            "track": {},
        },
        "status": {"observedGeneration": 1, "conditions": conditions},
    }
    entry = BuildEntry.from_build("dev", KustomizeBuild.parse(document))
    assert (entry.state, entry.reason) == (expected_state, expected_reason)
