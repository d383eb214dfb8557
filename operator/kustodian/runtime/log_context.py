"""Structured logging. A line that is logged during a reconcile names the object and its commit."""

import logging
import traceback
from collections.abc import Callable
from contextvars import ContextVar
from datetime import UTC, datetime

import orjson

from kustodian.api.names import NamespacedName
from kustodian.manifest.redaction import redact_secrets

_context: ContextVar[tuple[NamespacedName, str] | None] = ContextVar("log_context", default=None)
_redactor: ContextVar[Callable[[str], str]] = ContextVar("log_redactor", default=redact_secrets)


def set_log_context(key: NamespacedName, commit: str) -> None:
    """Add `key` and `commit` to each line that the current task, or a task that it starts, logs."""
    _context.set((key, commit))


def set_log_redactor(redact_text: Callable[[str], str]) -> None:
    """Pass each line that the current task, or a task that it starts, logs through `redact_text`."""
    _redactor.set(redact_text)


def configure_logging(level: str, log_format: str) -> None:
    """Log at `level` to standard error. `log_format` is `json` or `text`."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter() if log_format == "json" else TextFormatter())
    # Libraries stay at WARNING, because at DEBUG they log whole objects.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("kustodian").setLevel(level.upper())
    # Kopf logs each retry as an error. The event source logs the cause once.
    logging.getLogger("kopf").setLevel(logging.CRITICAL)
    logging.captureWarnings(True)


class JsonFormatter(logging.Formatter):
    """Formats a record as one JSON object."""

    def format(self, record: logging.LogRecord) -> str:
        return orjson.dumps(_get_record_fields(record)).decode()


class TextFormatter(logging.Formatter):
    """Formats a record for a terminal."""

    def format(self, record: logging.LogRecord) -> str:
        fields = _get_record_fields(record)
        prefix = f"{fields['build']}@{fields['commit'][:12]}: " if "build" in fields else ""
        text = (
            f"{fields['time']} {fields['level']:7} {prefix}{fields['message']}\n{fields.get('traceback', '')}"
        )
        # Continuation lines are indented, so that a line break in user input cannot forge a record.
        return "\n    ".join(text.rstrip().splitlines())


def _get_record_fields(record: logging.LogRecord) -> dict[str, str]:
    fields = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname.lower(),
        "logger": record.name,
        "message": _redactor.get()(record.getMessage()).encode(errors="backslashreplace").decode(),
    }
    if context := _context.get():
        fields |= {"build": str(context[0]), "commit": context[1]}
    if record.exc_info and (error := record.exc_info[1]):
        # Only the frames and the type: the message of an unexpected exception may quote a secret.
        fields["traceback"] = "".join([*traceback.format_tb(error.__traceback__), type(error).__qualname__])
    return fields
