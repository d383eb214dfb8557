"""Converts the `kustomize`, `helm` and `directory` options of an Application's source."""

import re

from kustodian.engine.file_selection import FileSelection
from kustodian.errors import KustodianError
from kustodian.manifest.load import load_documents
from kustodian.manifest.paths import set_value
from kustodian.manifest.values import JsonObject, plain
from kustodian.migration.conversion import FieldReader, omit_empty
from kustodian.migration.repositories import Directory

_SET_KEYWORDS = {"true": True, "false": False, "null": None}
_CLUSTER_FACTS_MESSAGE = "a chart sees the real cluster; remove the override"


def convert_tool(
    fields: FieldReader, spec: JsonObject, directory: Directory | None, application: str
) -> None:
    """Add the options of the source `fields` to `spec`. As in Argo CD, `directory` decides an unset tool."""
    kustomize, helm, selection = (fields.read_map(name) for name in ("kustomize", "helm", "directory"))
    is_chart = directory is not None and directory.has_entry("Chart.yaml")
    has_kustomization = directory is not None and directory.has_kustomization
    for name in (".argocd-source.yaml", f".argocd-source-{application}.yaml"):
        if directory and directory.has_entry(name):
            fields.add_problem("path", f"{name} overrides the source; move its settings to the Application")
    if kustomize.is_present:
        if overlay := _convert_kustomize(kustomize, directory):
            spec |= {"overlay": overlay, "overlayMode": "Merge"}
    elif helm.is_present or (is_chart and not selection.is_present):
        spec["helm"] = _convert_helm(helm, directory, application)
    elif selection.is_present or not has_kustomization:
        spec["source"]["directory"] = _convert_directory(selection, directory)
        if is_chart or has_kustomization:
            fields.add_problem(
                "directory", "the path's kustomization or chart takes precedence; move the files"
            )
    if re.search(r"\$\{?(ARGOCD_|KUBE_)", str([spec.get("overlay"), spec.get("helm")])):
        fields.add_problem(
            "helm" if "helm" in spec else "kustomize", "uses Argo CD's build variables; write their values"
        )


def _convert_kustomize(fields: FieldReader, directory: Directory | None) -> JsonObject:
    components = fields.read_strings("components")
    if fields.read("ignoreMissingComponents", False) and components:
        components = [path for path in components if not directory or directory.has_entry(path)]
        fields.add_note("ignoreMissingComponents", "each of overlay.components must exist from now on")
    overlay: JsonObject = {
        **{name: fields.read(name, "") for name in ("namespace", "namePrefix", "nameSuffix")},
        "commonAnnotations": fields.read("commonAnnotations", dict[str, str]()),
        "components": components,
        "patches": fields.read("patches", list[object]()),
        "images": list(map(_parse_image, fields.read_strings("images"))),
        "replicas": [
            {"name": entry.read("name", ""), "count": _parse_set_value(str(entry.read_any("count")))}
            for entry in fields.read_maps("replicas")
        ],
    }
    labels = fields.read("commonLabels", dict[str, str]())
    includes_templates = fields.read("labelIncludeTemplates", False)
    if not fields.read("labelWithoutSelector", False):
        overlay["commonLabels"] = labels
    elif labels:
        overlay["labels"] = [{"pairs": labels, "includeTemplates": includes_templates}]
    if fields.read("version", ""):
        fields.add_note("version", "the built-in kustomize engine is used; check `kustodian diff`")
    for name in ("kubeVersion", "apiVersions"):
        fields.reject(name, _CLUSTER_FACTS_MESSAGE)
    fields.ignore("forceCommonLabels", "forceCommonAnnotations", "commonAnnotationsEnvsubst")
    return omit_empty(overlay)


def _parse_image(override: str) -> JsonObject:
    """Parse `override`, an argument of `kustomize edit set image`: `[NAME=]IMAGE[:TAG][@DIGEST]`."""
    name, _, reference = override.rpartition("=")
    reference, _, digest = reference.partition("@")
    image, tag = reference.rsplit(":", 1) if re.search(":[^/]*$", reference) else (reference, "")
    fields = {"name": name or image, "newName": name and image, "newTag": tag, "digest": digest}
    return {field: value for field, value in fields.items() if value not in ("", "*")}


