"""Finds the objects that a Pod or a Pod template refers to."""

from collections.abc import Iterator

from kustodian.delivery.model.pod_spec import POD_SPEC_PATHS
from kustodian.kube.object_ref import (
    JOB,
    PERSISTENT_VOLUME_CLAIM,
    POD,
    SECRET,
    SERVICE_ACCOUNT,
    GroupKind,
    ObjectRef,
)
from kustodian.manifest.paths import lookup
from kustodian.manifest.values import JsonObject

CONFIG_MAP = ("", "ConfigMap")

# The fields of a Pod spec that name an object, with the name of the field that contains them, at any depth.
_KINDS_BY_FIELD: dict[tuple[str, str], GroupKind] = {
    **{(parent, "name"): CONFIG_MAP for parent in ("configMap", "configMapKeyRef", "configMapRef")},
    **{
        (parent, "name"): SECRET
        for parent in ("imagePullSecrets", "nodePublishSecretRef", "secret", "secretKeyRef", "secretRef")
    },
    ("azureFile", "secretName"): SECRET,
    ("secret", "secretName"): SECRET,
    ("persistentVolumeClaim", "claimName"): PERSISTENT_VOLUME_CLAIM,
    ("", "serviceAccountName"): SERVICE_ACCOUNT,
}


def find_pod_references(kind: GroupKind, live: JsonObject) -> set[ObjectRef]:
    """Return the objects that the Pods of `live`, a workload of `kind`, need. A finished one needs none."""
    if _is_finished(kind, live):
        return set()
    namespace = live["metadata"]["namespace"]
    return {
        ObjectRef(*referenced_kind, namespace, name)
        for referenced_kind, name in _find_names(lookup(live, POD_SPEC_PATHS[kind]), "")
    }


def _is_finished(kind: GroupKind, live: JsonObject) -> bool:
    status = live.get("status") or {}
    if kind == JOB:
        return any(
            condition["type"] in ("Complete", "Failed") and condition["status"] == "True"
            for condition in status.get("conditions") or ()
        )
    return kind == POD and status.get("phase") in ("Succeeded", "Failed")


def _find_names(node: object, parent_field: str) -> Iterator[tuple[GroupKind, str]]:
    if isinstance(node, list):
        for item in node:
            yield from _find_names(item, parent_field)
    elif isinstance(node, dict):
        for field, value in node.items():
            if not isinstance(value, str):
                yield from _find_names(value, field)
            elif kind := _KINDS_BY_FIELD.get((parent_field, field)):
                yield kind, value
