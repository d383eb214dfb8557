"""Compares resourceVersions. Those of an aggregated API may be opaque strings, which have no order."""


def has_reached_version(observed: str | None, expected: str) -> bool:
    """Return whether `observed` is known to be the resourceVersion `expected`, or a later one."""
    if observed and observed.isdecimal() and expected.isdecimal():
        return int(observed) >= int(expected)
    return observed == expected
