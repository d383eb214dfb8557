"""The backoff of drift correction, on a fake clock: each test passes the time as `now`."""

import pytest

from kustodian.delivery.planning.drift_backoff import DriftBackoff
from kustodian.kube.object_ref import ObjectRef

REF = ObjectRef("apps", "Deployment", "team", "web")


def create_backoff(correction_count, manager="other-operator"):
    """Return a backoff that has recorded `correction_count` corrections of REF at time 0."""
    backoff = DriftBackoff()
    for _ in range(correction_count):
        backoff.record_correction(REF, manager, now=0)
    return backoff


@pytest.mark.parametrize(("manager", "threshold"), [("other-operator", 10), ("kubectl-edit", 20), ("", 20)])
def test_backoff_starts_later_for_possible_user(manager, threshold):
    assert create_backoff(threshold - 1, manager).get_remaining_delays(now=0) == {}
    assert create_backoff(threshold, manager).get_remaining_delays(now=0) == {REF: 4}


def test_delay_doubles_up_to_five_minutes():
    backoff, now, delays = create_backoff(9), 0, []
    for _ in range(9):
        backoff.evict_expired(now)
        backoff.record_correction(REF, "other-operator", now)
        delays.append(backoff.get_remaining_delays(now)[REF])
        now += delays[-1]
    assert delays == [4, 8, 16, 32, 64, 128, 256, 300, 300]


def test_remaining_delay_counts_down_to_deadline():
    backoff = create_backoff(10)
    assert backoff.get_remaining_delays(now=3) == {REF: 1}
    assert backoff.get_remaining_delays(now=4) == {}


def test_objects_back_off_independently():
    backoff = create_backoff(10)
    backoff.record_correction(REF._replace(name="other"), "other-operator", now=0)
    assert backoff.get_remaining_delays(now=0) == {REF: 4}


@pytest.mark.parametrize(("now", "expected"), [(63, {REF: 8}), (64, {})])
def test_count_resets_one_minute_after_deadline(now, expected):
    backoff = create_backoff(10)
    backoff.evict_expired(now)
    backoff.record_correction(REF, "other-operator", now)
    assert backoff.get_remaining_delays(now) == expected
