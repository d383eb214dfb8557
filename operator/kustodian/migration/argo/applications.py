"""Converts an Application to a build."""

import re

from kustodian.api import names
from kustodian.manifest.values import JsonObject
from kustodian.migration.accounts import create_object
from kustodian.migration.argo.access import BUILD_NAMESPACE, convert_credentials, convert_project
from kustodian.migration.argo.sources import convert_tool
from kustodian.migration.context import MigrationContext
from kustodian.migration.conversion import Conversion, FieldReader, omit_empty
from kustodian.migration.objects import InputObject
from kustodian.migration.overlays import add_metadata
from kustodian.source.reference import is_commit_sha

_LOCAL_DESTINATIONS = ("", "in-cluster", "https://kubernetes.default.svc")
_SEMVER_RANGE_PATTERN = re.compile(r"[*<>=~^| ]|^v?\d+(\.\d+)?\.[xX]\b")
_JQ_SEGMENT = r'\.([A-Za-z_]\w*)|\.?\["([^"\\]+)"\]|\."([^"\\]+)"|\[(\d+)\]'
_IMPLIED_OPTIONS = (
    *("ServerSideApply", "ApplyOutOfSyncOnly", "PruneLast", "PrunePropagationPolicy", "Validate"),
    *("RespectIgnoreDifferences", "SkipDryRunOnMissingResource", "FailOnSharedResource"),
    "ClientSideApplyMigration",
)
"""The sync options that tune how Argo CD applies objects, and not which."""
_REMEDIES_BY_ANNOTATION = {
    "notifications.argoproj.io/": "create a KustomizeNotifier",
    "argocd-image-updater.argoproj.io/": "let a tool such as Renovate commit the image tags",
}


def convert_application(context: MigrationContext, origin: InputObject, build_name: str) -> Conversion:
    """Convert the Application `origin` to the build `build_name` in `BUILD_NAMESPACE`."""
    conversion = Conversion(origin)
    fields = conversion.read_spec()
    destination = fields.read_map("destination")
    if any(destination.read(name, "").rstrip("/") not in _LOCAL_DESTINATIONS for name in ("server", "name")):
        fields.add_problem(
            "destination",
            "is another cluster; install the operator there, and convert a copy for in-cluster",
        )
        return conversion
    if not (spec := _convert_source(context, conversion, fields)):
        return conversion
    namespace = destination.read("namespace", "")
    conversion.prerequisites.append(create_object("Namespace", BUILD_NAMESPACE))
    spec["serviceAccountName"] = convert_project(context.index, conversion, fields, namespace)
    spec["defaultNamespace"] = namespace or "default"
    _convert_sync_policy(conversion, fields.read_map("syncPolicy"), spec)
    if rules := [rule for rule in map(_convert_ignore_rule, fields.read_maps("ignoreDifferences")) if rule]:
        spec["ignore"] = rules
    if not any(
        name.startswith("resources-finalizer.") for name in origin.get("metadata", "finalizers") or ()
    ):
        spec["deletionPolicy"] = "Orphan"
    for key in origin.get("metadata", "annotations") or ():
        for prefix, remedy in _REMEDIES_BY_ANNOTATION.items():
            if key.startswith(prefix):
                conversion.add_problem(f"metadata.annotations[{key}]", f"is not converted; {remedy}")
        if key == "argocd.argoproj.io/sync-wave":
            conversion.add_note(
                f"metadata.annotations[{key}]", "builds start together; order them with dependsOn"
            )
    fields.ignore("info", "revisionHistoryLimit")
    fields.report_unread()
    conversion.create_manifest(names.BUILD_KIND, BUILD_NAMESPACE, build_name, spec)
    return conversion


