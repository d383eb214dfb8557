"""Rewrites constructs that `kubectl apply` accepts, but server-side apply rejects or mishandles."""

from base64 import b64encode
from collections.abc import Iterable

from kustodian.delivery.model.duplicates import deduplicate_list, deduplicate_pod_spec
from kustodian.delivery.model.paths import get_map_list
from kustodian.delivery.model.pod_spec import POD_SPEC_PATHS
from kustodian.kube.object_ref import (
    ADMISSION_GROUP,
    API_SERVICE,
    CRD,
    JOB,
    PERSISTENT_VOLUME_CLAIM,
    RBAC_GROUP,
    SECRET,
    SERVICE_ACCOUNT,
    ObjectRef,
)
from kustodian.manifest.paths import lookup
from kustodian.manifest.values import JsonObject

# Manifests exported from a cluster have these. The API server treats the first two as preconditions, and the
# garbage collector deletes an object whose owner has another UID.
_EXPORTED_FIELDS = (
    *("resourceVersion", "uid", "ownerReferences", "managedFields", "generation", "selfLink"),
    *("creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"),
)
_EXPORTED_ANNOTATIONS = (
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
    "kubectl.kubernetes.io/last-applied-configuration",
    "pv.kubernetes.io/bind-completed",
    "pv.kubernetes.io/bound-by-controller",
)
_JOB_UID_LABELS = ("controller-uid", "batch.kubernetes.io/controller-uid")


def normalize_object(ref: ObjectRef, document: JsonObject) -> list[str]:
    """Normalize `document`, the object `ref`, in place. Return the removed duplicate list entries.

    Raise BuildError if removing a duplicate would change the behavior of a Pod.
    """
    _remove_exported_fields(ref, document)
    _remove_placeholders(ref, document)
    if ref.group_kind == SECRET:
        _merge_string_data(document)
    if ref.group_kind == SERVICE_ACCOUNT:
        return deduplicate_list(document, "secrets", "name")
    pod_spec = lookup(document, path) if (path := POD_SPEC_PATHS.get(ref.group_kind)) else None
    return deduplicate_pod_spec(pod_spec) if isinstance(pod_spec, dict) else []


def _remove_exported_fields(ref: ObjectRef, document: JsonObject) -> None:
    """Remove the fields of `document` that describe one instance of the object, in one cluster."""
    metadata = document["metadata"]
    _remove_keys(metadata, _EXPORTED_FIELDS)
    _remove_keys(metadata.get("annotations"), _EXPORTED_ANNOTATIONS)
    if ref.group_kind == JOB and not lookup(document, ("spec", "manualSelector")):
        _remove_keys(metadata.get("labels"), _JOB_UID_LABELS)
        _remove_keys(lookup(document, ("spec", "selector", "matchLabels")), _JOB_UID_LABELS)
        _remove_keys(lookup(document, ("spec", "template", "metadata", "labels")), _JOB_UID_LABELS)
        if lookup(document, ("spec", "selector")) == {"matchLabels": {}}:
            del document["spec"]["selector"]


def _remove_keys(node: object, keys: Iterable[str]) -> None:
    if isinstance(node, dict):
        for key in keys:
            node.pop(key, None)


def _remove_placeholders(ref: ObjectRef, document: JsonObject) -> None:
    """Remove the empty fields of `document` that a controller populates. Each apply would reset them."""
    if ref.group_kind == (RBAC_GROUP, "ClusterRole") and document.get("aggregationRule"):
        document.pop("rules", None)
    elif ref.group_kind == PERSISTENT_VOLUME_CLAIM:
        _remove_empty_field(document.get("spec"), "volumeName")
    elif ref.group_kind == API_SERVICE:
        _remove_empty_field(document.get("spec"), "caBundle")
    elif ref.group_kind == CRD:
        _remove_empty_field(lookup(document, ("spec", "conversion", "webhook", "clientConfig")), "caBundle")
    elif ref.group == ADMISSION_GROUP:
        for webhook in get_map_list(document, "webhooks"):
            _remove_empty_field(webhook.get("clientConfig"), "caBundle")


def _remove_empty_field(parent: object, field: str) -> None:
    # Kubebuilder's placeholder is a base64-encoded newline.
    if isinstance(parent, dict) and parent.get(field) in (None, "", "Cg=="):
        parent.pop(field, None)


def _merge_string_data(secret: JsonObject) -> None:
    """Move the `stringData` of `secret` to `data`: the API server never removes a key sent in `stringData`.

    Malformed values are left for the API server to reject.
    """
    string_data, data = secret.get("stringData"), secret.get("data") or {}
    if not isinstance(string_data, dict) or not isinstance(data, dict):
        return
    if all(value is None or isinstance(value, str) for value in string_data.values()):
        secret["data"] = data | {
            key: b64encode((value or "").encode()).decode() for key, value in string_data.items()
        }
        del secret["stringData"]
