"""Converts rendered documents to the desired state that is sent to the API server, once per render."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import orjson

from kustodian.api import names
from kustodian.api.inheritance import INHERITED_COMMIT_PATHS, inherits_commit
from kustodian.api.names import NamespacedName
from kustodian.delivery.model.digest import KeyedHasher, encode_canonical_json
from kustodian.delivery.model.directives import (
    OWNER_ANNOTATION,
    ObjectDirectives,
    parse_directives,
    validate_directives,
)
from kustodian.delivery.model.normalize import normalize_object
from kustodian.delivery.model.order import Wave, get_wave
from kustodian.delivery.model.paths import FieldPath, find_changed_paths, remove_paths
from kustodian.errors import BuildError
from kustodian.kube.object_ref import BUILD, CRD, HORIZONTAL_POD_AUTOSCALER, JOB, GroupKind, ObjectRef
from kustodian.manifest.paths import lookup
from kustodian.manifest.redaction import SecretSet, collect_public_names, to_secret_set
from kustodian.manifest.values import JsonObject

# KEDA creates a HorizontalPodAutoscaler for each ScaledObject.
AUTOSCALER_KINDS = {HORIZONTAL_POD_AUTOSCALER, ("keda.sh", "ScaledObject")}
_CHILD_ANNOTATIONS = (
    names.APPROVE,
    names.REQUESTED_AT,
    names.ROLLBACK_COMMIT,
    names.TRACKED_COMMIT,
    names.TRACKED_REF,
    names.WEBHOOK_RECEIVED_AT,
)


@dataclass(frozen=True, slots=True)
class DesiredObject:
    """One rendered object, normalized and annotated with its owner."""

    ref: ObjectRef
    api_version: str
    content: bytes
    """The object as JSON, which is immutable and takes a tenth of the memory of a dict."""
    digest: str
    directives: ObjectDirectives
    base_name: str = ""
    """The name without its hash suffix, if a generator added one."""
    nondeterministic_paths: tuple[FieldPath, ...] = ()
    """The paths that differ between two renders of the same inputs."""
    job_digest: str = ""
    """For a Job, the digest of its name and spec."""
    defined_kind: GroupKind | None = None
    """For a CRD, the kind that it defines."""
    is_nondeterministic: bool = False
    """Whether the same inputs rendered different content before, at unknown paths."""
    has_replicas: bool = False
    """Whether the object sets `spec.replicas`."""

    @property
    def version(self) -> str:
        """The API version without the group."""
        return self.api_version.rpartition("/")[2]

    @property
    def wave(self) -> Wave:
        """The wave in which the object is applied."""
        return get_wave(self.ref, self.directives)

    def decode_document(self) -> JsonObject:
        """Return a new mutable copy of the object."""
        document: JsonObject = orjson.loads(self.content)
        return document

    def __repr__(self) -> str:
        return f"DesiredObject({self.ref})"


@dataclass(frozen=True)
class DesiredState:
    """The objects of one render."""

    objects: dict[ObjectRef, DesiredObject]
    digest: str
    unsupported_hooks: tuple[DesiredObject, ...] = ()
    """The hooks that are never applied. They are not in `objects`."""
    duplicate_entries: dict[ObjectRef, list[str]] = field(default_factory=dict)
    """The duplicate list entries that normalization removed."""
    unresolved_kinds: frozenset[tuple[str, str]] = frozenset()
    """The API versions and kinds that discovery did not resolve, which are assumed to be namespaced."""
    secrets: SecretSet = field(default_factory=SecretSet, repr=False)
    """The values to redact from messages."""
    is_complete: bool = True
    """False for a subset of a render, where a missing object must not be pruned."""

    @cached_property
    def public_names(self) -> set[str]:
        """The kinds, namespaces and names of `objects`, which are never redacted."""
        return collect_public_names(self.objects)

    @cached_property
    def nondeterministic_refs(self) -> list[ObjectRef]:
        """The objects that differ between renders of the same inputs."""
        return [
            ref
            for ref, item in self.objects.items()
            if item.nondeterministic_paths or item.is_nondeterministic
        ]

    @cached_property
    def autoscaled_targets(self) -> frozenset[tuple[str, str, str]]:
        """The kind, namespace and name of the scale target of each autoscaler in `objects`."""
        targets = (
            (ref.namespace, lookup(item.decode_document(), ("spec", "scaleTargetRef")))
            for ref, item in self.objects.items()
            if ref.group_kind in AUTOSCALER_KINDS
        )
        return frozenset(
            (str(target.get("kind", "Deployment")), namespace, str(target.get("name")))
            for namespace, target in targets
            if isinstance(target, dict)
        )


def collect_kinds(documents: Iterable[JsonObject]) -> set[tuple[str, str]]:
    """Return the distinct API versions and kinds of `documents`."""
    return {(str(document.get("apiVersion", "")), str(document.get("kind", ""))) for document in documents}


def get_defined_kind(crd: JsonObject) -> GroupKind:
    """Return the group and kind that `crd` defines."""
    return str(lookup(crd, ("spec", "group"))), str(lookup(crd, ("spec", "names", "kind")))


def get_parent_excluded_paths(child: ObjectRef, parent: NamespacedName) -> list[FieldPath]:
    """Return the paths of the rendered build `child` that `parent`, which renders it, never writes."""
    paths: list[FieldPath] = [("metadata", "annotations", name) for name in _CHILD_ANNOTATIONS]
    # A commit cannot contain its own SHA, so a build that renders itself does not write its source.
    return (
        [*paths, ("spec", "source"), ("metadata", "annotations", names.PARENT_COMMIT)]
        if child == ObjectRef.from_build_key(parent)
        else paths
    )


def build_desired_state(
    documents: Sequence[JsonObject],
    build_key: NamespacedName,
    hasher: KeyedHasher,
    scopes: Mapping[GroupKind, bool],
    base_names: Mapping[int, str],
    secrets: frozenset[str],
    second_render: Sequence[JsonObject] = (),
    *,
    default_namespace: str = "",
) -> DesiredState:
    """Build the desired state of the build `build_key` from `documents`, which are modified in place.

    `scopes` has whether each kind is namespaced, and `base_names` the names of generated objects without
    their hash suffix, by index. `second_render`, of the same inputs, reveals nondeterministic paths.
    An object that names no namespace gets `default_namespace`, or else that of `build_key`.
    """
    paths_by_index = (
        dict(enumerate(map(_find_nondeterministic_paths, documents, second_render, strict=True)))
        if len(second_render) == len(documents)
        else {}
    )
    scopes = {
        get_defined_kind(document): lookup(document, ("spec", "scope")) != "Cluster"
        for document in documents
        if document.get("kind") == CRD[1]
    } | dict(scopes)
    objects: dict[ObjectRef, DesiredObject] = {}
    hooks, duplicate_entries, unresolved_kinds = [], {}, set()
    for index, document in enumerate(documents):
        ref = _normalize_identity(document, default_namespace or build_key.namespace, scopes)
        if ref.group_kind not in scopes:
            unresolved_kinds.add((document["apiVersion"], ref.kind))
        try:
            if duplicates := normalize_object(ref, document):
                duplicate_entries[ref] = duplicates
            item = _build_desired_object(
                ref, document, build_key, hasher, base_names.get(index, ""), paths_by_index.get(index, ())
            )
        except BuildError as error:
            raise BuildError(f"{ref}: {error.message}") from None
        if item.directives.unsupported_hook:
            hooks.append(item)
        elif objects.setdefault(ref, item) is not item:
            raise BuildError(f"{ref} is rendered twice; remove one of the duplicates")
    digest = hasher.hash_value(
        sorted(_get_commit_independent_digest(item, hasher) for item in objects.values())
    )
    return DesiredState(
        objects, digest, tuple(hooks), duplicate_entries, frozenset(unresolved_kinds), to_secret_set(secrets)
    )


def _get_commit_independent_digest(item: DesiredObject, hasher: KeyedHasher) -> str:
    """Return the digest of `item` without an inherited commit, so that a revert renders an equal state."""
    if item.ref.group_kind == BUILD and inherits_commit(document := item.decode_document()):
        return hasher.hash_value(remove_paths(document, INHERITED_COMMIT_PATHS))
    return item.digest


def _find_nondeterministic_paths(first: JsonObject, second: JsonObject) -> list[FieldPath]:
    return [path for path in find_changed_paths(first, second) if path != ("metadata", "name")]


def _normalize_identity(
    document: JsonObject, default_namespace: str, scopes: Mapping[GroupKind, bool]
) -> ObjectRef:
    """Validate the metadata of `document`, set or remove its namespace per `scopes`, and return its ref."""
    metadata = document.get("metadata")
    identity = [lookup(document, path) for path in (("apiVersion",), ("kind",), ("metadata", "name"))]
    if not isinstance(metadata, dict) or not all(isinstance(value, str) and value for value in identity):
        label = " ".join(str(value) for value in identity if isinstance(value, str | int))
        raise BuildError(f"the object {label} needs an apiVersion, a kind and a metadata.name, as strings")
    if scopes.get(ObjectRef.from_object(document).group_kind, True):
        metadata["namespace"] = metadata.get("namespace") or default_namespace
    else:
        metadata.pop("namespace", None)
    ref = ObjectRef.from_object(document)
    for name, expected_type in (("namespace", str), ("labels", dict), ("annotations", dict)):
        if not isinstance(metadata.get(name) or expected_type(), expected_type):
            raise BuildError(
                f"{ref}: metadata.{name} must be a {'string' if expected_type is str else 'map'}"
            )
    if ref.name in (".", "..") or ref.namespace in (".", "..") or "/" in ref.name + ref.namespace:
        raise BuildError(f'{ref}: a name cannot be "." or "..", or contain a "/"')
    return ref


def _build_desired_object(
    ref: ObjectRef,
    document: JsonObject,
    build_key: NamespacedName,
    hasher: KeyedHasher,
    base_name: str,
    nondeterministic_paths: Collection[FieldPath],
) -> DesiredObject:
    metadata = document["metadata"]
    validate_directives(metadata)
    metadata["annotations"] = (metadata.get("annotations") or {}) | {OWNER_ANNOTATION: str(build_key)}
    if ref.group_kind == BUILD:
        document = remove_paths(document, get_parent_excluded_paths(ref, build_key))
    paths = tuple(_normalize_path(path, document) for path in nondeterministic_paths)
    deterministic_part = remove_paths(document, paths)
    try:
        content = encode_canonical_json(document)
    except orjson.JSONEncodeError as error:
        raise BuildError(f"cannot be encoded as JSON: {error}") from None
    return DesiredObject(
        ref=ref,
        api_version=document["apiVersion"],
        # Copy the bytes: orjson returns its whole buffer, which is far larger than a small document.
        content=bytes(memoryview(content)),
        digest=hasher.hash_value(deterministic_part) if paths else hasher.hash_bytes(content),
        directives=parse_directives(metadata),
        base_name=base_name,
        nondeterministic_paths=paths,
        job_digest=hasher.hash_value((ref, deterministic_part.get("spec"))) if ref.group_kind == JOB else "",
        has_replicas=lookup(document, ("spec", "replicas")) is not None,
        defined_kind=get_defined_kind(document) if ref.group_kind == CRD else None,
    )


def _normalize_path(path: FieldPath, document: JsonObject) -> FieldPath:
    """Return where `path` is in the normalized `document`, whose `stringData` has moved to `data`."""
    return ("data", *path[1:]) if path[0] == "stringData" and "stringData" not in document else path
