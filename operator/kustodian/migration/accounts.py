"""Creates the ServiceAccounts and the RBAC objects that converted builds and notifiers need."""

from collections.abc import Iterable

from kustodian.manifest.values import JsonObject
from kustodian.migration.conversion import omit_empty

ADMIN_ACCOUNT = "kustodian-admin"
"""It is no conventional name, so that no existing ServiceAccount gains its permissions."""

_RBAC_GROUP = "rbac.authorization.k8s.io"


def create_object(kind: str, name: str, namespace: str = "", **fields: object) -> JsonObject:
    """Return an object of the core or the RBAC API group."""
    api_version = f"{_RBAC_GROUP}/v1" if "Role" in kind else "v1"
    metadata = omit_empty({"name": name, "namespace": namespace})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def create_admin_account(name: str, namespace: str, scopes: Iterable[str] = ("",)) -> list[JsonObject]:
    """Return a ServiceAccount that is cluster-admin in each namespace of `scopes`; "" is the cluster."""
    role = {"apiGroup": _RBAC_GROUP, "kind": "ClusterRole", "name": "cluster-admin"}
    return [
        create_object("ServiceAccount", name, namespace, automountServiceAccountToken=False),
        *(_create_binding(f"{name}:{namespace}", scope, role, name, namespace) for scope in scopes),
    ]


def create_input_role(
    name: str, namespace: str, account: str, inputs: Iterable[tuple[str, str]]
) -> list[JsonObject]:
    """Return a Role and its binding, which let `account` get `inputs`: pairs of kind and name."""
    names_by_kind: dict[str, set[str]] = {}
    for kind, input_name in inputs:
        names_by_kind.setdefault(kind, set()).add(input_name)
    rules = [
        {
            "apiGroups": [""],
            "resources": [f"{kind.lower()}s"],
            "resourceNames": sorted(names),
            "verbs": ["get"],
        }
        for kind, names in sorted(names_by_kind.items())
    ]
    if not rules:
        return []
    role = {"apiGroup": _RBAC_GROUP, "kind": "Role", "name": name}
    return [
        create_object("Role", name, namespace, rules=rules),
        _create_binding(name, namespace, role, account, namespace),
    ]


def _create_binding(name: str, scope: str, role: JsonObject, account: str, namespace: str) -> JsonObject:
    subject = {"kind": "ServiceAccount", "name": account, "namespace": namespace}
    kind = "RoleBinding" if scope else "ClusterRoleBinding"
    return create_object(kind, name, scope, roleRef=role, subjects=[subject])
