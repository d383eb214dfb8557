"""A tenant namespace, whose `deployer` ServiceAccount has only the `admin` role in that namespace."""

import secrets
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from devcluster import manifests
from devcluster.build import BUILD_KIND, BuildHandle
from devcluster.cluster import ApiError, ClusterClient, KubeObject, write_kubeconfig
from devcluster.polling import wait_until
from devcluster.repository import Repository

DEPLOYER = "deployer"


class Tenant(ClusterClient):
    """Creates the namespace `name`, and is an administrator's client for it. Its builds get `labels`."""

    def __init__(self, cluster: ClusterClient, name: str, labels: Mapping[str, str] | None = None) -> None:
        super().__init__(cluster.kubeconfig, name)
        self.name = name
        self.labels = dict(labels or {})
        self.apply(manifests.make_namespace(name))
        for service_account in ("default", DEPLOYER):
            self.apply(manifests.make_service_account(service_account))
        self.apply(self.make_deployer_binding("admin"))
        self.wait_until_allowed("create", "configmaps")

    def make_deployer_binding(self, role: str, kind: str = "RoleBinding", name: str = DEPLOYER) -> KubeObject:
        """Return a binding of the ClusterRole `role` to the deployer ServiceAccount."""
        return manifests.make_role_binding(
            name, role, DEPLOYER, self.name, kind=kind, role_kind="ClusterRole"
        )

    def grant_cluster_admin(self) -> None:
        """Bind the deployer to `cluster-admin`, for builds that contain cluster-scoped objects."""
        self.apply(self.make_deployer_binding("cluster-admin", "ClusterRoleBinding", self.name))
        self.wait_until_allowed("create", "nodes")

    def wait_until_allowed(
        self, verb: str, resource: str, allowed: bool = True, subject_tenant: Tenant | None = None
    ) -> None:
        """Wait until the authorizer's decision on `verb` and `resource` in this namespace equals `allowed`.

        The subject is the deployer of `subject_tenant`, by default this tenant. The authorizer's cache lags
        behind the stored bindings.
        """
        spec = {
            "user": f"system:serviceaccount:{(subject_tenant or self).name}:{DEPLOYER}",
            "resourceAttributes": {"namespace": self.name, "verb": verb, "resource": resource},
        }
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        wait_until(lambda: self.request("POST", path, {"spec": spec})["status"]["allowed"] == allowed)

    @cached_property
    def node_port(self) -> int:
        """A node port that is not allocated to any Service."""
        allocated_ports = {
            port.get("nodePort")
            for service in self.list("Service", "")
            for port in service["spec"].get("ports", [])
        }
        return secrets.choice([port for port in range(30000, 32768) if port not in allocated_ports])

    def write_deployer_kubeconfig(self, directory: Path) -> Path:
        """Write a kubeconfig with only the deployer's permissions into `directory`, and return its path."""
        path = directory / f"{self.name}.kubeconfig"
        return write_kubeconfig(
            path, self.server, self.ca_certificate, self.create_token(DEPLOYER), self.name
        )

    def apply_secret(self, name: str, values: Mapping[str, str]) -> KubeObject:
        """Create or replace the Secret `name` with `values`, and return a `secretRef` to it."""
        self.apply(manifests.make_secret(name, values, encoded=True))
        return {"name": name}

    def make_build_manifest(
        self, repository: Repository, name: str = "app", path: str = "", **spec: Any
    ) -> KubeObject:
        """Return a KustomizeBuild for the head of `repository`, with the fields of `spec`.

        `spec["source"]` is merged into the generated source.
        """
        source = {"url": repository.url, "commit": repository.head} | ({"path": path} if path else {})
        return {
            "apiVersion": "kustodian.dev/v1alpha1",
            "kind": BUILD_KIND,
            "metadata": {"name": name, "namespace": self.name, "labels": dict(self.labels)},
            "spec": {"serviceAccountName": DEPLOYER, **spec, "source": source | spec.get("source", {})},
        }

    def make_tracked_manifest(
        self, repository: Repository, name: str = "app", path: str = "", **spec: Any
    ) -> KubeObject:
        """Like `make_build_manifest`, but without a commit. By default it polls each second."""
        spec["track"] = {"interval": "1s"} | spec.get("track", {})
        manifest = self.make_build_manifest(repository, name, path, **spec)
        del manifest["spec"]["source"]["commit"]
        return manifest

    def deploy(self, repository: Repository, name: str = "app", path: str = "", **spec: Any) -> BuildHandle:
        """Apply the result of `make_build_manifest`, and return a handle without waiting."""
        self.apply(self.make_build_manifest(repository, name, path, **spec))
        return BuildHandle(self, name, repository)

    def get_build(self, name: str, repository: Repository | None = None) -> BuildHandle:
        """Return a handle on the build `name`, which need not exist yet."""
        return BuildHandle(self, name, repository)

    def force_delete_builds(self) -> None:
        """Delete the builds and remove their finalizers, which orphans their objects."""
        for name in self.list_names(BUILD_KIND):
            with suppress(ApiError):
                self.patch(BUILD_KIND, name, {"spec": {"suspend": True}})
                self.delete(BUILD_KIND, name)
                self.patch(BUILD_KIND, name, {"metadata": {"finalizers": None}})
