"""Converts the source of a Kustomization to `spec.source` and `spec.track`."""

import posixpath
import re

from kustodian.manifest.paths import lookup
from kustodian.manifest.values import JsonObject
from kustodian.migration.context import MigrationContext
from kustodian.migration.conversion import Conversion, FieldReader, omit_empty
from kustodian.migration.objects import InputObject, ObjectIndex, ObjectKey

_COPY_PATTERN = re.compile(r"@([\w-]+)/([^*?\[,]*?)/?\*\* @artifact/?(.*?)/?")


def find_repository(index: ObjectIndex, kustomization: InputObject) -> tuple[ObjectKey, str]:
    """Return the source of `kustomization`, and the directory in it that the artifact starts at.

    An ExternalArtifact resolves to a GitRepository if it is only a part of one directory of it.
    """
    key = _get_reference_key(kustomization.get("spec", "sourceRef"), kustomization.key.namespace)
    for generator in index.list_objects("ArtifactGenerator") if key.kind == "ExternalArtifact" else ():
        for artifact in generator.get("spec", "artifacts") or ():
            if _is_artifact_of(artifact, generator, key):
                origins = {_find_copy_origin(generator, rule) for rule in artifact.get("copy") or ()}
                if len(origins) == 1 and (origin := origins.pop()):
                    return origin
    return key, ""


def convert_source(
    context: MigrationContext, conversion: Conversion, fields: FieldReader
) -> JsonObject | None:
    """Return a spec with `source` and `track` for the Kustomization `fields`, or None if there is no git."""
    origin = conversion.origin
    fields.read_map("sourceRef").ignore("apiVersion", "kind", "name", "namespace")
    key, root = find_repository(context.index, origin)
    if key.kind != "GitRepository":
        message = f"{key} is not a directory of a git repository; leave it to Flux, or move it to git"
        fields.add_problem("sourceRef", message)
        return None
    if not (repository := context.index.objects.get(key)):
        fields.add_problem("sourceRef", f"{key} is not in the input; add its file, or read the cluster")
        return None
    if repository.problem:
        fields.add_problem("sourceRef", f"{key} {repository.problem}")

    git = conversion.read_spec(repository)
    ref, semver, commit = _convert_ref(git.read_map("ref"))
    revision = origin.get("status", "lastAppliedOriginRevision") or origin.get(
        "status", "lastAppliedRevision"
    )
    source = {
        "url": git.read("url", ""),
        "path": posixpath.normpath(f"{root}/{fields.read('path', '')}".lstrip("/")),
        "ref": ref,
        "commit": context.select_commit(conversion, revision) or commit,
        "secretRef": git.read("secretRef", dict[str, str]()),
    }
    spec = {
        "source": omit_empty(source),
        "track": omit_empty({"interval": git.read("interval", ""), "semver": semver}),
    }
    if source["secretRef"] and key.namespace != origin.key.namespace:
        git.add_problem(
            "secretRef", f"a build reads only its own namespace; copy it to {origin.key.namespace}"
        )
    if git.read("provider", "generic") not in ("generic", "github"):
        git.add_problem("provider", "cloud identities are not supported; put a token in source.secretRef")
    if git.read("suspend", False) and "commit" not in spec["source"]:
        git.add_problem("suspend", "the build would follow the ref; pass --pin, or resume the source")
    git.reject("verify", "signatures are not verified; require signed commits in the forge, or stay on Flux")
    git.reject("include", "is not supported; use a git submodule or a remote base")
    git.reject("proxySecretRef", "is not supported; set HTTPS_PROXY for the operator")
    git.reject("serviceAccountName", "cloud identities are not supported; put a token in source.secretRef")
    git.ignore("timeout", "recurseSubmodules", "gitImplementation", "accessFrom")
    for name in ("ignore", "sparseCheckout"):
        # A kustomization names its files, so omitting others from the artifact does not change its render.
        if git.read_any(name):
            directory = context.repositories.find_directory(spec)
            if not (directory and directory.has_kustomization):
                git.add_problem(name, "may hide files of the path; list any in source.directory.exclude")
    git.report_unread()
    return spec


def _convert_ref(fields: FieldReader) -> tuple[str, str, str]:
    """Return the ref, the semver range and the commit that Flux's precedence selects from `fields`."""
    branch, tag, semver, name, commit = (
        fields.read(field, "") for field in ("branch", "tag", "semver", "name", "commit")
    )
    if commit:
        return branch, "", commit
    if name:
        return name, "", ""
    if semver:
        return "", semver, ""
    return f"refs/tags/{tag}" if tag else branch or "master", "", ""


def _is_artifact_of(artifact: JsonObject, generator: InputObject, key: ObjectKey) -> bool:
    """Return whether the entry `artifact` of `generator` produces `key`. `{name}` is a path capture."""
    template = f"{artifact.get('namespace') or generator.key.namespace}/{artifact.get('name')}"
    pattern = "[^/]+".join(map(re.escape, re.split(r"\{\w+\}", template)))
    return bool(re.fullmatch(pattern, f"{key.namespace}/{key.name}"))


def _find_copy_origin(generator: InputObject, rule: JsonObject) -> tuple[ObjectKey, str] | None:
    """Return the source and the directory that `rule` maps to the root of its artifact, if it only copies."""
    match = _COPY_PATTERN.fullmatch(f"{rule.get('from')} {rule.get('to')}")
    if not match or rule.keys() - {"from", "to"}:
        return None
    alias, source_path, artifact_path = match.groups()
    if artifact_path and not f"/{source_path}".endswith(f"/{artifact_path}"):
        return None
    root = source_path.removesuffix(artifact_path)
    for reference in () if "{" in root else generator.get("spec", "sources") or ():
        if reference.get("alias") == alias:
            return _get_reference_key(reference, generator.key.namespace), root
    return None


def _get_reference_key(reference: object, namespace: str) -> ObjectKey:
    kind, name = (str(lookup(reference, (field,), "")) for field in ("kind", "name"))
    return ObjectKey(kind, str(lookup(reference, ("namespace",)) or namespace), name)
