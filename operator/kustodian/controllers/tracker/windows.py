"""Evaluates `spec.track.windows`."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from kustodian.api.spec import Window, parse_duration
from kustodian.errors import BuildError


def find_next_opening(windows: Sequence[Window], now: datetime) -> datetime | None:
    """Return when the first of `windows` opens after `now`, or None if one is open or there are none."""
    start = min((_find_start(window, index, now) for index, window in enumerate(windows)), default=now)
    return start if start > now else None


def _find_start(window: Window, index: int, now: datetime) -> datetime:
    """Return the start, in UTC, of the first period of `window` that ends after `now`."""
    from zoneinfo import ZoneInfo

    from cronsim import CronSim, CronSimError

    field = f"spec.track.windows[{index}]"
    try:
        time_zone = ZoneInfo(window.time_zone)
    except KeyError, ValueError, OSError:
        raise BuildError(
            f'{field}.timeZone: "{window.time_zone}" is not an IANA time zone such as Europe/Berlin'
        ) from None
    try:
        earliest_start = now.astimezone(UTC) - timedelta(seconds=parse_duration(window.duration))
        starts = (
            start.astimezone(UTC) for start in CronSim(window.schedule, earliest_start.astimezone(time_zone))
        )
        return next(start for start in starts if start > earliest_start)
    except OverflowError:
        raise BuildError(f"{field}.duration: {window.duration} is too long") from None
    except (CronSimError, StopIteration) as error:
        raise BuildError(
            f'{field}.schedule: "{window.schedule}" is not a cron expression such as "0 9 * * 1-4": '
            f"{str(error).lower() or 'it never matches'}"
        ) from None
