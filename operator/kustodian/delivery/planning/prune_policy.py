"""The rules of the deletion gate that depend on nothing but the object and the spec."""

from kustodian.api import names
from kustodian.delivery.model.live_metadata import LiveMetadata
from kustodian.kube.object_ref import (
    CRD,
    NAMESPACE,
    PERSISTENT_VOLUME,
    PERSISTENT_VOLUME_CLAIM,
    RBAC_GROUP,
    ObjectRef,
)

DATA_KINDS = (NAMESPACE, CRD, PERSISTENT_VOLUME, PERSISTENT_VOLUME_CLAIM)
OVERRIDE_HINT = f"to have it deleted, annotate it with {names.PRUNE}: enabled"


def get_retention_reason(ref: ObjectRef, live: LiveMetadata, prune_mode: str, prune: bool | None) -> str:
    """Return why the object `ref` with metadata `live` must not be deleted, or an empty string.

    `prune_mode` is `spec.prune`, and `prune` is the effective value of the object's directive.
    """
    if live.directives.apply == "paused":
        return "it is paused"
    if prune is not None:
        return "" if prune else "an annotation or label disables pruning"
    if prune_mode == "None":
        return "spec.prune is None"
    if prune_mode == "Safe" and ref.group_kind in DATA_KINDS:
        return f"it may hold data; {OVERRIDE_HINT}"
    return ""


def is_operator_object(ref: ObjectRef, live: LiveMetadata, operator_namespace: str) -> bool:
    """Return whether `ref`, with metadata `live`, is part of the installation in `operator_namespace`."""
    if ref.group_kind == CRD:
        return ref.name.endswith(f".{names.GROUP}")
    if ref.group_kind == NAMESPACE:
        return ref.name == operator_namespace
    is_in_scope = ref.namespace == operator_namespace or (ref.group == RBAC_GROUP and not ref.namespace)
    return is_in_scope and (live.has_operator_label or ref.name.partition("-")[0] == "kustodian")
