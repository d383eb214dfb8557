"""Distinguishes a watch that has no events from one whose connection is dead."""

_MAX_MISSED_HEARTBEATS = 4


class WatchLiveness:
    """The server ends each watch after `server_timeout_seconds`, so a reconnect serves as a heartbeat.

    A watch that ends by `client_timeout_seconds` instead counts as a missed heartbeat.
    """

    def __init__(self, server_timeout_seconds: int, now: float) -> None:
        self.server_timeout_seconds = server_timeout_seconds
        self.client_timeout_seconds = server_timeout_seconds * 1.5
        self._last_heartbeat_at = now
        self._missed_count = 0

    def record_heartbeat(self, now: float) -> None:
        """Record that a watch was established at `now`."""
        # The client timeout starts at the request and a heartbeat is the response, hence the margin.
        threshold_seconds = (self.server_timeout_seconds + self.client_timeout_seconds) / 2
        self._missed_count = (
            0 if now - self._last_heartbeat_at < threshold_seconds else self._missed_count + 1
        )
        self._last_heartbeat_at = now

    def is_alive(self, now: float) -> bool:
        """Return whether fewer than four heartbeats in a row are missing at `now`."""
        overdue_count = (now - self._last_heartbeat_at) / self.server_timeout_seconds
        return self._missed_count + overdue_count < _MAX_MISSED_HEARTBEATS
