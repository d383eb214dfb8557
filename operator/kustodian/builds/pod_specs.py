"""Reads the containers, images and Secret names from a Pod or a workload."""

from collections.abc import Iterator
from typing import Any

from kustodian.manifest.paths import lookup
from kustodian.manifest.values import JsonObject

_POD_SPEC_PATHS = (
    ("spec", "jobTemplate", "spec", "template", "spec"),
    ("spec", "template", "spec"),
    ("spec",),
)
# A volume has `secret.secretName`, and a source of a projected volume has `secret.name`.
_SECRET_REFERENCE_FIELDS = ("secret", "secretRef", "secretKeyRef", "nodePublishSecretRef")


def list_containers(document: JsonObject) -> list[JsonObject]:
    """Return the containers of the Pod or built-in workload `document`, followed by its init containers."""
    spec: JsonObject = next(filter(None, (lookup(document, path) for path in _POD_SPEC_PATHS)), {})
    return [*(spec.get("containers") or ()), *(spec.get("initContainers") or ())]


def list_images(document: JsonObject) -> list[str]:
    """Return the distinct container images of the Pod or built-in workload `document`."""
    return list(dict.fromkeys(filter(None, (item.get("image") for item in list_containers(document)))))


def iterate_secret_names(node: Any) -> Iterator[str]:
    """Yield the name of each Secret that a variable or a volume under the Pod spec `node` references."""
    if isinstance(node, list):
        for item in node:
            yield from iterate_secret_names(item)
    elif isinstance(node, dict):
        for key, child in node.items():
            if key in _SECRET_REFERENCE_FIELDS and isinstance(child, dict):
                yield from filter(None, [child.get("name") or child.get("secretName")])
            else:
                yield from iterate_secret_names(child)
