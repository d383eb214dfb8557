"""Reads single-line values from the data of a Secret."""

from codecs import BOM_UTF8
from collections.abc import Mapping

from kustodian.errors import FetchError


def read_secret_line(data: Mapping[str, bytes], key: str, location: str = "the Secret") -> str:
    """Return `key` of `data` without the BOM and line ending that editors and `echo` add, or "" if unset.

    `location` names the Secret in an error.
    """
    line = data.get(key, b"").removeprefix(BOM_UTF8).decode(errors="replace").strip("\r\n")
    if not line.isprintable():
        raise FetchError(f"{key} in {location} must be a single printable line", permanent=True)
    return line
