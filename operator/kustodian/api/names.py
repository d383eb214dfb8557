"""The API group, kinds and annotation keys. They are public and stored, so they must never change.

This module imports no model, so that it is cheap to import.
"""

from typing import NamedTuple

GROUP = "kustodian.dev"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"

BUILD_KIND = "KustomizeBuild"
BUILD_PLURAL = "kustomizebuilds"
INVENTORY_KIND = "KustomizeInventory"
INVENTORY_PLURAL = "kustomizeinventories"
NOTIFIER_KIND = "KustomizeNotifier"
NOTIFIER_PLURAL = "kustomizenotifiers"

FINALIZER = f"{GROUP}/finalizer"
FIELD_MANAGER = "kustodian"
"""The field manager of the operator's own writes. Each build applies its objects under another."""
TRACKER_FIELD_MANAGER = "kustodian-tracker"
"""The field manager of the commit and pins that `spec.track` sets."""

# Annotations on a build.
APPROVE = f"{GROUP}/approve"
REQUESTED_AT = f"{GROUP}/requested-at"
TRACKED_COMMIT = f"{GROUP}/tracked-commit"
"""The last commit that the tracker wrote. Any other commit is a manual pin."""
TRACKED_REF = f"{GROUP}/tracked-ref"
"""The full name of the branch or tag from which the tracker took that commit."""
PARENT_COMMIT = f"{GROUP}/parent-commit"
"""The commit that a parent build sets on a child that inherits its commit or has `spec.track`."""
PARENT_PINS = f"{GROUP}/parent-pins"
"""The pins, as JSON, in the manifest of a tracked child. The tracker merges them into the spec."""
ROLLBACK_COMMIT = f"{GROUP}/rollback-commit"
"""The commit that `kustodian rollback` pinned."""
WEBHOOK_RECEIVED_AT = f"webhook.{GROUP}/received-at"
"""A change requests a poll. It has another prefix, so that it interrupts no rollout."""

# Annotations on a rendered object.
PRUNE = f"{GROUP}/prune"
RECREATE = f"{GROUP}/recreate"
APPLY = f"{GROUP}/apply"
WAVE = f"{GROUP}/wave"


class NamespacedName(NamedTuple):
    """The key of a build. Unlike its UID, it is preserved by a restore from backup."""

    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"
