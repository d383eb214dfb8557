"""The `crds` field: OpenAPI definitions whose extensions declare the fields that hold labels and names."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from kustodian.engine.field_specs import FieldSpec, FieldSpecs
from kustodian.engine.field_tables import FieldTables, ReferenceTarget
from kustodian.errors import BuildError
from kustodian.manifest.paths import lookup
from kustodian.manifest.values import JsonObject

MAX_FIELDS = 100_000

_TABLE_BY_EXTENSION = {
    "x-kubernetes-annotation": "common_annotations",
    "x-kubernetes-label-selector": "common_labels",
    "x-kubernetes-identity": "name_prefix",
}
_OBJECT_REF_PREFIX = "x-kubernetes-object-ref-"


def extract_field_tables(definitions: Any) -> FieldTables:
    """Return the field specs and name references that the extensions in `definitions` declare."""
    if not isinstance(definitions, dict) or not all(
        isinstance(definition, dict | None) for definition in definitions.values()
    ):
        raise BuildError(
            "crds requires OpenAPI definitions by name; list a CustomResourceDefinition under resources"
        )
    specs_by_table = defaultdict(list)
    targets = []
    for name in definitions:
        if not _get_properties(definitions, name).keys() >= {"apiVersion", "kind", "metadata"}:
            continue
        kind = name.rpartition(".")[2]
        for field_count, (path, field) in enumerate(_iter_fields(definitions, [name], "")):
            if field_count > MAX_FIELDS:
                raise BuildError(f"{name} has more than {MAX_FIELDS:,} fields, which is the limit")
            for extension, table in _TABLE_BY_EXTENSION.items():
                if isinstance(field.get(extension), str):
                    specs_by_table[table].append(FieldSpec(kind=kind, path=path))
            version = field.get(_OBJECT_REF_PREFIX + "api-version")
            target_kind = field.get(_OBJECT_REF_PREFIX + "kind")
            if isinstance(version, str) and isinstance(target_kind, str):
                name_key = field.get(_OBJECT_REF_PREFIX + "name-key", "name")
                referrers = FieldSpecs([FieldSpec(kind=kind, path=f"{path}/{name_key}")])
                targets.append(ReferenceTarget(version=version, kind=target_kind, field_specs=referrers))
    tables = {table: FieldSpecs(specs) for table, specs in specs_by_table.items()}
    return FieldTables(**tables, name_reference=targets)


def _get_properties(definitions: JsonObject, name: str) -> JsonObject:
    properties = lookup(definitions, [name, "Schema", "properties"]) or lookup(
        definitions, [name, "schema", "properties"]
    )
    return properties if isinstance(properties, dict) else {}


def _iter_fields(
    definitions: JsonObject, type_stack: list[str], prefix: str
) -> Iterator[tuple[str, JsonObject]]:
    """Yield the path and definition of each field of the last type in `type_stack`, recursively."""
    for name, field in _get_properties(definitions, type_stack[-1]).items():
        if isinstance(field, dict):
            yield prefix + name, field
            field_type = field.get("$ref")
            if isinstance(field_type, str) and field_type not in type_stack:
                yield from _iter_fields(definitions, [*type_stack, field_type], f"{prefix}{name}/")
