"""The pure decisions of the notifier: events, commit statuses and the schedule of attempts."""

import pytest

from kustodian.api import names
from kustodian.api.build import KustomizeBuild
from kustodian.api.notifier import EventType, KustomizeNotifier, NotifierReason, ReportedState
from kustodian.controllers.head_verdicts import HeadOutcome, HeadVerdict
from kustodian.controllers.notifier import attempts
from kustodian.controllers.notifier.commit_statuses import merge_posted_statuses, plan_statuses
from kustodian.controllers.notifier.observation import MAX_SELECTED_BUILDS, record_events, record_results
from kustodian.controllers.notifier.transitions import detect_events
from kustodian.delivery.health.kstatus import compute_health
from kustodian.delivery.model.health import HEALTHY

A, B, C = (character * 40 for character in "abc")
NOW = 1_800_000_000.0


def make_build(commit, reason="Succeeded", name="app", head=None, message="text", spec=None, **status):
    """Return a build with the Ready `reason`. A tracked one has the UpToDate reason and message `head`."""
    conditions = [
        {"type": "Ready", "status": str(reason == "Succeeded"), "reason": reason, "message": message}
    ]
    metadata = {"namespace": "shop", "name": name, "generation": 1}
    source = {"url": "https://git.example/shop/deploy.git", "commit": commit}
    spec = {"source": source, "serviceAccountName": "deployer", **(spec or {})}
    if head:
        conditions.append({"type": "UpToDate", "status": "False", "reason": head[0], "message": head[1]})
        metadata["annotations"] = {} if head[0] == "Pinned" else {names.TRACKED_COMMIT: commit}
        spec["track"] = {}
    status |= {"observedGeneration": 1, "conditions": conditions}
    return KustomizeBuild.parse({"metadata": metadata, "spec": spec, "status": status})


def make_notifier(namespace="shop"):
    spec = {"type": "Slack", "secretRef": {"name": "a"}, "serviceAccountName": "a"}
    return KustomizeNotifier.parse({"metadata": {"name": "a", "namespace": namespace}, "spec": spec})


def list_transitions(*builds, event_types=tuple(EventType)):
    state, transitions = ReportedState(deployed=A), []
    for build in builds:
        state, events = detect_events(build, state, event_types, "")
        assert detect_events(build, state, event_types, "") == (state, [])
        transitions += [(event.type, event.commit) for event in events]
    return transitions


class CommitStatusHarness:
    """Accepts each planned status, as a forge would."""

    def __init__(self):
        self.notifier = make_notifier()
        self.descriptions = []

    def observe(self, *builds, has_unknown_builds=False, **verdicts):
        """Return the statuses that `builds` cause. `verdicts` has a commit and an outcome by build name."""
        by_key = {
            build.key: HeadVerdict(verdict[0], build.spec.source.commit, verdict[1])
            for build in builds
            if (verdict := verdicts.get(build.metadata.name))
        }
        status = record_results(self.notifier, {build.key: [build] for build in builds}, by_key.get)
        planned = plan_statuses(status, "ci", has_unknown_builds=has_unknown_builds)
        status = status.model_copy(update={"commit_statuses": merge_posted_statuses(status, "ci", planned)})
        assert not plan_statuses(status, "ci", has_unknown_builds=has_unknown_builds)
        self.notifier = self.notifier.model_copy(update={"status": status})
        self.descriptions += [item.description for item in planned]
        return {item.commit: item.state for item in planned}


def test_failure_is_reported_once_for_a_commit_whatever_its_reason():
    reasons = [
        "Progressing",
        "FetchFailed",
        "Progressing",
        "Unhealthy",
        "Succeeded",
        "Progressing",
        "Succeeded",
    ]
    assert list_transitions(*(make_build(B, reason) for reason in reasons)) == [
        ("Failed", B),
        ("Recovered", B),
    ]


def test_general_event_replaces_a_specific_one_that_is_not_subscribed():
    builds = make_build(B, "RolledBack"), make_build(C)
    assert list_transitions(*builds) == [("RolledBack", B), ("Recovered", C)]
    assert list_transitions(*builds, event_types=["Failed", "Deployed"]) == [("Failed", B), ("Deployed", C)]


def test_each_plan_and_each_period_of_drift_is_reported():
    drifted = [{"kind": "ConfigMap", "name": "a"}]
    plans = [make_build(B, "AwaitingApproval", plan={"id": plan_id}) for plan_id in "112"]
    assert list_transitions(*plans) == [("AwaitingApproval", B)] * 2
    builds = [make_build(A, drifted=entries) for entries in (drifted, drifted * 2, None, drifted)]
    assert list_transitions(*builds) == [("Drifted", A)] * 2


def test_broken_head_fails_and_recovers_while_the_pin_stays_ready():
    broken = ("BuildFailed", f"Commit {B} does not render")
    heads = [broken, ("FetchFailed", "timed out"), broken, ("Current", "")]
    assert list_transitions(*(make_build(A, head=head) for head in heads)) == [
        ("Failed", B),
        ("Recovered", A),
    ]


