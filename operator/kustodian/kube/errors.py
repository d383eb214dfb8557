"""The errors of the Kubernetes client, and their classification by status code and server message."""

import re

from kustodian.errors import KustodianError
from kustodian.manifest.values import JsonObject

# The server responds with 500 when an applied object does not match its schema.
_SCHEMA_ERROR_MESSAGES = (
    "failed to create typed patch object",
    "failed to create manager for existing fields",
)
_ADMISSION_MESSAGES = ("admission webhook", "ValidatingAdmissionPolicy")
_WEBHOOK_CALL_MESSAGE = "failed calling webhook"
_FIELD_CONVERSION_PATTERN = re.compile(
    r"failed to prune fields|invalid group/version|failed to convert (?:old|new|live) obj"
)
_IMMUTABILITY_PATTERN = re.compile(
    r"\bimmutable\b|self == oldSelf|oldSelf == self|\bupdates to .{1,300} are forbidden"
    r"|\b(?:cannot|can't|(?:can|may|must) not|not allowed to)"
    r" (?:change|modify|update|be (?:changed|modified|updated))\b",
    re.IGNORECASE,
)
_QUOTED_STRING_PATTERN = re.compile(r'"(?:[^"\\]|\\.)*"')
_DENIAL_PREFIX_PATTERN = re.compile(r"denied (?:the )?request:?")
_COUNT_QUOTA_PATTERN = re.compile(
    r"requested: (?:(?:count/[^=]+|configmaps|persistentvolumeclaims|pods|replicationcontrollers"
    r"|resourcequotas|secrets|services)=1,)+ used: (\S+), limited: \1$"
)

IMPERSONATION_HINT = (
    "grant the operator permission to impersonate the build's ServiceAccount, or use another one"
)


