"""The identity of an object. It omits the version, because each `apiVersion` serves the same object."""

from typing import NamedTuple

from kustodian.api import names
from kustodian.manifest.values import JsonObject

GroupKind = tuple[str, str]
"""An API group and a kind."""

API_SERVICE = ("apiregistration.k8s.io", "APIService")
BUILD = (names.GROUP, names.BUILD_KIND)
NOTIFIER = (names.GROUP, names.NOTIFIER_KIND)
CRD = ("apiextensions.k8s.io", "CustomResourceDefinition")
HORIZONTAL_POD_AUTOSCALER = ("autoscaling", "HorizontalPodAutoscaler")
JOB = ("batch", "Job")
NAMESPACE = ("", "Namespace")
PERSISTENT_VOLUME = ("", "PersistentVolume")
PERSISTENT_VOLUME_CLAIM = ("", "PersistentVolumeClaim")
POD = ("", "Pod")
SECRET = ("", "Secret")
SERVICE = ("", "Service")
SERVICE_ACCOUNT = ("", "ServiceAccount")

ADMISSION_GROUP = "admissionregistration.k8s.io"
RBAC_GROUP = "rbac.authorization.k8s.io"

_BUILT_IN_GROUPS = frozenset(
    {
        *("", "apps", "autoscaling", "batch", "extensions", "policy", ADMISSION_GROUP, RBAC_GROUP),
        *("apiextensions.k8s.io", "apiregistration.k8s.io", "certificates.k8s.io", "coordination.k8s.io"),
        *("discovery.k8s.io", "flowcontrol.apiserver.k8s.io", "networking.k8s.io", "node.k8s.io"),
        *("resource.k8s.io", "scheduling.k8s.io", "storage.k8s.io"),
    }
)


class ObjectRef(NamedTuple):
    """Identifies one object. It must remain a tuple of these four fields, because stored digests hash it."""

    group: str
    kind: str
    namespace: str
    name: str

    @classmethod
    def from_object(cls, document: JsonObject) -> ObjectRef:
        """Return the reference to the object `document`."""
        metadata = document["metadata"]
        group = document["apiVersion"].rpartition("/")[0]
        return cls(group, document["kind"], metadata.get("namespace") or "", metadata["name"])

    @classmethod
    def from_build_key(cls, key: names.NamespacedName) -> ObjectRef:
        """Return the reference to the KustomizeBuild named `key`."""
        return cls(*BUILD, *key)

    @property
    def group_kind(self) -> GroupKind:
        return self[0], self[1]

    @property
    def is_custom(self) -> bool:
        """Whether the API group is not built into Kubernetes."""
        return self.group not in _BUILT_IN_GROUPS

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"
