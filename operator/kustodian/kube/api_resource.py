"""API resources, and the URL paths at which the API server serves them."""

from typing import NamedTuple
from urllib.parse import quote

from kustodian.api import names


class ApiResource(NamedTuple):
    """One kind in one API version, as discovery reports it."""

    group: str
    version: str
    kind: str
    plural: str
    namespaced: bool

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    def build_path(self, namespace: str | None = None, name: str = "", subresource: str = "") -> str:
        """Return the escaped URL path of the object `name`, or of the collection if `name` is empty.

        `namespace` is ignored for a cluster-scoped resource.
        """
        scope = f"/namespaces/{quote(namespace, safe='')}" if self.namespaced and namespace else ""
        suffix = "".join(f"/{quote(segment, safe='')}" for segment in (name, subresource) if segment)
        return f"/{'apis' if self.group else 'api'}/{self.api_version}{scope}/{self.plural}{suffix}"

    def __str__(self) -> str:
        return f"{self.plural}.{self.group}" if self.group else self.plural


BUILDS = ApiResource(names.GROUP, names.VERSION, names.BUILD_KIND, names.BUILD_PLURAL, True)
INVENTORIES = ApiResource(names.GROUP, names.VERSION, names.INVENTORY_KIND, names.INVENTORY_PLURAL, True)
NOTIFIERS = ApiResource(names.GROUP, names.VERSION, names.NOTIFIER_KIND, names.NOTIFIER_PLURAL, True)
CRDS = ApiResource(
    "apiextensions.k8s.io", "v1", "CustomResourceDefinition", "customresourcedefinitions", False
)
CONFIG_MAPS = ApiResource("", "v1", "ConfigMap", "configmaps", True)
EVENTS = ApiResource("", "v1", "Event", "events", True)
LEASES = ApiResource("coordination.k8s.io", "v1", "Lease", "leases", True)
NAMESPACES = ApiResource("", "v1", "Namespace", "namespaces", False)
SECRETS = ApiResource("", "v1", "Secret", "secrets", True)
