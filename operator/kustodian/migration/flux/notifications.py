"""Converts an Alert with its Provider to a notifier, and a Receiver to the webhook of a build."""

import shlex
from collections.abc import Sequence

from kustodian.api import names
from kustodian.manifest.values import JsonObject
from kustodian.migration.accounts import create_input_role, create_object
from kustodian.migration.conversion import Conversion, FieldReader, omit_empty
from kustodian.migration.flux.sources import find_repository
from kustodian.migration.objects import InputObject, ObjectIndex

_NOTIFIER_ACCOUNT = "kustodian-notifier"
_NAME_LABEL = f"{names.GROUP}/name"
_FORGE_TYPES = {"github": "GitHub", "gitlab": "GitLab", "gitea": "Gitea"}
_NOTIFIER_TYPES = _FORGE_TYPES | {
    "slack": "Slack",
    "msteams": "Teams",
    "discord": "Discord",
    "alertmanager": "Alertmanager",
    **dict.fromkeys(("generic", "generic-hmac"), "Webhook"),
}
_REPLACED_KINDS = ("Kustomization", "GitRepository")


def convert_alert(index: ObjectIndex, origin: InputObject, builds: Sequence[Conversion]) -> Conversion:
    """Convert the Alert `origin`. The `builds` that it selects by name get a label for that."""
    conversion, namespace = Conversion(origin), origin.key.namespace
    fields = conversion.read_spec()
    references = _read_references(fields, "eventSources", namespace)
    if not references:
        return conversion
    if fields.read("suspend", False):
        fields.add_note("suspend", "a suspended Alert gets no notifier")
        return conversion
    provider_name = fields.read_map("providerRef").read("name", "")
    if not (provider := index.find("Provider", namespace, provider_name)):
        fields.add_problem("providerRef", f"Provider {namespace}/{provider_name} is not in the input; add it")
        return conversion
    if not (spec := _convert_provider(index, conversion, provider)):
        return conversion

    if any(reference["namespace"] != namespace for reference in references):
        message = "names other namespaces; copy the notifier to each, or use namespaceSelector"
        fields.add_problem("eventSources", message)
    references = [reference for reference in references if reference["namespace"] == namespace]
    if selector := _convert_selector(index, references, builds):
        spec["selector"] = selector
    if fields.read("eventSeverity", "info") == "error":
        spec["events"] = ["Failed", "RolledBack", "AwaitingApproval", "Recovered"]
    for name in ("inclusionList", "exclusionList"):
        fields.reject(name, "messages are not filtered by text; select them with `events` and `selector`")
    for name in ("summary", "eventMetadata"):
        fields.reject(name, "a message has no custom text; use a channel for each cluster")
    fields.report_unread()
    conversion.create_manifest(names.NOTIFIER_KIND, namespace, origin.key.name, spec)
    conversion.prerequisites += [
        create_object("ServiceAccount", _NOTIFIER_ACCOUNT, namespace, automountServiceAccountToken=False),
        *create_input_role(
            f"{_NOTIFIER_ACCOUNT}:{origin.key.name}",
            namespace,
            _NOTIFIER_ACCOUNT,
            [("Secret", spec["secretRef"]["name"])],
        ),
    ]
    return conversion


def convert_receiver(index: ObjectIndex, origin: InputObject, builds: Sequence[Conversion]) -> Conversion:
    """Add the webhook of the Receiver `origin` to the `builds` in its namespace that it triggers."""
    conversion, namespace = Conversion(origin), origin.key.namespace
    fields = conversion.read_spec()
    references = _read_references(fields, "resources", namespace)
    if not references:
        return conversion
    if fields.read("suspend", False):
        fields.add_note("suspend", "a suspended Receiver gets no webhook")
        return conversion
    if fields.read("type", "") not in ("github", "gitlab", "generic-hmac"):
        fields.add_problem(
            "type", "the sender must sign as GitHub, GitLab or Gitea do; until then builds poll"
        )
        return conversion
    secret_ref = fields.read("secretRef", dict[str, str]())
    paths_by_url = {}
    for build in _select_builds(index, references, builds):
        if build["metadata"]["namespace"] == namespace:
            build["spec"]["track"]["webhook"] = {"secretRef": secret_ref}
            paths_by_url[build["spec"]["source"].get("url")] = (
                f"/hooks/{namespace}/{build['metadata']['name']}"
            )
    if paths_by_url:
        paths = " and ".join(paths_by_url.values())
        fields.add_note("resources", f"expose the Service kustodian-webhooks, and point the forge to {paths}")
    else:
        fields.add_problem("resources", f"selects no build in {namespace}; set track.webhook on one manually")
    fields.ignore("events", "interval", "resourceFilter")  # A webhook only causes a poll.
    fields.report_unread()
    return conversion


