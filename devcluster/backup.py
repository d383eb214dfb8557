"""Backs up and restores objects as a backup tool does: restored objects have new UIDs and no status."""

from collections.abc import Iterable

from devcluster.cluster import ApiError, ClusterClient, KubeObject, KubeObjects

_RESTORED_METADATA_FIELDS = ("name", "namespace", "labels", "annotations", "finalizers")


def back_up_objects(
    cluster: ClusterClient, kinds: Iterable[str], namespace: str | None = None
) -> KubeObjects:
    """Return the objects of `kinds` in `namespace`, in the order of `kinds`."""
    return [item for kind in kinds for item in cluster.list(kind, namespace)]


def restore_objects(cluster: ClusterClient, objects: KubeObjects, *, managed_fields: bool = False) -> None:
    """Create those of `objects` that do not exist.

    With `managed_fields`, also restore `managedFields`, as Velero does and `kubectl create` does not.
    """
    for original in objects:
        try:
            metadata = cluster.create(_strip_server_fields(original), "restorer")["metadata"]
        except ApiError as error:
            if error.status == 409:
                continue
            raise
        if managed_fields and (entries := original["metadata"].get("managedFields")):
            patch = {"metadata": {"managedFields": entries}}
            cluster.patch(
                original["kind"], metadata["name"], patch, metadata.get("namespace"), manager="restorer"
            )


def _strip_server_fields(original: KubeObject) -> KubeObject:
    """Return `original` without the fields that the API server assigned."""
    manifest = {key: value for key, value in original.items() if key != "status"}
    manifest["metadata"] = {
        key: original["metadata"][key] for key in _RESTORED_METADATA_FIELDS if key in original["metadata"]
    }
    if original["kind"] == "Service":
        manifest["spec"] = {key: value for key, value in original["spec"].items() if "clusterIP" not in key}
    return manifest
