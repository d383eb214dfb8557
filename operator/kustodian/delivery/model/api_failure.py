"""Converts API errors to failures that are safe to show. The API server may echo any value of an object."""

import re
from base64 import b64decode
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from kustodian.delivery.model.paths import strip_server_fields
from kustodian.kube.errors import IMPERSONATION_HINT, ApiError, DiscoveryError, UnknownKindError
from kustodian.kube.object_ref import ObjectRef
from kustodian.manifest.redaction import SecretSet, collect_public_names, mask_spans, to_secret_set
from kustodian.manifest.values import JsonObject

_MAX_MESSAGE_LENGTH = 1000
_VALUE_PREFIX_PATTERN = re.compile(r"(?:Invalid|Unsupported|Duplicate) value: ")
_VALUE_TOKEN_PATTERN = re.compile(r'"(?:[^"\\]|\\.)*"|[\[\]{}()]|: ', re.DOTALL)
_TYPE_MISMATCH_VALUE_PATTERN = re.compile(r", got (?:&|value\.).*")

API_ERRORS = (ApiError, UnknownKindError, DiscoveryError)
"""The exceptions that `ApiFailure.from_error` accepts."""


@dataclass(frozen=True, slots=True)
class ApiFailure:
    """A redacted error message, and the classification of the error."""

    message: str
    is_invalid: bool = False
    """The object itself is invalid, so no other change in the cluster can fix the failure."""
    is_unreachable: bool = False
    """A webhook or an aggregated API did not respond. This blocks no other object."""
    is_forbidden: bool = False
    """The ServiceAccount lacks a permission."""
    is_transient: bool = False
    is_unknown_kind: bool = False
    is_already_allocated: bool = False
    """Another Service has the node port or the cluster IP."""
    is_quota_exceeded: bool = False
    is_conflict: bool = False
    """The object has changed since it was read."""

    @classmethod
    def from_error(
        cls,
        error: ApiError | UnknownKindError | DiscoveryError,
        secrets: Collection[str] = (),
        sent: JsonObject | None = None,
        live: JsonObject | None = None,
    ) -> ApiFailure:
        """Classify `error`, and redact `secrets` and the sensitive values of `sent` and `live`."""
        if isinstance(error, UnknownKindError):
            return cls(error.message, is_unknown_kind=True)
        if isinstance(error, DiscoveryError):
            return cls(error.message, is_unreachable=True)
        sensitive_values = [*_get_secret_values(sent), *_get_secret_values(live)]
        if error.is_admission_denial and live:
            # A webhook or an admission policy may quote anything, and any value that only the live object
            # has may be a secret of an earlier commit.
            public_values = (live.get("apiVersion"), *ObjectRef.from_object(live), *_iterate_strings(sent))
            sensitive_values += set(_iterate_strings(strip_server_fields(live))).difference(public_values)
        public_names = collect_public_names(ObjectRef.from_object(item) for item in (sent, live) if item)
        message = mask_spans(
            _strip_echoed_values(error.detail),
            [to_secret_set(secrets), SecretSet(sensitive_values)],
            public_names.__contains__,
        )
        failure = cls(
            message[:_MAX_MESSAGE_LENGTH],
            is_invalid=error.is_invalid_object,
            is_unreachable=error.is_backend_unavailable,
            is_forbidden=error.is_permission_denied,
            is_transient=(error.is_transient and not error.is_backend_unavailable) or error.is_conflict,
            is_already_allocated=error.is_already_allocated,
            is_quota_exceeded=error.is_quota_exceeded,
            is_conflict=error.is_conflict,
        )
        if error.is_impersonation_denied:
            return failure.append_hint(IMPERSONATION_HINT)
        if failure.is_forbidden:
            return failure.append_hint("grant that permission to the build's ServiceAccount")
        return failure

    def append_hint(self, hint: str) -> ApiFailure:
        """Return a copy whose message ends with `hint`."""
        return replace(self, message=f"{self.message}; {hint}")


def _iterate_strings(node: object) -> Iterator[str]:
    if isinstance(node, str):
        yield node
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _iterate_strings(child)


def _strip_echoed_values(message: str) -> str:
    """Remove every echoed value from `message`.

    Redaction would miss some, because Go formats bytes as numbers and truncates long strings.
    """
    remainder, result = _TYPE_MISMATCH_VALUE_PATTERN.sub("", message), ""
    while prefix := _VALUE_PREFIX_PATTERN.search(remainder):
        result += remainder[: prefix.end()]
        remainder = _skip_value(remainder[prefix.end() :])
    return (result + remainder).removesuffix(": ")


def _skip_value(text: str) -> str:
    """Return the part of `text` that follows its leading Go value and the separator after it."""
    depth = 0
    for token in _VALUE_TOKEN_PATTERN.finditer(text):
        if token[0] == ": " and depth <= 0:
            return text[token.end() :]
        depth += (token[0] in "[{(") - (token[0] in "]})")
    return ""


def _get_secret_values(document: JsonObject | None) -> list[str]:
    """Return the encoded and decoded values of `document` if it is a Secret."""
    if not document or document.get("kind") != "Secret":
        return []
    sections = (document.get("data"), document.get("stringData"))
    values = [str(value) for section in sections if isinstance(section, dict) for value in section.values()]
    for value in values[:]:
        with suppress(ValueError):
            values.append(b64decode(value).decode())
    return values
