"""The timestamps that Go's YAML library recognizes in an unquoted scalar."""

import re

_TIMESTAMP = re.compile(
    r"(\d{4})-(\d\d?)-(\d\d?)(?:([Tt]| +)(\d\d?):(\d\d?):(\d\d?)(?:[.,](\d+))?(Z|[-+](\d\d):(\d\d))?)?",
    re.ASCII,
)


def parse_timestamp(text: str) -> str | None:
    """Return `text` in RFC 3339 as Go formats it, or None if `text` is not a timestamp."""
    match = _TIMESTAMP.fullmatch(text)
    if match is None:
        return None
    year, month, day, hour, minute, second, zone_hour, zone_minute = (
        int(part or 0) for part in match.group(1, 2, 3, 5, 6, 7, 10, 11)
    )
    separator, fraction, zone = match.group(4, 8, 9)
    if (separator in ("T", "t")) != bool(zone):
        return None
    is_leap_year = year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
    day_count = 28 + is_leap_year if month == 2 else 30 if month in (4, 6, 9, 11) else 31
    if not (1 <= month <= 12 and 1 <= day <= day_count and hour < 24 and minute < 60 and second < 60):
        return None
    if zone_hour > 24 or zone_minute > 60:
        return None
    fraction = f".{(fraction or '')[:9]}".rstrip("0").rstrip(".")
    zone = zone if zone_hour or zone_minute else "Z"
    return f"{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}{fraction}{zone}"
