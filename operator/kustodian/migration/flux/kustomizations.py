"""Converts a Kustomization to a build."""

from kustodian.api import names
from kustodian.api.spec import parse_duration
from kustodian.manifest.paths import lookup
from kustodian.manifest.values import JsonObject
from kustodian.migration.accounts import ADMIN_ACCOUNT, create_admin_account
from kustodian.migration.context import MigrationContext
from kustodian.migration.conversion import Conversion, FieldReader, omit_empty
from kustodian.migration.flux.sources import convert_source
from kustodian.migration.objects import InputObject, ObjectIndex
from kustodian.migration.overlays import add_metadata

_MIN_TIMEOUT_SECONDS = 30
_KEY_SERVICE_REMEDY = "encrypt the files for an age or OpenPGP key too, and add it to decryption.secretRef"


def convert_kustomization(context: MigrationContext, origin: InputObject) -> Conversion:
    """Convert the Kustomization `origin` to a build with its name and namespace."""
    conversion = Conversion(origin)
    fields = conversion.read_spec()
    if fields.read_any("kubeConfig"):
        fields.add_problem("kubeConfig", "targets another cluster; install the operator there, and move it")
        return conversion
    if not (spec := convert_source(context, conversion, fields)):
        return conversion
    _convert_overlay(context, fields, spec)
    health_checks = fields.read("healthChecks", list[object]())
    spec |= omit_empty(
        {
            "serviceAccountName": _convert_account(context.index, conversion, fields),
            "decryption": _convert_decryption(context.index, origin, fields.read_map("decryption")),
            "dependsOn": list(map(_convert_dependency, fields.read_maps("dependsOn"))),
            "ignore": fields.read("ignore", list[object]()),
            "healthChecks": fields.read("healthCheckExprs", list[object]()),
            "wait": None if fields.read("wait", False) or health_checks else False,
            "timeout": _convert_timeout(fields),
            "suspend": fields.read("suspend", False) or None,
            **_convert_pruning(fields),
        }
    )
    if health_checks and not fields.read("wait", False):
        fields.add_note("healthChecks", "the build waits for all of its objects, not only for these")
    if (substitute := _convert_post_build(fields.read_map("postBuild"))) is not None:
        spec["substitute"] = substitute
    fields.ignore("retryInterval", "validation")
    fields.report_unread()
    conversion.create_manifest(names.BUILD_KIND, origin.key.namespace, origin.key.name, spec)
    return conversion


def check_health_targets(conversion: Conversion, objects: list[JsonObject]) -> None:
    """Report each entry of `healthChecks` that is not one of the rendered `objects`."""
    rendered = {(item["kind"], item["metadata"]["name"]) for item in objects}
    targets = conversion.origin.get("spec", "healthChecks") or ()
    for index, target in enumerate(() if conversion.origin.get("spec", "wait") else targets):
        kind, name = (str(lookup(target, (field,))) for field in ("kind", "name"))
        if (kind, name) not in rendered:
            conversion.add_problem(
                f"spec.healthChecks[{index}]",
                f"{kind} {name} is not an object of the build, so nothing waits for it; make sure that the "
                "object which creates it is healthy only after it, or depend on the build that has it",
            )


def _convert_overlay(context: MigrationContext, fields: FieldReader, spec: JsonObject) -> None:
    components = fields.read_strings("components")
    if fields.read("ignoreMissingComponents", False) and components:
        if directory := context.repositories.find_directory(spec):
            components = [path for path in components if "://" in path or directory.has_entry(path)]
        fields.add_note("ignoreMissingComponents", "each of overlay.components must exist from now on")
    overlay = {
        "namespace": fields.read("targetNamespace", ""),
        "components": components,
        **{name: fields.read(name, "") for name in ("namePrefix", "nameSuffix")},
        **{name: fields.read(name, list[object]()) for name in ("patches", "images", "buildMetadata")},
    }
    for name in ("patchesStrategicMerge", "patchesJson6902"):
        fields.reject(name, "was removed from Flux's v1 API; move its entries to spec.patches")
    if overlay := omit_empty(overlay):
        spec |= {"overlay": overlay, "overlayMode": "Merge"}
    common_metadata = fields.read_map("commonMetadata")
    annotations = common_metadata.read("annotations", dict[str, str]())
    if fields.read("force", False):
        annotations = annotations | {names.RECREATE: "enabled"}
    add_metadata(spec, "labels", common_metadata.read("labels", dict[str, str]()))
    add_metadata(spec, "annotations", annotations)


