"""Converts a resource's build state to and from the internal annotations that kustomize passes to plugins.

Exec plugins read, copy and drop these annotations, so the round trip must match kustomize's exactly.
"""

from collections.abc import Mapping

from kustodian.engine.internal_annotations import INTERNAL_ANNOTATION_PREFIX, restore_name_history
from kustodian.sdk import JsonObject, Resource, Schema, dump_documents

_PREVIOUS_ID_KEYS = [
    f"{INTERNAL_ANNOTATION_PREFIX}previous{field}" for field in ("Kinds", "Namespaces", "Names")
]
_PREFIXES_KEY, _SUFFIXES_KEY = (
    f"{INTERNAL_ANNOTATION_PREFIX}prefixes",
    f"{INTERNAL_ANNOTATION_PREFIX}suffixes",
)
_HASH_KEY, _BEHAVIOR_KEY = (
    f"{INTERNAL_ANNOTATION_PREFIX}needsHashSuffix",
    f"{INTERNAL_ANNOTATION_PREFIX}generatorBehavior",
)
_HELM_KEY = f"{INTERNAL_ANNOTATION_PREFIX}helm-generated"
_PATH_KEYS = ("config.kubernetes.io/path", f"{INTERNAL_ANNOTATION_PREFIX}path")
_ID_KEY = "kustomize.config.k8s.io/id"

INDEX_ANNOTATIONS = {
    "config.kubernetes.io/index": 0,
    f"{INTERNAL_ANNOTATION_PREFIX}index": 0,
    f"{INTERNAL_ANNOTATION_PREFIX}annotations-migration-resource-id": 0,
    f"{INTERNAL_ANNOTATION_PREFIX}id": 1,
    "config.k8s.io/id": 1,
}
"""The annotations that number the items of a `ResourceList`, each with its start value."""


def add_internal_annotations(resource: Resource, schema: Schema) -> JsonObject:
    """Return the content of `resource` with its build state as annotations, as a transformer receives it."""
    previous_ids = resource.previous_ids
    columns = (
        [previous.kind for previous in previous_ids],
        map(schema.get_scope, previous_ids),
        [previous.name for previous in previous_ids],
    )
    id_fields = {field: value for field, value in resource.id._asdict().items() if value}
    annotations = {
        **dict(zip(_PREVIOUS_ID_KEYS, map(",".join, columns), strict=True)),
        **dict(flag.split("=", 1) for flag in resource.build_flags if flag.startswith(_PATH_KEYS)),
        _PREFIXES_KEY: ",".join(resource.prefixes),
        _SUFFIXES_KEY: ",".join(resource.suffixes),
        _HASH_KEY: "enabled" if resource.needs_hash else "",
        _BEHAVIOR_KEY: resource.behavior or ("unspecified" if resource.needs_hash else ""),
        _HELM_KEY: "true" if "helm" in resource.build_flags else "",
        _ID_KEY: dump_documents([id_fields]).decode(),
    }
    nonempty = {key: value for key, value in annotations.items() if value}
    return replace_annotations(resource.content, resource.annotations | nonempty)


def restore_build_state(resource: Resource, content: JsonObject) -> None:
    """Set `content`, a plugin's output, on `resource`, and move its internal annotations to build state."""
    resource.content = content
    restore_name_history(resource)
    annotations = resource.annotations
    resource.behavior = annotations.pop(_BEHAVIOR_KEY, "").removeprefix("unspecified")
    resource.build_flags = frozenset(
        [flag for flag in resource.build_flags if flag != "helm" and not flag.startswith(_PATH_KEYS)]
        + [f"{key}={annotations.pop(key)}" for key in _PATH_KEYS if key in annotations]
        + (["helm"] if annotations.pop(_HELM_KEY, "") else [])
    )
    for key in (*_PREVIOUS_ID_KEYS, _PREFIXES_KEY, _SUFFIXES_KEY, _HASH_KEY, _ID_KEY, *INDEX_ANNOTATIONS):
        annotations.pop(key, None)
    resource.content = replace_annotations(content, annotations)


def add_path_annotations(resource: Resource) -> JsonObject:
    """Return the content of `resource` with both path annotations set.

    Kustomize assigns a file path to each object that a KRM function returns, and the next function sees it.
    """
    annotations = resource.annotations
    default_path = f"{resource.namespace}/{resource.kind.lower()}_{resource.name}.yaml".removeprefix("/")
    path = annotations.get(_PATH_KEYS[1]) or annotations.get(_PATH_KEYS[0]) or default_path
    return replace_annotations(resource.content, annotations | dict.fromkeys(_PATH_KEYS, path))


def replace_annotations(content: JsonObject, annotations: Mapping[str, str]) -> JsonObject:
    """Return a shallow copy of `content` with `annotations`, omitting the field if there are none."""
    metadata = {key: value for key, value in (content.get("metadata") or {}).items() if key != "annotations"}
    return {**content, "metadata": metadata | ({"annotations": annotations} if annotations else {})}