def _read_references(fields: FieldReader, name: str, namespace: str) -> list[JsonObject]:
    """Return the entries of the list `name` whose kinds a build replaces."""
    references: list[JsonObject] = []
    for entry in fields.read_maps(name):
        entry.ignore("apiVersion")
        references.append(
            {
                "kind": entry.read("kind", ""),
                "name": entry.read("name", ""),
                "namespace": entry.read("namespace", namespace),
                "matchLabels": entry.read("matchLabels", dict[str, str]()),
            }
        )
    if other_kinds := sorted({reference["kind"] for reference in references}.difference(_REPLACED_KINDS)):
        fields.add_note(name, f"keep this object for {', '.join(other_kinds)}")
    return [reference for reference in references if reference["kind"] in _REPLACED_KINDS]


def _select_builds(
    index: ObjectIndex, references: list[JsonObject], builds: Sequence[Conversion]
) -> list[JsonObject]:
    """Return those of `builds` whose Kustomization or GitRepository one of `references` selects."""

    def is_selected(item: InputObject | None) -> bool:
        return item is not None and any(
            (reference["kind"], reference["namespace"]) == item.key[:2]
            and reference["name"] in ("*", item.key.name)
            and reference["matchLabels"].items() <= item.labels.items()
            for reference in references
        )

    return [
        conversion.build
        for conversion in builds
        if conversion.build
        and (
            is_selected(conversion.origin)
            or is_selected(index.objects.get(find_repository(index, conversion.origin)[0]))
        )
    ]


def _convert_selector(
    index: ObjectIndex, references: list[JsonObject], builds: Sequence[Conversion]
) -> JsonObject:
    wildcards = [
        item["matchLabels"] for item in references if (item["kind"], item["name"]) == ("Kustomization", "*")
    ]
    if wildcards and (len(references) == 1 or {} in wildcards):
        return omit_empty({"matchLabels": min(wildcards, key=len)})
    values = []
    for build in _select_builds(index, references, builds):
        values.append(build["metadata"]["name"][:63].rstrip("-."))
        build["metadata"].setdefault("labels", {})[_NAME_LABEL] = values[-1]
    return {"matchExpressions": [{"key": _NAME_LABEL, "operator": "In", "values": values or [""]}]}


def _convert_provider(index: ObjectIndex, conversion: Conversion, provider: InputObject) -> JsonObject | None:
    fields, namespace = conversion.read_spec(provider), provider.key.namespace
    provider_type, address = fields.read("type", ""), fields.read("address", "")
    if provider_type not in _NOTIFIER_TYPES:
        fields.add_problem(
            "type", f"{provider_type} is not supported; use a Webhook or Alertmanager notifier"
        )
        return None
    if fields.read("suspend", False):
        fields.add_note("suspend", "a suspended Provider gets no notifier")
        return None
    secret_name = fields.read_map("secretRef").read("name", "")
    secret = index.find("Secret", namespace, secret_name)
    has_secret_address = secret is not None and "address" in secret.data_keys
    if provider_type in _FORGE_TYPES:
        if has_secret_address:
            fields.add_problem(
                "secretRef", "`address` must be the forge's base URL; copy the Secret without it"
            )
    elif "chat.postMessage" in address:
        fields.add_problem("address", "a bot token is not supported; put an incoming webhook in the Secret")
    elif address and not secret_name:
        secret_name = f"{provider.key.name}-address"
        _copy_address(conversion, provider, secret_name)
    elif address and not has_secret_address:
        fields.add_problem("address", f"add it to the Secret {secret_name} as `address`")
    if _NOTIFIER_TYPES[provider_type] == "Webhook":
        fields.add_problem("type", "the JSON body differs from Flux's; adapt the receiver")
    if provider_type == "alertmanager":
        fields.add_note("address", "a private address needs the operator's --allow-private-host")
    for name in ("channel", "username"):
        if fields.read(name, ""):
            fields.add_note(name, "the webhook's own setting applies")
    fields.reject("certSecretRef", "add its `ca.crt` to the notifier's Secret")
    fields.reject("commitStatusExpr", "set the notifier's `context`")
    fields.reject("serviceAccountName", "cloud identities are not supported; put a token in the Secret")
    for name in ("proxy", "proxySecretRef"):
        fields.reject(name, "is not supported; set HTTPS_PROXY for the operator")
    fields.ignore("interval", "timeout")
    fields.report_unread()
    return {
        "type": _NOTIFIER_TYPES[provider_type],
        "secretRef": {"name": secret_name},
        "serviceAccountName": _NOTIFIER_ACCOUNT,
    }


def _copy_address(conversion: Conversion, provider: InputObject, secret_name: str) -> None:
    """Add the command that copies the address of `provider`, which is often a credential, to a Secret."""
    kubectl = f"kubectl -n {shlex.quote(provider.key.namespace)}"
    reference = shlex.quote(f"providers.notification.toolkit.fluxcd.io/{provider.key.name}")
    pipeline = f"{kubectl} get {reference} -o 'jsonpath={{.spec.address}}'"
    if provider.get("spec", "type") == "alertmanager":
        pipeline += " | sed -E 's,/api/v[12]/alerts/?$,,'"
    conversion.commands.append(
        f"{kubectl} create secret generic {shlex.quote(secret_name)} --from-file=address=<({pipeline})"
    )