def _convert_helm(fields: FieldReader, directory: Directory | None, application: str) -> JsonObject:
    files = fields.read_strings("valueFiles")
    if any("://" in path or path.startswith("$") or "*" in path for path in files):
        fields.add_problem(
            "valueFiles", "has a URL, a pattern or another source; list files of the repository"
        )
    elif directory:
        parents = "../" * directory.path.rstrip("/").count("/")
        files = [parents + path[1:] if path.startswith("/") else path for path in files]
    if fields.read("ignoreMissingValueFiles", False) and files:
        files = [path for path in files if not directory or directory.has_entry(path)]
        fields.add_note("ignoreMissingValueFiles", "each of helm.valuesFiles must exist from now on")
    text_values = _parse_values(fields)
    values = fields.read("valuesObject", dict[str, object]()) or text_values
    for parameter in fields.read_maps("parameters"):
        name, value = parameter.read("name", ""), parameter.read("value", "")
        if "[" in name or value.startswith("{"):
            parameter.add_problem("name", f"{name} sets a list; write the whole list in helm.values")
        path = [segment.replace("\\.", ".") for segment in re.split(r"(?<!\\)\.", name)]
        value = value.replace("\\,", ",")
        values = set_value(
            values, path, value if parameter.read("forceString", False) else _parse_set_value(value)
        )
    fields.reject("fileParameters", "is not supported; put the file's content in helm.values")
    fields.reject("skipCrds", "CRDs are always rendered; delete them with a patch in `overlay`")
    fields.reject("namespace", "the release's namespace is defaultNamespace; set that if it may differ")
    fields.reject("passCredentials", "list each host in source.credentials")
    for name in ("kubeVersion", "apiVersions"):
        fields.reject(name, _CLUSTER_FACTS_MESSAGE)
    fields.ignore("version", "skipTests", "skipSchemaValidation")
    release_name = fields.read("releaseName", "") or application
    return omit_empty({"releaseName": release_name, "valuesFiles": files, "values": values})


def _parse_values(fields: FieldReader) -> JsonObject:
    try:
        documents = load_documents(fields.read("values", ""), config=True)
    except KustodianError as error:
        fields.add_problem("values", f"is invalid YAML: {error.message}; correct it")
        return {}
    values = plain(documents[0].content) if documents else None
    if values is not None and not isinstance(values, dict):
        fields.add_problem("values", "must contain a map; correct it")
        return {}
    return values or {}


def _parse_set_value(text: str) -> object:
    """Return `text` with the type that `helm --set` gives it."""
    return int(text) if re.fullmatch("0|-?[1-9][0-9]{0,17}", text) else _SET_KEYWORDS.get(text.lower(), text)


def _convert_directory(fields: FieldReader, directory: Directory | None) -> JsonObject:
    recurse = fields.read("recurse", False)
    include, exclude = (_expand_braces(fields.read(name, "")) for name in ("include", "exclude"))
    selection = FileSelection(recurse, tuple(include), tuple(exclude))
    files = selection.find_files(*directory) if directory else []
    if fields.read_any("jsonnet") or any(path.endswith(".jsonnet") for path in files):
        fields.add_problem(
            "jsonnet", "Jsonnet is not evaluated; commit its output, or write a generator plugin"
        )
    fields.reject("disableExtensionFilter", "only .yaml, .yml and .json files are read; add a kustomization")
    return omit_empty({"recurse": recurse or None, "include": include, "exclude": exclude})


def _expand_braces(pattern: str) -> list[str]:
    """Return one pattern for each alternative of `pattern`, such as `{a,b}.yaml`."""
    if not (match := re.search(r"\{([^{}]*)\}", pattern)):
        return [pattern] if pattern else []
    prefix, suffix = pattern[: match.start()], pattern[match.end() :]
    return [result for option in match[1].split(",") for result in _expand_braces(prefix + option + suffix)]
