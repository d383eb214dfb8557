"""Exponential backoff with jitter, for retry loops."""

import random

# Keeps the power finite.
_MAX_EXPONENT = 64


class ExponentialBackoff:
    """Delays that start at `initial_seconds` and double up to `max_seconds`.

    Each delay is shortened by a random fraction of up to `jitter`, so that retries do not synchronize.
    """

    def __init__(self, initial_seconds: float, max_seconds: float, *, jitter: float = 0.0) -> None:
        self._initial_seconds = initial_seconds
        self._max_seconds = max_seconds
        self._jitter = jitter
        self._retry_index = 0

    def next_delay(self, *, max_seconds: float | None = None) -> float:
        """Return the current delay and double it. `max_seconds` overrides the limit for this delay."""
        max_seconds = max_seconds or self._max_seconds
        delay = compute_backoff_delay(self._initial_seconds, max_seconds, self._retry_index)
        if delay < max_seconds:
            self._retry_index += 1
        return delay * random.uniform(1 - self._jitter, 1)

    def reset(self) -> None:
        """Restart from the initial delay."""
        self._retry_index = 0


def compute_backoff_delay(initial_seconds: float, max_seconds: float, retry_index: int) -> float:
    """Return `initial_seconds` doubled `retry_index` times, and at most `max_seconds`."""
    return min(initial_seconds * 2.0 ** min(retry_index, _MAX_EXPONENT), max_seconds)