def test_outage_of_the_largest_selection_fits_in_one_object():
    builds = [
        make_build(B, "BuildFailed", f"{index:030}", message="語" * 5000)
        for index in range(MAX_SELECTED_BUILDS)
    ]
    status = record_events(
        make_notifier(), {build.key: [build] for build in builds}, attempts.format_time(NOW)
    )
    assert len(status.pending_events) == MAX_SELECTED_BUILDS
    assert len(status.model_dump_json(exclude_none=True).encode()) < 1_200_000


def test_commit_succeeds_when_each_build_is_ready_or_unaffected():
    harness, current, head = CommitStatusHarness(), (B, HeadOutcome.CURRENT), ("Current", "")
    unaffected = make_build(A, name="db", head=head)
    assert harness.observe(
        make_build(B, head=head), unaffected, app=current, db=(A, HeadOutcome.CURRENT)
    ) == {
        A: "Pending",
        B: "Pending",
    }
    assert harness.observe(make_build(B, head=head), unaffected, app=current, db=current) == {
        A: "Canceled",
        B: "Success",
    }
    assert harness.observe(make_build(B, head=head), unaffected) == {}, "a restart loses the verdicts"
    assert harness.observe(make_build(B, "Progressing", head=head), unaffected, app=current, db=current) == {}
    pinned = make_build(C, name="db", head=("Pinned", ""))
    assert harness.observe(make_build(B, head=head), pinned, app=current) == {B: "Canceled", C: "Success"}


def test_commit_does_not_succeed_because_the_build_that_failed_moves_on():
    harness, other = CommitStatusHarness(), make_build(A, name="db")
    assert harness.observe(make_build(A, "Unhealthy"), other) == {A: "Failure"}
    assert harness.observe(make_build(B, "Progressing"), other) == {B: "Pending"}
    assert harness.observe(make_build(B, "Progressing", spec={"suspend": True}), other) == {B: "Canceled"}


def test_commit_waits_for_the_builds_of_another_shard():
    harness = CommitStatusHarness()
    assert harness.observe(make_build(A), has_unknown_builds=True) == {A: "Pending"}
    assert harness.observe() == {A: "Canceled"}


@pytest.mark.parametrize("name_length", [3, 60, 253])
def test_outage_is_posted_twice_within_githubs_description_limit(name_length):
    harness = CommitStatusHarness()
    for failed_count in (1, 50, 199, 200):
        reasons = ["Unhealthy"] * failed_count + ["Progressing"] * (200 - failed_count)
        harness.observe(
            *(make_build(A, reason, f"{index:0{name_length}}") for index, reason in enumerate(reasons))
        )
    assert [len(text) <= 140 and text.startswith("Failed: shop/000") for text in harness.descriptions] == [
        True
    ] * 2
    assert harness.descriptions[-1].endswith(" more")


@pytest.mark.parametrize(
    ("reason", "retry_after_seconds", "expected_delays"),
    [(NotifierReason.DELIVERY_FAILED, None, (4, 0)), (NotifierReason.RATE_LIMITED, 600, (600, 600))],
)
def test_new_secret_ends_a_backoff_but_not_a_rate_limit(reason, retry_after_seconds, expected_delays):
    notifier = make_notifier()
    outcome = attempts.AttemptOutcome(reason=reason, retry_after_seconds=retry_after_seconds)
    for _ in range(3):
        notifier = notifier.model_copy(
            update={"status": attempts.record_outcome(notifier, outcome, "old", NOW)}
        )
    times = [attempts.compute_attempt_time(notifier.status, NOW, version, "a") for version in ("old", "new")]
    assert tuple(attempt_time - NOW for attempt_time in times) == expected_delays


def test_hold_excludes_other_shards_until_it_expires():
    status = attempts.record_hold(make_notifier().status, "a", NOW)
    assert [attempts.compute_attempt_time(status, NOW, "", shard) - NOW for shard in "ab"] == [0, 90]


def test_failing_notifier_does_not_delay_the_rollout_that_applies_it():
    outcome = attempts.AttemptOutcome(reason=NotifierReason.DELIVERY_FAILED)
    status = attempts.record_outcome(make_notifier(), outcome, "", NOW).to_api_dict()
    metadata = {"name": "chat", "namespace": "shop", "generation": 1}
    live = {
        "apiVersion": names.API_VERSION,
        "kind": names.NOTIFIER_KIND,
        "metadata": metadata,
        "status": status,
    }
    assert compute_health(live) == HEALTHY


@pytest.mark.parametrize("reason", ["Progressing", "FetchFailed", "BuildFailed"])
def test_foreign_build_causes_no_status_before_it_has_fetched_the_commit(reason):
    harness = CommitStatusHarness()
    harness.notifier = make_notifier("platform")
    assert harness.observe(make_build(A, reason)) == {}
    assert harness.observe(make_build(A)) == {A: "Success"}
    spec = {"source": {"url": "https://git.example/other/deploy.git", "commit": A}}
    assert harness.observe(make_build(A, reason, spec=spec)) == {}
