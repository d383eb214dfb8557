"""The OpenAPI schema of a build: which kinds are cluster-scoped, and which lists merge by key."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from kustodian.engine import schema_tables
from kustodian.manifest.identity import ResourceId
from kustodian.manifest.paths import lookup
from kustodian.manifest.values import JsonObject

CLUSTER_SCOPE = "_non_namespaceable_"
"""The scope of a cluster-scoped kind. A target's `namespace` is matched against this string."""

ANY_FIELD = "*"
_GVK_EXTENSION = "x-kubernetes-group-version-kind"

MergeSchema = tuple[str | None, tuple[str, ...] | None]
"""The type name of a field or of its items, and the merge keys if it is a list that merges."""

_TypeTable = dict[str, dict[str, MergeSchema]]


class SchemaHint(NamedTuple):
    """The merge schema that a comment declares for the lists named `field` in a document."""

    line: int
    field: str
    merge_schema: MergeSchema


# Kustomize added these two in 5.8.2.
_CLUSTER_SCOPED = schema_tables.CLUSTER_SCOPED | {
    "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy",
    "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicyBinding",
}


class SchemaTables(NamedTuple):
    """An OpenAPI document, reduced to the fields that contain a list that merges."""

    cluster_scoped: frozenset[str]
    kinds: Mapping[str, str]
    types: Mapping[str, Mapping[str, MergeSchema]]


class Schema:
    """The schema of a build. The first `openapi` field selects it, and later ones extend it."""

    def __init__(self) -> None:
        self._tables = SchemaTables(_CLUSTER_SCOPED, schema_tables.KINDS, schema_tables.TYPES)
        self._scope_cache: dict[tuple[str, ...], tuple[bool, bool]] = {}
        self.is_selected = False
        self.is_custom = False
        """Whether an OpenAPI document has replaced or extended the built-in schema."""
        self.lookup_count = 0
        """The number of lookups for which kustomize would load its built-in schema."""

    def select(self, openapi: JsonObject | None) -> None:
        """Replace the built-in schema with `openapi`, or extend it if it has been used. None keeps it."""
        self.is_selected = True
        if openapi is not None:
            self.is_custom = True
            old, new = self._tables, reduce_openapi(openapi)
            if self.lookup_count:
                new = new._replace(kinds={**old.kinds, **new.kinds}, types={**old.types, **new.types})
            self._tables = new._replace(cluster_scoped=old.cluster_scoped | new.cluster_scoped)
            self._scope_cache.clear()

    def extend(self, openapi: JsonObject) -> None:
        """Add the kinds of `openapi`. One that an earlier document defines keeps that definition."""
        first, last = self._tables, reduce_openapi(openapi)
        if self.is_custom:
            first, last = last, first
        self._tables = SchemaTables(
            first.cluster_scoped | last.cluster_scoped,
            {**first.kinds, **last.kinds},
            {**first.types, **last.types},
        )
        self.is_selected = self.is_custom = True
        self._scope_cache.clear()

    def get_scope(self, resource_id: ResourceId) -> str:
        """Return `CLUSTER_SCOPE` or the effective namespace of `resource_id`. Unknown kinds have one."""
        flags = self._scope_cache.get(resource_id[:3])
        if flags is None:
            gvk = f"{resource_id.api_version}/{resource_id.kind}"
            flags = gvk in self._tables.cluster_scoped, gvk not in schema_tables.KINDS
            self._scope_cache[resource_id[:3]] = flags
        is_cluster_scoped, is_unknown = flags
        self.lookup_count += is_unknown
        return CLUSTER_SCOPE if is_cluster_scoped else resource_id.namespace or "default"

    def get_type_name(self, content: JsonObject) -> str | None:
        """Return the OpenAPI type name of the object `content`, or None if its kind is unknown."""
        self.lookup_count += 1
        return self._tables.kinds.get(f"{content.get('apiVersion')}/{content.get('kind')}")

    def get_fields(self, type_name: str | None) -> Mapping[str, MergeSchema]:
        """Return the merge schemas of the fields of `type_name`. The key `*` covers unlisted fields."""
        return self._tables.types.get(type_name or "", {})


def reduce_openapi(openapi: JsonObject) -> SchemaTables:
    """Extract the scopes and merge keys from the OpenAPI v2 document `openapi`."""
    types: _TypeTable = {}
    kinds = {}
    for name, definition in _as_map(openapi.get("definitions")).items():
        _collect_types(name, _as_map(definition), types)
        for gvk in lookup(definition, [_GVK_EXTENSION]) or ():
            kinds[_format_gvk(gvk)] = name
    paths = {
        path: lookup(item, ["get", _GVK_EXTENSION]) for path, item in _as_map(openapi.get("paths")).items()
    }
    served = {_format_gvk(gvk) for gvk in paths.values() if gvk}
    namespaced = {_format_gvk(gvk) for path, gvk in paths.items() if gvk and "namespaces/{namespace}" in path}
    return SchemaTables(frozenset(served - namespaced), kinds, _filter_mergeable_types(types))


def get_merge_schema(definition: JsonObject) -> MergeSchema:
    """Return the merge schema of the OpenAPI field `definition`."""
    return _collect_types("", definition, {}), _get_merge_keys(definition)


def _collect_types(name: str, definition: JsonObject, types: _TypeTable) -> str:
    """Add the type of `definition` and its nested types to `types`, and return its name."""
    if "$ref" in definition:
        return str(definition["$ref"]).removeprefix("#/definitions/")
    if "items" in definition:
        return _collect_types(name, _as_map(definition["items"]), types)
    fields = {ANY_FIELD: definition.get("additionalProperties"), **_as_map(definition.get("properties"))}
    types[name] = {
        key: (_collect_types(f"{name}.{key}", field, types), _get_merge_keys(field))
        for key, field in fields.items()
        if isinstance(field, dict)
    }
    return name


def _get_merge_keys(field: JsonObject) -> tuple[str, ...] | None:
    if "merge" not in str(field.get("x-kubernetes-patch-strategy")).split(","):
        return None
    keys = field.get("x-kubernetes-list-map-keys") or [field.get("x-kubernetes-patch-merge-key")]
    return tuple(str(key) for key in keys if key)


def _filter_mergeable_types(types: _TypeTable) -> _TypeTable:
    """Return the `types` and fields that contain a list that merges, by iterating to a fixed point."""
    mergeable: set[str | None] = set()
    while True:
        filtered = {
            name: {
                key: (field_type if field_type in mergeable else None, merge_keys)
                for key, (field_type, merge_keys) in fields.items()
                if merge_keys is not None or field_type in mergeable
            }
            for name, fields in types.items()
        }
        nonempty = {name for name, fields in filtered.items() if fields}
        if nonempty <= mergeable:
            return {name: fields for name, fields in filtered.items() if fields}
        mergeable |= nonempty


def _format_gvk(gvk: Any) -> str:
    return "/".join(str(value) for key in ("group", "version", "kind") if (value := lookup(gvk, [key])))


def _as_map(node: Any) -> JsonObject:
    return node if isinstance(node, dict) else {}
