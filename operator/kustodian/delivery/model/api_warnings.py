"""Converts the Warning headers of the API server to messages for events and `kustodian diff`."""

from collections.abc import Collection, Iterable

from kustodian.delivery.model.api_failure import ApiFailure
from kustodian.delivery.model.formatting import format_truncated_list
from kustodian.delivery.model.plan import ApplyStep
from kustodian.kube.errors import ApiError
from kustodian.kube.object_ref import ObjectRef

_MAX_MESSAGE_COUNT = 10
_WARNING_CODE = 299


def describe_warnings(warnings: Iterable[tuple[ApplyStep, str]], secrets: Collection[str]) -> list[str]:
    """Return a message for each distinct text in `warnings`, with the objects of its steps.

    A warning may quote any value, so it is redacted like an error, including `secrets`.
    """
    refs_by_text: dict[str, set[ObjectRef]] = {}
    for step, warning in warnings:
        error = ApiError(_WARNING_CODE, {"message": warning})
        text = ApiFailure.from_error(
            error, secrets, step.desired.decode_document(), step.dry_run.before
        ).message
        refs_by_text.setdefault(text, set()).add(step.ref)
    messages = sorted(f"{format_truncated_list(sorted(refs))}: {text}" for text, refs in refs_by_text.items())
    if (omitted_count := len(messages) - _MAX_MESSAGE_COUNT) > 0:
        return [*messages[:_MAX_MESSAGE_COUNT], f"the API server returned {omitted_count} more warnings"]
    return messages