class ApiError(KustodianError):
    """A failed request. `code` is the HTTP status code, or 0 if there was no response.

    `status` is the response's Status object. Its text may quote values of the object that was sent.
    """

    def __init__(self, code: int, status: JsonObject) -> None:
        super().__init__(status.get("message") or f"the API server responded with status {code}")
        self.code = code
        self.status = status
        self.reason: str = status.get("reason") or ""
        self.causes: list[JsonObject] = (status.get("details") or {}).get("causes") or []

    @classmethod
    def from_conflict(cls, message: str) -> ApiError:
        """Return the error for a concurrent modification that the client detected, with `message`."""
        return cls(409, {"message": message})

    @classmethod
    def from_bad_request(cls, message: str) -> ApiError:
        """Return the error for an invalid request that the client did not send, with `message`."""
        return cls(400, {"reason": "BadRequest", "message": message})

    @classmethod
    def from_immutable_field(cls, field: str, explanation: str) -> ApiError:
        """Return the error for a change of `field` that the server would ignore, with `explanation`."""
        message = f"field is immutable: {explanation}"
        return cls(422, {"message": message, "details": {"causes": [{"field": field, "message": message}]}})

    @property
    def detail(self) -> str:
        """The invalid fields with their messages if validation failed, and otherwise `message`."""
        if self.is_unprocessable and self.causes and not self.is_admission_denial:
            return "; ".join(f"{cause.get('field')}: {cause.get('message')}" for cause in self.causes)
        return self.message

    @property
    def retry_after_seconds(self) -> int:
        """The delay that the server requests before a retry, or 0."""
        seconds: int = (self.status.get("details") or {}).get("retryAfterSeconds", 0)
        return seconds

    @property
    def is_connection_error(self) -> bool:
        return self.code == 0

    @property
    def is_bad_request(self) -> bool:
        return self.code == 400

    @property
    def is_forbidden(self) -> bool:
        return self.code == 403

    @property
    def is_not_found(self) -> bool:
        return self.code == 404

    @property
    def is_conflict(self) -> bool:
        return self.code == 409

    @property
    def is_expired(self) -> bool:
        """Whether the resourceVersion of a list or watch is too old."""
        return self.code == 410

    @property
    def is_unprocessable(self) -> bool:
        return self.code == 422

    @property
    def is_throttled(self) -> bool:
        return self.code == 429

    @property
    def is_already_exists(self) -> bool:
        return self.is_conflict and self.reason == "AlreadyExists"

    @property
    def is_immutable_field(self) -> bool:
        """Whether validation or admission rejected an update because a field cannot change.

        No status code or cause type identifies this. Values and policy names in the message are not matched.
        """
        if self.is_admission_denial:
            explanations = _DENIAL_PREFIX_PATTERN.split(self.message, maxsplit=1)[1:]
        elif self.is_unprocessable:
            explanations = [str(cause.get("message")) for cause in self.causes] or [self.message]
        else:
            return False
        return any(
            _IMMUTABILITY_PATTERN.search(_QUOTED_STRING_PATTERN.sub("", text)) for text in explanations
        )

    @property
    def is_field_conversion_error(self) -> bool:
        """Whether an apply failed to convert the object to the API version of a `managedFields` entry."""
        return (
            self.code == 500
            and bool(_FIELD_CONVERSION_PATTERN.search(self.message))
            and not self.is_backend_unavailable
        )

    @property
    def is_schema_mismatch(self) -> bool:
        """Whether server-side apply could not parse the object with its schema."""
        return any(fragment in self.message for fragment in _SCHEMA_ERROR_MESSAGES)

    @property
    def wrong_type_fields(self) -> set[str]:
        """The fields, such as `spec.hosts[0].name`, whose value does not have the type of their schema."""
        return {
            str(cause.get("field")) for cause in self.causes if "must be of type" in str(cause.get("message"))
        }

    @property
    def is_kind_not_served(self) -> bool:
        """Whether the URL path is unknown. The Status for a missing object or namespace has details."""
        return self.is_not_found and not self.status.get("details")

    @property
    def is_uid_mismatch(self) -> bool:
        """Whether a UID precondition failed, because another object now has the name."""
        return self.is_conflict and "UID in" in self.message

    @property
    def is_transient(self) -> bool:
        """Whether the same request may succeed later without any intervention."""
        if self.code == 500:
            return not self.is_schema_mismatch
        return self.code in (0, 401, 408, 429) or self.code > 500

    @property
    def is_retryable(self) -> bool:
        """Whether to retry at once. An unavailable webhook is slow to fail, and slow to recover."""
        return (
            self.is_transient
            and _WEBHOOK_CALL_MESSAGE not in self.message
            and not self.is_field_conversion_error
        )

    @property
    def is_admission_denial(self) -> bool:
        """Whether `message` comes from an admission webhook or policy, which may quote any value."""
        return any(fragment in self.message for fragment in _ADMISSION_MESSAGES)

    @property
    def is_backend_unavailable(self) -> bool:
        """Whether a webhook or an aggregated API did not respond."""
        return _WEBHOOK_CALL_MESSAGE in self.detail or "conversion webhook" in self.detail or self.code == 503

    @property
    def is_invalid_object(self) -> bool:
        """Whether the object itself is invalid, so that no other change in the cluster can make it valid."""
        is_rejected = self.code in (400, 413, 422) or "typed patch object" in self.detail
        return is_rejected and not self.is_admission_denial and not self.is_already_allocated

    @property
    def is_permission_denied(self) -> bool:
        """Whether RBAC denied the request. Quotas and admission policies also respond with 403."""
        is_rbac_message = '" cannot ' in self.message or "attempting to grant" in self.message
        return self.is_forbidden and is_rbac_message and not self.is_admission_denial

    @property
    def is_impersonation_denied(self) -> bool:
        """Whether the sender itself lacks a permission: that to impersonate the user of the request."""
        return self.is_permission_denied and '" cannot impersonate resource' in self.message

    @property
    def is_already_allocated(self) -> bool:
        """Whether another Service has the requested node port or cluster IP."""
        return "already allocated" in self.detail

    @property
    def is_quota_exceeded(self) -> bool:
        return "exceeded quota" in self.message

    @property
    def is_count_quota_full(self) -> bool:
        """Whether a quota rejected a creation that would fit after one object of the same kind is deleted."""
        return self.is_quota_exceeded and bool(_COUNT_QUOTA_PATTERN.search(self.message))


class NotLeaderError(Exception):
    """A write was not sent, because this replica may no longer be the leader."""


class UnknownKindError(KustodianError):
    """The API server does not serve the kind."""


class DiscoveryError(KustodianError):
    """Discovery of the kind's API group failed, so objects of that kind may still exist."""
