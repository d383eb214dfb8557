"""The objects that a migration reads, and their index."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from kustodian.manifest.paths import lookup
from kustodian.manifest.values import JsonObject

ARGO_GROUP = "argoproj.io"
GROUPS_BY_KIND = {
    "Kustomization": "kustomize.toolkit.fluxcd.io",
    "GitRepository": "source.toolkit.fluxcd.io",
    "ArtifactGenerator": "source.extensions.fluxcd.io",
    **dict.fromkeys(("Alert", "Provider", "Receiver"), "notification.toolkit.fluxcd.io"),
    **dict.fromkeys(("Application", "ApplicationSet", "AppProject"), ARGO_GROUP),
    **dict.fromkeys(("ConfigMap", "Secret"), ""),
    "Deployment": "apps",
}
"""The kinds that are converted, or that a conversion consults."""
RECONCILED_KINDS = ("Kustomization", "Application", "ApplicationSet")
"""The kinds that the handover stops and deletes."""
CONVERTED_KINDS = (*RECONCILED_KINDS, "Alert", "Receiver")
FLUX_CONTROLLER = "kustomize-controller"


class ObjectKey(NamedTuple):
    """Identifies an object of one of `GROUPS_BY_KIND`."""

    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}"


@dataclass(frozen=True)
class InputObject:
    """An object from a file, from the cluster, or from the render of its parent."""

    content: JsonObject
    default_namespace: str = ""
    file: str = ""
    parent: ObjectKey | None = None
    """The object that renders or generates it."""
    problem: str = ""
    """Why `content` may differ from what the old controller uses."""

    def get(self, *path: str | int) -> Any:
        """Return the value at `path`, or None."""
        return lookup(self.content, path)

    @property
    def key(self) -> ObjectKey:
        kind = self.content["kind"]
        conventional_namespace = "argocd" if GROUPS_BY_KIND[kind] in (ARGO_GROUP, "") else "flux-system"
        namespace = self.get("metadata", "namespace") or self.default_namespace or conventional_namespace
        return ObjectKey(kind, str(namespace), str(self.get("metadata", "name")))

    @property
    def is_live(self) -> bool:
        return bool(self.get("metadata", "uid"))

    @property
    def labels(self) -> dict[str, str]:
        return self.get("metadata", "labels") or {}

    @property
    def data_keys(self) -> set[str]:
        """The keys of a Secret or a ConfigMap."""
        return {*(self.get("data") or ()), *(self.get("stringData") or ())}


class ObjectIndex:
    """The input objects by key."""

    def __init__(self, objects: Iterable[InputObject]) -> None:
        self.objects = {item.key: item for item in objects}
        self._objects_by_kind: dict[str, list[InputObject]] = {}
        for key in sorted(self.objects):
            self._objects_by_kind.setdefault(key.kind, []).append(self.objects[key])

    def find(self, kind: str, namespace: str, name: str) -> InputObject | None:
        """Return the object with this key, if the input has it."""
        return self.objects.get(ObjectKey(kind, namespace, name))

    def list_objects(self, kind: str) -> list[InputObject]:
        """Return the objects of `kind`, ordered by namespace and name."""
        return self._objects_by_kind.get(kind, [])


def is_relevant(content: object) -> bool:
    """Return whether `content` is a named object that a migration converts or consults."""
    kind, name = lookup(content, ("kind",)), lookup(content, ("metadata", "name"))
    group = str(lookup(content, ("apiVersion",))).rpartition("/")[0]
    is_known = isinstance(kind, str) and isinstance(name, str) and GROUPS_BY_KIND.get(kind) == group
    return is_known and (kind != "Deployment" or name == FLUX_CONTROLLER)
