"""Classifies the entries of an object's managedFields by their field manager."""

from enum import Enum, auto

from kustodian.manifest.values import JsonObject

_DEPLOYMENT_TOOLS = frozenset(
    {"argocd-application-controller", "argocd-controller", "helm", "helm-controller", "kustomize-controller"}
)


class TakeoverScope(Enum):
    """The field managers whose fields an apply takes over."""

    KUBECTL = auto()
    """Only kubectl. Taking fields from a deployment tool that still runs would cause repeated drift."""
    DEPLOYMENT_TOOLS = auto()
    """kubectl, other builds and deployment tools, and any manager that co-owns a rendered value."""
    BACKUP_RESTORE = auto()
    """Also the manager of a restore, but only for rendered fields: controllers originally set the others."""


def get_managed_fields(metadata: JsonObject) -> list[JsonObject]:
    """Return the managedFields entries of `metadata`."""
    return metadata.get("managedFields") or []


def is_applied_by(entry: JsonObject, manager: str) -> bool:
    """Return whether `entry` records a server-side apply of the main resource by `manager`."""
    return (
        entry.get("manager") == manager and entry.get("operation") == "Apply" and not entry.get("subresource")
    )


def get_apply_entry(metadata: JsonObject, manager: str) -> JsonObject:
    """Return the Apply entry of `manager` in `metadata`, or an empty dict if there is none."""
    return next((entry for entry in get_managed_fields(metadata) if is_applied_by(entry, manager)), {})


def is_kubectl(manager: object) -> bool:
    """Return whether `manager` is the field manager of a kubectl command."""
    return str(manager).startswith("kubectl")


def is_manual_edit(entry: JsonObject) -> bool:
    """Return whether `entry` records a kubectl edit, whose fields count as drift.

    `kubectl scale` is excluded, because removing its field could reset a workload to one replica.
    """
    return is_kubectl(entry.get("manager")) and not entry.get("subresource")


def is_deployment_tool(entry: JsonObject) -> bool:
    """Return whether `entry` belongs to Argo CD, Flux or Helm."""
    return entry.get("manager") in _DEPLOYMENT_TOOLS and not entry.get("subresource")


def is_scaled(metadata: JsonObject) -> bool:
    """Return whether the replica count of the object with `metadata` was set by a scale request."""
    return any(map(is_scale_entry, get_managed_fields(metadata)))


def is_scaled_by_controller(metadata: JsonObject) -> bool:
    """Return whether a client other than kubectl has scaled the object with `metadata`."""
    return any(
        is_scale_entry(entry) and not is_kubectl(entry.get("manager"))
        for entry in get_managed_fields(metadata)
    )


def is_scale_entry(entry: JsonObject) -> bool:
    """Return whether `entry` records a write to the scale subresource."""
    return entry.get("subresource") == "scale"
