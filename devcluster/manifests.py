"""Builders for the minimal valid object of each kind that tests deploy."""

from base64 import b64decode, b64encode
from collections.abc import Mapping
from typing import Any

from devcluster.cluster import KubeObject

RBAC_GROUP = "rbac.authorization.k8s.io"


def make_object(api_version: str, kind: str, name: str, /, **fields: Any) -> KubeObject:
    """Return an object with the top-level `fields`."""
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def merge_metadata(manifest: KubeObject, **fields: Any) -> KubeObject:
    """Return a copy of `manifest` with `fields` set in its metadata."""
    return manifest | {"metadata": manifest["metadata"] | fields}


def add_annotations(manifest: KubeObject, annotations: Mapping[str, str]) -> KubeObject:
    """Return a copy of `manifest` with `annotations` added."""
    return merge_metadata(
        manifest, annotations={**manifest["metadata"].get("annotations", {}), **annotations}
    )


def add_directives(manifest: KubeObject, **directives: str) -> KubeObject:
    """Return a copy of `manifest` with `kustodian.dev/` annotations: `add_directives(job, wave="1")`."""
    return add_annotations(manifest, {f"kustodian.dev/{name}": value for name, value in directives.items()})


def add_owner_reference(manifest: KubeObject, owner: KubeObject) -> KubeObject:
    """Return a copy of `manifest` with an ownerReference to the live object `owner`."""
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
    return merge_metadata(manifest, ownerReferences=[reference])


def make_namespace(name: str) -> KubeObject:
    return make_object("v1", "Namespace", name)


def make_config_map(name: str, /, **data: str) -> KubeObject:
    return make_object("v1", "ConfigMap", name, data=data or {"key": "value"})


def make_immutable_config_map(name: str, /, **data: str) -> KubeObject:
    return make_config_map(name, **data) | {"immutable": True}


def make_secret(name: str, values: Mapping[str, str], encoded: bool = False) -> KubeObject:
    """Return a Secret with `values` in `stringData`, or in `data` if `encoded` is true."""
    if not encoded:
        return make_object("v1", "Secret", name, stringData=dict(values))
    return make_object(
        "v1", "Secret", name, data={key: b64encode(value.encode()).decode() for key, value in values.items()}
    )


def decode_secret_data(live: KubeObject) -> dict[str, str]:
    """Return the base64-decoded `data` of the Secret `live`."""
    return {key: b64decode(value).decode() for key, value in live.get("data", {}).items()}


def make_sops_generator(name: str, **sources: list[str]) -> KubeObject:
    return make_object("omninonsense.github.io/v1beta", "SOPSGenerator", name, **sources)


def make_service_account(name: str) -> KubeObject:
    return make_object("v1", "ServiceAccount", name)


def make_service(name: str, port: int = 80, **spec: Any) -> KubeObject:
    return make_object(
        "v1", "Service", name, spec={"selector": {"app": name}, "ports": [{"port": port}], **spec}
    )


def make_pod_spec(image: str = "app:1", **container: Any) -> KubeObject:
    return {"containers": [{"name": "main", "image": image, **container}]}


def make_deployment(
    name: str, image: str = "app:1", container: KubeObject | None = None, **spec: Any
) -> KubeObject:
    template = {"metadata": {"labels": {"app": name}}, "spec": make_pod_spec(image, **(container or {}))}
    selector = {"matchLabels": {"app": name}}
    return make_object(
        "apps/v1", "Deployment", name, spec={"selector": selector, "template": template, **spec}
    )


def get_main_container(workload: KubeObject) -> KubeObject:
    """Return the first container of the pod template of `workload`."""
    return dict(workload["spec"]["template"]["spec"]["containers"][0])


def make_job(name: str, image: str = "task:1", **spec: Any) -> KubeObject:
    template = {"spec": make_pod_spec(image) | {"restartPolicy": "Never"}}
    return make_object("batch/v1", "Job", name, spec={"template": template, "backoffLimit": 0, **spec})


def make_pvc(name: str, **spec: Any) -> KubeObject:
    defaults = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return make_object("v1", "PersistentVolumeClaim", name, spec=defaults | spec)


def make_persistent_volume(name: str, **spec: Any) -> KubeObject:
    defaults = {
        "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": "1Gi"},
        "hostPath": {"path": "/data"},
    }
    return make_object("v1", "PersistentVolume", name, spec=defaults | spec)


def make_late_binding_storage_class(name: str) -> KubeObject:
    """Return a StorageClass whose PersistentVolumeClaims stay Pending until a pod uses them."""
    fields = {"provisioner": "example.com/disks", "volumeBindingMode": "WaitForFirstConsumer"}
    return make_object("storage.k8s.io/v1", "StorageClass", name, **fields)


def make_role(name: str, *resources: str) -> KubeObject:
    """Return a Role that may get the core `resources`."""
    rules = [{"apiGroups": [""], "resources": list(resources), "verbs": ["get"]}]
    return make_object(f"{RBAC_GROUP}/v1", "Role", name, rules=rules)


def make_role_binding(
    name: str,
    role: str,
    service_account: str,
    namespace: str,
    kind: str = "RoleBinding",
    role_kind: str = "Role",
) -> KubeObject:
    """Return a binding of `role` to `service_account` in `namespace`."""
    subjects = [{"kind": "ServiceAccount", "name": service_account, "namespace": namespace}]
    reference = {"apiGroup": RBAC_GROUP, "kind": role_kind, "name": role}
    return make_object(f"{RBAC_GROUP}/v1", kind, name, roleRef=reference, subjects=subjects)


def make_crd(
    group: str, kind: str = "Widget", versions: tuple[str, ...] = ("v1",), **fields: str
) -> KubeObject:
    """Return the CRD of a namespaced `kind`. `fields` maps each spec field to its OpenAPI type."""
    spec = {"type": "object", "properties": {name: {"type": type_} for name, type_ in fields.items()}}
    status = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec, "status": status}}}
    version_specs = [
        {"name": version, "served": True, "storage": version == versions[0], "schema": schema}
        | {"subresources": {"status": {}}}
        for version in versions
    ]
    plural = f"{kind.lower()}s"
    return make_object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        f"{plural}.{group}",
        spec={
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": version_specs,
        },
    )
