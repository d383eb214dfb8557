import pytest

from kustodian.runtime.watch_liveness import WatchLiveness


@pytest.mark.parametrize(
    ("heartbeat_intervals", "idle_seconds", "expected"),
    [
        pytest.param([10] * 9, 9, True, id="regular heartbeats"),
        pytest.param([10, 600], 9, True, id="after an outage"),
        pytest.param([10], 41, False, id="no reconnect"),
        pytest.param([15] * 4, 0, False, id="every watch ends by client timeout"),
        pytest.param([15] * 4 + [10], 0, True, id="recovered"),
    ],
)
def test_dead_watch_is_distinguished_from_idle_watch(heartbeat_intervals, idle_seconds, expected):
    now = 0
    liveness = WatchLiveness(10, now)
    for interval in heartbeat_intervals:
        now += interval
        liveness.record_heartbeat(now)
    assert liveness.is_alive(now + idle_seconds) == expected
