"""A small synchronous Kubernetes client. It shares no code with the operator's, so their bugs differ."""

import json
import logging
import os
import subprocess
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping
from pathlib import Path
from ssl import create_default_context
from typing import Any
from urllib.parse import quote, urlencode

import urllib3

from devcluster.polling import wait_until

KubeObject = dict[str, Any]
KubeObjects = list[KubeObject]

# urllib3 would log a warning for every retry while the API server starts.
logging.getLogger("urllib3").setLevel(logging.ERROR)


class ApiError(Exception):
    """A response from the API server with an HTTP `status` of 400 or higher."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


def write_kubeconfig(
    path: Path, server: str, ca_certificate: str, token: str, namespace: str = "default"
) -> Path:
    """Write a kubeconfig that authenticates to `server` with `token`, and return `path`."""
    cluster = {"server": server, "certificate-authority-data": b64encode(ca_certificate.encode()).decode()}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "dev",
        "clusters": [{"name": "dev", "cluster": cluster}],
        "users": [{"name": "dev", "user": {"token": token}}],
        "contexts": [{"name": "dev", "context": {"cluster": "dev", "user": "dev", "namespace": namespace}}],
    }
    path.touch(0o600)
    path.write_text(json.dumps(config, indent=2))
    return path


class ClusterClient:
    """A client for `kubeconfig`, with a default `namespace`.

    A `kind` argument may be qualified by its API group: `Deployment`, or `Widget.example.com`.
    """

    def __init__(self, kubeconfig: Path, namespace: str = "default") -> None:
        self.kubeconfig = kubeconfig
        self.namespace = namespace
        config = json.loads(kubeconfig.read_text())
        cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
        self.server: str = cluster["server"]
        self.ca_certificate = b64decode(cluster["certificate-authority-data"]).decode()
        self._default_headers = {"Authorization": f"Bearer {user['token']}", "User-Agent": "devcluster"}
        self._http = urllib3.PoolManager(
            ssl_context=create_default_context(cadata=self.ca_certificate),
            maxsize=8,
            timeout=120,
            retries=urllib3.Retry(3, allowed_methods=None, raise_on_status=False),
        )
        self._kinds: dict[str, tuple[str, str, bool]] = {}

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        headers: Mapping[str, str] | None = None,
        **query: str,
    ) -> Any:
        """Send a request with a JSON `body`, and return the decoded response or raise `ApiError`."""
        response = self._http.request(
            method,
            f"{self.server}{path}?{urlencode(query)}",
            body=None if body is None else json.dumps(body, ensure_ascii=False).encode(),
            headers={"Content-Type": "application/json", **self._default_headers, **(headers or {})},
        )
        if response.status >= 400:
            raise ApiError(response.status, response.data.decode())
        return (
            response.json() if "json" in response.headers.get("Content-Type", "") else response.data.decode()
        )

    def build_path(
        self, kind: str, name: str = "", namespace: str | None = None, api_version: str = ""
    ) -> str:
        """Return the URL path of an object or collection. An empty `namespace` selects all namespaces."""
        group = api_version.rpartition("/")[0]
        key = f"{kind}.{group}" if group else kind
        preferred_version, plural, is_namespaced = self._kinds.get(key) or wait_until(
            lambda: self._discover_kinds().get(key), f"the kind {key}", timeout=20
        )
        version = api_version or preferred_version
        namespace = self.namespace if namespace is None else namespace
        scope = f"/namespaces/{namespace}" if is_namespaced and namespace else ""
        return f"/{'apis' if '/' in version else 'api'}/{version}{scope}/{plural}/{quote(name)}".rstrip("/")

    def _discover_kinds(self) -> dict[str, tuple[str, str, bool]]:
        accept = {"Accept": "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"}
        for root in ("/api", "/apis"):
            for group in self.request("GET", root, headers=accept)["items"]:
                name = group["metadata"].get("name", "")
                for version in group["versions"]:
                    api_version = f"{name}/{version['version']}".lstrip("/")
                    for resource in version.get("resources", []):
                        kind = resource["responseKind"]["kind"]
                        api_resource = api_version, resource["resource"], resource["scope"] == "Namespaced"
                        self._kinds.setdefault(kind, api_resource)
                        self._kinds.setdefault(f"{kind}.{name}", api_resource)
        return self._kinds

    def _build_manifest_path(self, manifest: KubeObject, name: str) -> str:
        return self.build_path(
            manifest["kind"], name, manifest["metadata"].get("namespace"), manifest["apiVersion"]
        )

    def find(self, kind: str, name: str, namespace: str | None = None) -> KubeObject | None:
        """Return the object, or None if it does not exist."""
        try:
            live: KubeObject = self.request("GET", self.build_path(kind, name, namespace))
        except ApiError as error:
            if error.status == 404:
                return None
            raise
        return live

    def get(self, kind: str, name: str, namespace: str | None = None) -> KubeObject:
        """Return the object, or raise `AssertionError` if it does not exist."""
        if live := self.find(kind, name, namespace):
            return live
        # `wait_until` retries on AssertionError.
        raise AssertionError(f"{kind} {name} does not exist")

    def list(self, kind: str, namespace: str | None = None, label_selector: str = "") -> KubeObjects:
        """Return the objects of `kind` that match `label_selector`."""
        response = self.request(
            "GET", self.build_path(kind, namespace=namespace), labelSelector=label_selector
        )
        type_meta = {"apiVersion": response["apiVersion"], "kind": response["kind"].removesuffix("List")}
        return [type_meta | item for item in response["items"]]

    def list_names(self, kind: str, namespace: str | None = None) -> set[str]:
        """Return the names of the objects of `kind`, except the ConfigMap that every namespace has."""
        return {item["metadata"]["name"] for item in self.list(kind, namespace)} - {"kube-root-ca.crt"}

    def get_uid(self, kind: str, name: str, namespace: str | None = None) -> str:
        return str(self.get(kind, name, namespace)["metadata"]["uid"])

    def is_intact(self, kind: str, name: str, namespace: str | None = None) -> bool:
        """Return whether the object exists and is not terminating."""
        live = self.find(kind, name, namespace)
        return live is not None and "deletionTimestamp" not in live["metadata"]

    def get_config_map_data(self, config_map: str) -> dict[str, str]:
        return dict(self.get("ConfigMap", config_map).get("data", {}))

    def get_deployment_image(self, deployment: str) -> str:
        """Return the image of the first container of `deployment`."""
        return str(self.get("Deployment", deployment)["spec"]["template"]["spec"]["containers"][0]["image"])

    def create(self, manifest: KubeObject, manager: str = "devcluster") -> KubeObject:
        """Create `manifest` as the field manager `manager`."""
        return dict(
            self.request("POST", self._build_manifest_path(manifest, ""), manifest, fieldManager=manager)
        )

    def apply(self, manifest: KubeObject, manager: str = "devcluster") -> KubeObject:
        """Server-side apply `manifest` as the field manager `manager`, forcing conflicts."""
        path = self._build_manifest_path(manifest, manifest["metadata"]["name"])
        headers = {"Content-Type": "application/apply-patch+yaml"}
        return dict(self.request("PATCH", path, manifest, headers, fieldManager=manager, force="true"))

    def patch(
        self,
        kind: str,
        name: str,
        patch: KubeObject | KubeObjects,
        namespace: str | None = None,
        *,
        manager: str = "kubectl-patch",
        subresource: str = "",
    ) -> KubeObject:
        """Send `patch` as a merge patch, or as a JSON patch if it is a list.

        The default `manager` is that of a manual edit with kubectl.
        """
        path = f"{self.build_path(kind, name, namespace)}/{subresource}".rstrip("/")
        headers = {"Content-Type": f"application/{'merge' if isinstance(patch, dict) else 'json'}-patch+json"}
        return dict(self.request("PATCH", path, patch, headers, fieldManager=manager))

    def delete(self, kind: str, name: str, namespace: str | None = None) -> None:
        """Request deletion with background propagation, without waiting."""
        self.request("DELETE", self.build_path(kind, name, namespace), propagationPolicy="Background")

    def wait_until_exists(self, kind: str, name: str, namespace: str | None = None) -> KubeObject:
        return wait_until(lambda: self.find(kind, name, namespace), f"{kind} {name} to exist")

    def wait_until_deleted(self, kind: str, name: str, namespace: str | None = None) -> None:
        wait_until(lambda: not self.find(kind, name, namespace), f"{kind} {name} to be deleted")

    def watch(
        self, kind: str, namespace: str | None = None, timeout_seconds: int = 5
    ) -> Iterator[KubeObject]:
        """Yield each object of `kind`, and then each added or modified one for `timeout_seconds`."""
        path = self.build_path(kind, namespace=namespace)
        initial_list = self.request("GET", path)
        yield from initial_list["items"]
        query = {
            "watch": 1,
            "resourceVersion": initial_list["metadata"]["resourceVersion"],
            "timeoutSeconds": timeout_seconds,
        }
        url = f"{self.server}{path}?{urlencode(query)}"
        for line in self._http.request("GET", url, headers=self._default_headers, preload_content=False):
            if (event := json.loads(line))["type"] in ("ADDED", "MODIFIED"):
                yield event["object"]

    def create_token(self, service_account: str, namespace: str | None = None) -> str:
        """Return a new token for `service_account`, valid for 30 days."""
        path = f"{self.build_path('ServiceAccount', service_account, namespace)}/token"
        return str(self.request("POST", path, {"spec": {"expirationSeconds": 30 * 86400}})["status"]["token"])

    def run_kubectl(
        self, *arguments: str | Path, input: str | None = None, check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        """Run kubectl in the default namespace. With `check`, raise on a nonzero exit code."""
        environment = os.environ | {
            "KUBECONFIG": str(self.kubeconfig),
            "KUBECACHEDIR": str(self.kubeconfig.parent / "kubectl-cache"),
        }
        command = ["kubectl", *arguments]
        if self.namespace != "default":
            command.insert(1, f"--namespace={self.namespace}")
        result = subprocess.run(command, input=input, env=environment, capture_output=True, text=True)
        if check and result.returncode:
            raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{result.stdout}{result.stderr}")
        return result
