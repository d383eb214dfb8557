from kustodian.controllers.build.timers import PRUNE_GRACE_SECONDS, PruneGraceTimer, RecentWrites, Timer
from kustodian.kube.object_ref import ObjectRef

FIRST, SECOND = (ObjectRef("", "ConfigMap", "team", name) for name in ("first", "second"))


def test_timer_runs_from_first_start_until_reset():
    timer = Timer()
    assert timer.get_elapsed_seconds(now=100) is None
    timer.start(now=100)
    timer.start(now=120)
    assert timer.get_remaining_seconds(30, now=125) == 5
    assert timer.get_remaining_seconds(30, now=131) == 0
    timer.reset()
    timer.start(now=131)
    assert timer.get_remaining_seconds(30, now=131) == 30


def test_timeout_of_previous_leader_stays_expired_until_reset():
    timer = Timer(is_expired=True)
    timer.start(now=100)
    assert timer.get_remaining_seconds(30, now=100) == 0
    assert timer.get_elapsed_seconds(now=100) is None
    timer.reset()
    timer.start(now=101)
    assert timer.get_remaining_seconds(30, now=101) == 30


def test_each_deletion_has_its_own_grace_period():
    timer = PruneGraceTimer()
    timer.track_deletions([FIRST], now=100)
    timer.track_deletions([FIRST, SECOND], now=101)
    assert timer.get_next_delay(now=101) == PRUNE_GRACE_SECONDS - 1
    now = 100 + PRUNE_GRACE_SECONDS
    assert (timer.is_expired(FIRST, now), timer.is_expired(SECOND, now)) == (True, False)
    assert timer.get_next_delay(now) == 1
    assert timer.get_next_delay(now + 1) is None


def test_grace_period_restarts_after_object_returned_to_render():
    timer = PruneGraceTimer()
    timer.track_deletions([FIRST], now=100)
    timer.track_deletions([], now=101)
    assert not timer.is_expired(FIRST, now=200)
    timer.track_deletions([FIRST], now=200)
    assert timer.get_next_delay(now=200) == PRUNE_GRACE_SECONDS


def test_recent_writes_expire_batch_by_batch():
    writes = RecentWrites()
    writes.record_writes([FIRST], now=100)
    writes.record_writes([SECOND], now=102)
    writes.evict_expired(now=103)
    assert writes.list_items() == [FIRST, SECOND]
    writes.evict_expired(now=103.1)
    assert writes.list_items() == [SECOND]
