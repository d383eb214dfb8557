"""A rate limiter that allows bursts."""


class TokenBucket:
    """Allows `burst` operations at once, and `rate` per second in the long run."""

    def __init__(self, rate: float, burst: int) -> None:
        self._rate = rate
        self._burst = burst
        self._token_count = float(burst)
        self._updated_at = 0.0

    def try_acquire(self, now: float) -> bool:
        """Take a token at the monotonic time `now`, and return whether there was one."""
        self._token_count = min(self._burst, self._token_count + (now - self._updated_at) * self._rate)
        self._updated_at = now
        if self._token_count < 1:
            return False
        self._token_count -= 1
        return True
