"""Reads the API server's audit log, an independent record of the requests that an operator sent."""

import json
from base64 import urlsafe_b64decode
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived", "ResponseStarted"],
    "rules": [
        {"level": "None", "userGroups": ["system:masters"]},
        {"level": "Metadata", "userGroups": ["system:serviceaccounts"]},
    ],
}


@dataclass(frozen=True)
class AuditedRequest:
    """One API request, as the audit log records it."""

    verb: str
    resource: str  # plural, with any subresource: "kustomizebuilds/status"
    namespace: str
    name: str
    status_code: int
    dry_run: bool
    impersonated_user: str  # empty if the request was not impersonated
    time: float

    @property
    def is_write(self) -> bool:
        return self.verb not in ("get", "list", "watch")

    @classmethod
    def from_event(cls, event: dict[str, Any]) -> AuditedRequest:
        """Parse an `audit.k8s.io/v1` Event."""
        target = event.get("objectRef", {})
        return cls(
            verb=event["verb"],
            resource="/".join(target[key] for key in ("resource", "subresource") if key in target),
            namespace=target.get("namespace", ""),
            name=target.get("name", ""),
            status_code=event.get("responseStatus", {}).get("code", 0),
            dry_run="dryRun=" in event["requestURI"],
            impersonated_user=event.get("impersonatedUser", {}).get("username", ""),
            time=datetime.fromisoformat(event["requestReceivedTimestamp"]).timestamp(),
        )


class AuditLog:
    """The requests sent with `token` since this object was created, in `namespace` or in all namespaces."""

    def __init__(self, log_path: Path, token: str, namespace: str | None = None) -> None:
        self._log_path = log_path
        self._namespace = namespace
        self._token_id = json.loads(urlsafe_b64decode(token.split(".")[1] + "=="))["jti"].encode()
        self._offset = log_path.stat().st_size if log_path.exists() else 0
        self._requests: list[AuditedRequest] = []

    def get_requests(self) -> list[AuditedRequest]:
        """Read the new lines of the log, and return all matching requests."""
        with self._log_path.open("rb") as log_file:
            log_file.seek(self._offset)
            for line in log_file:
                if not line.endswith(b"\n"):
                    break
                self._offset += len(line)
                if self._token_id in line and line.startswith(b'{"kind":"Event"'):
                    self._requests.append(AuditedRequest.from_event(json.loads(line)))
        return [request for request in self._requests if self._namespace in (None, request.namespace)]

    def get_writes(self) -> list[AuditedRequest]:
        """Return all writes except those to Leases. Dry runs, status, events and inventories are included."""
        return [
            request for request in self.get_requests() if request.is_write and request.resource != "leases"
        ]

    def get_managed_writes(self) -> list[AuditedRequest]:
        """Return the successful writes to the objects that builds manage."""
        return [
            request
            for request in self.get_writes()
            if request.impersonated_user
            and not request.dry_run
            and request.status_code < 300
            and request.resource != "events"
        ]