def _convert_source(
    context: MigrationContext, conversion: Conversion, fields: FieldReader
) -> JsonObject | None:
    """Return a spec with the source of the Application `fields`, or None if no build can render it."""
    sources, origin = fields.read_maps("sources"), conversion.origin
    source = sources[0] if sources else fields.read_map("source")
    fields.ignore("source")
    url, revision = source.read("repoURL", ""), source.read("targetRevision", "")
    if fields.read_any("sourceHydrator"):
        fields.add_problem("sourceHydrator", "is not supported; point a build at the dry source")
    elif len(sources) > 1:
        fields.add_problem(
            "sources", "a build has one source; combine them in a kustomization or an umbrella chart"
        )
    elif source.read("chart", "") or url.startswith("oci://"):
        source.add_problem(
            "repoURL", "is not a git repository; commit a Chart.yaml that depends on the chart"
        )
    elif source.read_any("plugin") is not None:
        source.add_problem("plugin", "is not supported; commit its output, or write a generator plugin")
    if conversion.problems:
        return None

    is_commit, is_range = is_commit_sha(revision), bool(_SEMVER_RANGE_PATTERN.search(revision))
    commit = context.select_commit(conversion, _get_live_revision(origin)) or (revision if is_commit else "")
    ref = "" if is_commit or is_range or revision == "HEAD" else revision
    spec: JsonObject = {
        "source": {"url": url, **omit_empty({"path": source.read("path", ""), "ref": ref, "commit": commit})},
        "track": {"semver": revision} if is_range else {},
    }
    source.reject("tagPrefix", "track.semver matches whole tags; set source.ref to one tag")
    source.ignore("name", "ref")
    convert_tool(source, spec, context.repositories.find_directory(spec), origin.key.name)
    convert_credentials(context.index, conversion, source, spec["source"])
    return spec


def _get_live_revision(origin: InputObject) -> object:
    """Return the deployed revision. `status.sync` has the desired one, which is deployed only if Synced."""
    history = origin.get("status", "history") or [{}]
    entry = (
        origin.get("status", "sync") if origin.get("status", "sync", "status") == "Synced" else history[-1]
    )
    return entry.get("revision") or next(iter(entry.get("revisions") or ()), None)


def _convert_sync_policy(conversion: Conversion, fields: FieldReader, spec: JsonObject) -> None:
    automated = fields.read_map("automated")
    is_automated = automated.is_present and automated.read("enabled", True)
    is_pruning, is_self_healing = automated.read("prune", False), automated.read("selfHeal", False)
    if not is_automated:
        spec["approval"] = "Manual"
    elif not is_pruning:
        spec["prune"] = "None"
    if not (is_automated and is_self_healing):
        spec["drift"] = "Report"
    if automated.read("allowEmpty", False):
        automated.add_note("allowEmpty", "an empty render waits for approval")
    automated.ignore("rollbackAware")  # A rollback always holds until the build is resumed.
    fields.ignore("retry", "manualDefaults")

    metadata = fields.read_map("managedNamespaceMetadata")
    namespace = create_object("Namespace", spec["defaultNamespace"])
    namespace["metadata"] |= omit_empty(
        {name: metadata.read(name, dict[str, str]()) for name in ("labels", "annotations")}
    )
    for index, option in enumerate(fields.read_strings("syncOptions")):
        match option.split("=", 1):
            case ["CreateNamespace", "true"]:
                conversion.prerequisites.append(namespace)
            case ["Prune", "false"]:
                spec["prune"] = "None"
            case ["Prune", "confirm"]:
                spec["approval"] = "Manual"
            case ["Delete", "false" | "confirm"]:
                spec["deletionPolicy"] = "Orphan"
            case ["Force", "true"]:
                add_metadata(spec, "annotations", {names.RECREATE: "enabled"})
            case ["Replace", "true"]:
                fields.add_note(f"syncOptions[{index}]", "objects are applied server-side, not replaced")
            case ["CreateNamespace" | "Force" | "Replace", "false"] | ["Prune" | "Delete", "true"]:
                pass
            case [name, *_] if name not in _IMPLIED_OPTIONS:
                fields.add_problem(f"syncOptions[{index}]", f"{option} is an unknown option; map it manually")


def _convert_ignore_rule(fields: FieldReader) -> JsonObject | None:
    # Argo CD takes an unset group for the core group, and `*` for any group or kind.
    target = {"group": "^$"}
    for name in ("group", "kind", "name", "namespace"):
        if value := fields.read(name, ""):
            target[name] = value.replace(".", r"\.").replace("*", ".*")
    paths = fields.read_strings("jsonPointers")
    for index, expression in enumerate(fields.read_strings("jqPathExpressions")):
        if re.fullmatch(f"(?:{_JQ_SEGMENT})+", expression):
            segments = ("".join(groups) for groups in re.findall(_JQ_SEGMENT, expression))
            paths.append("".join(f"/{segment.replace('~', '~0').replace('/', '~1')}" for segment in segments))
        else:
            fields.add_problem(
                f"jqPathExpressions[{index}]",
                "is not one path; add JSON pointers to `ignore`, unless git does not set the field",
            )
    fields.reject("managedFieldsManagers", "list in `ignore` those of their fields that git also sets")
    return {"target": target, "paths": paths} if paths else None
