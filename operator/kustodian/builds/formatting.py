"""Formats values of a build's status for the terminal and the dashboard."""

from datetime import UTC, datetime

_AGE_UNIT_SECONDS = (("d", 86400), ("h", 3600), ("m", 60))


def format_age(timestamp: str | None) -> str:
    """Return the time since `timestamp` in the largest unit that gives at least 2, or "-" if invalid."""
    try:
        seconds = int((datetime.now(UTC) - datetime.fromisoformat(timestamp or "")).total_seconds())
    except ValueError, TypeError:
        return "-"
    ages = (f"{seconds // size}{unit}" for unit, size in _AGE_UNIT_SECONDS if seconds >= 2 * size)
    return next(ages, f"{max(seconds, 0)}s")
