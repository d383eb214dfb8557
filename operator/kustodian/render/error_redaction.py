"""Removes secrets and control characters from an error before it leaves a render."""

from collections.abc import Iterable

from kustodian.errors import BuildError, FetchError, KustodianError, RenderAbortedError
from kustodian.manifest.redaction import redact_secrets


def redact_error(error: KustodianError, secrets: Iterable[str]) -> KustodianError:
    """Copy `error` without `secrets`, as a `FetchError` or `BuildError`, which any process can unpickle."""
    message = _escape_unprintable(redact_secrets(error.message, secrets))
    copy = (
        FetchError(message, permanent=error.permanent)
        if isinstance(error, FetchError)
        else (RenderAbortedError if isinstance(error, RenderAbortedError) else BuildError)(message)
    )
    copy.file, copy.line = error.file and _escape_unprintable(error.file), error.line
    copy.included_from = list(map(_escape_unprintable, error.included_from))
    return copy


def _escape_unprintable(message: str) -> str:
    """Escape `message` for a status field or a terminal. A file name in it may contain any bytes."""
    return "".join(char if char.isprintable() or char in "\n\t" else ascii(char)[1:-1] for char in message)