def _convert_account(index: ObjectIndex, conversion: Conversion, fields: FieldReader) -> str:
    """Return the ServiceAccount that Flux impersonates, or else a new one with the controller's role."""
    if account := fields.read("serviceAccountName", "") or _find_default_account(index):
        return account
    conversion.prerequisites += create_admin_account(ADMIN_ACCOUNT, conversion.origin.key.namespace)
    return ADMIN_ACCOUNT


def _find_default_account(index: ObjectIndex) -> str:
    """Return the `--default-service-account` of kustomize-controller, with which Flux confines tenants."""
    for deployment in index.list_objects("Deployment"):
        for container in deployment.get("spec", "template", "spec", "containers") or ():
            arguments = " ".join(map(str, container.get("args") or ())).replace("=", " ").split()
            if "--default-service-account" in arguments[:-1]:
                return arguments[arguments.index("--default-service-account") + 1]
    return ""


def _convert_decryption(index: ObjectIndex, origin: InputObject, fields: FieldReader) -> JsonObject:
    if not fields.is_present:
        return {}
    if fields.read("provider", "sops") != "sops":
        fields.add_problem("provider", "only sops is supported; encrypt the files with it")
    fields.reject("serviceAccountName", f"cloud key services are not supported; {_KEY_SERVICE_REMEDY}")
    reference = fields.read("secretRef", dict[str, str]())
    if not reference:
        fields.add_problem("secretRef", f"is unset, so Flux uses its own identity; {_KEY_SERVICE_REMEDY}")
    elif secret := index.find("Secret", origin.key.namespace, reference.get("name", "")):
        for key in sorted(key for key in secret.data_keys if not key.endswith((".agekey", ".asc"))):
            if key.startswith("sops."):
                fields.add_problem("secretRef", f"{key} is for a key service; {_KEY_SERVICE_REMEDY}")
    # Any other hash would rename the generated Secrets, and restart their Pods.
    return omit_empty({"secretRef": reference, "nameHash": "Plaintext"})


def _convert_dependency(fields: FieldReader) -> JsonObject:
    fields.reject("readyExpr", "is not supported; the build waits for Ready, so remove it if that suffices")
    return omit_empty({name: fields.read(name, "") for name in ("name", "namespace")})


def _convert_timeout(fields: FieldReader) -> str:
    """Return the timeout that Flux uses: by default 30 seconds less than the interval."""
    timeout, interval = fields.read("timeout", ""), fields.read("interval", "")
    if parse_duration(timeout) >= _MIN_TIMEOUT_SECONDS or not (timeout or interval):
        return timeout
    seconds = 0 if timeout else parse_duration(interval) - _MIN_TIMEOUT_SECONDS
    minutes, seconds = divmod(int(max(seconds, _MIN_TIMEOUT_SECONDS)), 60)
    return f"{minutes}m{seconds}s".removeprefix("0m")


def _convert_pruning(fields: FieldReader) -> JsonObject:
    is_pruning, policy = fields.read("prune", False), fields.read("deletionPolicy", "MirrorPrune")
    if policy not in ("MirrorPrune", "Orphan", "Delete", "WaitForTermination"):
        fields.add_problem("deletionPolicy", "has an unknown value; set deletionPolicy manually")
    elif policy in ("Delete", "WaitForTermination") and not is_pruning:
        fields.add_problem(
            "deletionPolicy", "deleting a build obeys `prune`; enable it before you delete one"
        )
    is_orphaning = policy == "Orphan" or not is_pruning
    return {"prune": None if is_pruning else "None", "deletionPolicy": "Orphan" if is_orphaning else None}


def _convert_post_build(fields: FieldReader) -> JsonObject | None:
    """Return `spec.substitute`, or None if Flux substitutes nothing."""
    substitute = omit_empty(
        {
            "vars": fields.read("substitute", dict[str, str]()),
            "from": fields.read("substituteFrom", list[object]()),
        }
    )
    is_unconditional = fields.read("substituteStrategy", "") == "Always"
    return substitute if substitute or is_unconditional else None
