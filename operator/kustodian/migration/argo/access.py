"""Converts an AppProject to RBAC, and Argo CD's repository credentials to a Secret."""

import base64
import shlex

from kustodian.manifest.paths import lookup
from kustodian.manifest.values import JsonObject
from kustodian.migration.accounts import ADMIN_ACCOUNT, create_admin_account
from kustodian.migration.conversion import Conversion, FieldReader
from kustodian.migration.objects import InputObject, ObjectIndex
from kustodian.source.reference import canonicalize_url

BUILD_NAMESPACE = "kustodian-builds"
"""Not Argo CD's namespace, whose deletion would delete the builds, nor one in which tenants create Pods."""

_SECRET_KEYS = {
    **{key: key for key in ("username", "password", "bearerToken", "githubAppID")},
    **{key: key for key in ("githubAppInstallationID", "githubAppPrivateKey")},
    "githubAppEnterpriseBaseUrl": "githubAppBaseURL",
    "sshPrivateKey": "identity",
}


def convert_project(index: ObjectIndex, conversion: Conversion, fields: FieldReader, namespace: str) -> str:
    """Return a ServiceAccount with the permissions of the project, for the destination `namespace`."""
    name = fields.read("project", "default") or "default"
    project = next((item for item in index.list_objects("AppProject") if item.key.name == name), None)
    rules = (project.get("spec") or {}) if project else {}
    for field in ("syncWindows", "signatureKeys", "sourceIntegrity", "destinationServiceAccounts"):
        if rules.get(field):
            fields.add_problem(
                "project",
                f"{field} of AppProject {name} is not converted; see track.windows and serviceAccountName",
            )
    if any(rules.get(f"{scope}ResourceBlacklist") for scope in ("cluster", "namespace")) or not _allows_all(
        rules.get("namespaceResourceWhitelist") or [{"group": "*", "kind": "*"}]
    ):
        fields.add_problem("project", f"AppProject {name} denies some kinds; bind a narrower role")
    if _allows_all(rules.get("clusterResourceWhitelist")) or (name == "default" and not project):
        # A project that may create any cluster-scoped object can already bind any role.
        conversion.prerequisites += create_admin_account(ADMIN_ACCOUNT, BUILD_NAMESPACE)
        return ADMIN_ACCOUNT

    destinations = [str(lookup(item, ("namespace",), "")) for item in rules.get("destinations") or ()]
    scopes = {scope for scope in (namespace, *destinations) if scope and not {"*", "!", "?"} & set(scope)}
    if not project:
        fields.add_problem(
            "project", f"AppProject {name} is not in the input; add its file, or read the cluster"
        )
    elif rules.get("clusterResourceWhitelist"):
        fields.add_problem(
            "project", f"AppProject {name} allows some cluster-scoped kinds; bind a ClusterRole for them"
        )
    elif not scopes.issuperset(destinations):
        fields.add_note("project", f"the ServiceAccount is bound only in {', '.join(sorted(scopes))}")
    conversion.prerequisites += create_admin_account(f"project-{name}", BUILD_NAMESPACE, sorted(scopes))
    return f"project-{name}"


def convert_credentials(
    index: ObjectIndex, conversion: Conversion, fields: FieldReader, source: JsonObject
) -> None:
    """Set the `secretRef` of `source`, and add the command that copies the credentials for its URL."""
    secret = _find_credentials(index, source["url"])
    keys = sorted(secret.data_keys & _SECRET_KEYS.keys()) if secret else []
    if not secret or not keys:
        if not source["url"].startswith(("http://", "https://")):
            fields.add_problem("repoURL", "its credentials are not in the input; set source.secretRef")
        return
    _, namespace, name = secret.key
    for key in sorted(secret.data_keys & {"tlsClientCertData", "proxy"}):
        fields.add_problem("repoURL", f"{key} of {secret.key} is not supported; use a token, or HTTPS_PROXY")
    get_command = f"kubectl -n {shlex.quote(namespace)} get"
    options = [
        f"--from-file={_SECRET_KEYS[key]}=<({get_command} secret {shlex.quote(name)} "
        f"-o 'jsonpath={{.data.{key}}}' | base64 -d)"
        for key in keys
    ]
    if "sshPrivateKey" in keys:
        hosts = "configmap argocd-ssh-known-hosts-cm -o 'jsonpath={.data.ssh_known_hosts}'"
        options.append(f"--from-file=known_hosts=<({get_command} {hosts})")
    command = f"kubectl -n {BUILD_NAMESPACE} create secret generic {shlex.quote(name)}"
    conversion.commands.append(" ".join([command, *options]))
    source["secretRef"] = {"name": name}


def _allows_all(kinds: list[JsonObject] | None) -> bool:
    return {"group": "*", "kind": "*"} in (kinds or ())


def _find_credentials(index: ObjectIndex, url: str) -> InputObject | None:
    """Return the Secret of the repository `url`, or else the credential template with the longest prefix."""
    templates = {}
    for secret in index.list_objects("Secret"):
        secret_type = secret.labels.get("argocd.argoproj.io/secret-type")
        if not secret_type or not (secret_url := _get_url(secret)):
            continue
        is_exact = secret_type == "repository" and canonicalize_url(secret_url) == canonicalize_url(url)
        if is_exact and secret.data_keys & _SECRET_KEYS.keys():
            return secret
        if secret_type == "repo-creds" and url.startswith(secret_url):
            templates[len(secret_url)] = secret
    return templates[max(templates)] if templates else None


def _get_url(secret: InputObject) -> str:
    try:
        return str(
            secret.get("stringData", "url") or base64.b64decode(secret.get("data", "url") or "").decode()
        )
    except ValueError:  # The file is encrypted.
        return ""
