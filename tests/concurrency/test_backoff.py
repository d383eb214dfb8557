from kustodian.concurrency.backoff import ExponentialBackoff


def test_delay_doubles_up_to_maximum_and_restarts_after_reset():
    backoff = ExponentialBackoff(0.5, 3)
    assert [backoff.next_delay() for _ in range(5)] == [0.5, 1, 2, 3, 3]
    backoff.reset()
    assert backoff.next_delay() == 0.5


def test_max_seconds_overrides_limit_for_one_delay():
    backoff = ExponentialBackoff(4, 5)
    assert [backoff.next_delay(max_seconds=10) for _ in range(3)] == [4, 8, 10]
    assert [backoff.next_delay() for _ in range(2)] == [5, 5]


def test_jitter_shortens_delay_without_accumulating():
    backoff = ExponentialBackoff(10, 10, jitter=0.2)
    delays = {backoff.next_delay() for _ in range(100)}
    assert len(delays) > 1
    assert min(delays) >= 8 and max(delays) <= 10
