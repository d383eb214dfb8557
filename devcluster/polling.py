"""Polls conditions, so that tests do not depend on the speed of the host."""

import os
import time
from collections.abc import Callable, Iterator

DEFAULT_TIMEOUT_SECONDS = float(os.environ.get("DEVCLUSTER_TIMEOUT", 90))


def _iterate_attempts(duration_seconds: float) -> Iterator[None]:
    """Yield immediately, and then at increasing intervals for `duration_seconds`."""
    started_at = time.monotonic()
    yield
    while (elapsed := time.monotonic() - started_at) < duration_seconds:
        time.sleep(min(0.03 + elapsed / 8, 0.4))
        yield


def wait_until[T](
    probe: Callable[[], T | None], description: str = "", timeout: float = DEFAULT_TIMEOUT_SECONDS
) -> T:
    """Return the first truthy result of `probe` within `timeout` seconds.

    An `AssertionError` in `probe` is retried. `description` names the condition in the timeout error.
    """
    last_result: object = None
    for _ in _iterate_attempts(timeout):
        try:
            if result := probe():
                return result
            last_result = result
        except AssertionError as error:
            last_result = error
    raise AssertionError(
        f"{timeout:g} s timeout waiting for {description or 'a condition'}; last result: {last_result}"
    )


def assert_remains_true(
    probe: Callable[[], object], description: str = "", duration_seconds: float = 1.5
) -> None:
    """Raise `AssertionError` if `probe` returns a falsy value within `duration_seconds`."""
    for _ in _iterate_attempts(duration_seconds):
        if not probe():
            raise AssertionError(f"condition became false: {description or 'a condition'}")
