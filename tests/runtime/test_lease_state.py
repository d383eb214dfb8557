import pytest

from kustodian.runtime.lease_state import LeaseState


def make_lease(holder, renew_time="1", duration_seconds=12):
    spec = {"holderIdentity": holder, "renewTime": renew_time, "leaseDurationSeconds": duration_seconds}
    return {"metadata": {"resourceVersion": renew_time}, "spec": spec}


@pytest.fixture
def state():
    return LeaseState("replica-a", 12)


@pytest.mark.parametrize("lease", [None, make_lease(None), make_lease("replica-a")])
def test_missing_released_or_own_lease_is_acquired_at_once(state, lease):
    state.record_lease(lease, now=100)
    assert state.can_acquire(now=100)
    assert not state.is_leader(now=100)


def test_standby_waits_one_duration_from_last_observed_change(state):
    state.record_lease(make_lease("replica-b", "1"), now=100)
    state.record_lease(make_lease("replica-b", "2"), now=105)
    state.record_lease(make_lease("replica-b", "2"), now=110)
    assert not state.can_acquire(now=116.9)
    assert state.can_acquire(now=117)


def test_standby_uses_duration_of_holder(state):
    state.record_lease(make_lease("replica-b", duration_seconds=60), now=100)
    assert state.get_remaining_seconds(now=112) == 48


def test_deleted_lease_blocks_standby_until_term_expires(state):
    state.record_lease(make_lease("replica-b"), now=100)
    state.record_lease(None, now=101)
    assert state.metadata is None
    assert not state.can_acquire(now=111.9)
    assert state.can_acquire(now=112)


@pytest.mark.parametrize("latency_seconds", [0, 1, 8, 30])
def test_leader_stops_writing_before_standby_can_acquire(state, latency_seconds):
    standby = LeaseState("replica-b", 12)
    standby.record_lease(make_lease("replica-a"), now=100)
    state.record_lease(make_lease("replica-a"), now=100 + latency_seconds)
    state.record_renewal(sent_at=100)
    assert state.is_leader(now=108.9)
    assert not state.is_leader(now=109)
    assert not standby.can_acquire(now=111.9)


def test_stop_writes_takes_effect_until_next_renewal(state):
    state.record_renewal(sent_at=100)
    state.stop_writes()
    assert not state.is_leader(now=100)
    state.record_renewal(sent_at=101)
    assert state.is_leader(now=101)


def test_api_is_reachable_for_thirty_seconds_after_response(state):
    assert not state.is_api_reachable(now=0)
    state.record_lease(None, now=100)
    assert state.is_api_reachable(now=129.9)
    assert not state.is_api_reachable(now=130)
