"""Formats the error message of a failed command."""

import os
import traceback

from kustodian.errors import KustodianError


def format_error(error: BaseException) -> str:
    """Return the message for `error`, or its traceback if KUSTODIAN_DEBUG is set."""
    if os.environ.get("KUSTODIAN_DEBUG"):
        return "".join(traceback.format_exception(error))
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, KustodianError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return "out of memory"
    # The exception's message is omitted, because it may quote a decrypted value.
    frames = traceback.extract_tb(error.__traceback__)
    location = f" at {os.path.basename(frames[-1].filename)}:{frames[-1].lineno}" if frames else ""
    return (
        f"a bug in Kustodian ({type(error).__name__}{location}). "
        "Please report it; KUSTODIAN_DEBUG=1 prints the traceback"
    )
