"""Accumulates the output of a kustomization: its resources, field tables and vars."""

from collections.abc import Iterable
from typing import NamedTuple

from kustodian.engine.field_tables import EMPTY_TABLES, FieldTables
from kustodian.engine.origin import ORIGIN_ANNOTATION
from kustodian.engine.resource import Resource, to_string_map
from kustodian.engine.resource_set import Resources
from kustodian.engine.schema import Schema
from kustodian.engine.variables import Variable
from kustodian.errors import BuildError, suggest_close_match
from kustodian.manifest.styles import quote_if_needed
from kustodian.manifest.values import JsonObject


class RenderedBase(NamedTuple):
    """The output of a base. It is immutable, so overlays and builds can share it."""

    resources: list[Resource]
    tables: FieldTables
    variables: list[Variable]


class ResourceAccumulator:
    """The mutable output of one kustomization and its components."""

    def __init__(self, schema: Schema) -> None:
        self.resources = Resources(schema)
        self.tables = EMPTY_TABLES
        self.variables: dict[str, Variable] = {}

    def to_base(self) -> RenderedBase:
        """Return the output as an immutable base. The accumulator must not be used afterwards."""
        return RenderedBase(self.resources.detach_all(), self.tables, list(self.variables.values()))

    def add_base(self, base: RenderedBase) -> None:
        """Add copies of the resources of `base`, and its field tables and vars."""
        for resource in base.resources:
            self.resources.add(resource.copy())
        self.tables = self.tables.merge(base.tables)
        self.add_variables(base.variables)

    def add_variables(self, variables: Iterable[Variable]) -> None:
        """Add `variables`, or raise if a name is already declared."""
        for variable in variables:
            if variable.name in self.variables:
                raise BuildError(
                    f"the var {variable.name} is declared twice: var names are global to a build"
                )
            self.variables[variable.name] = variable

    def merge_generated(self, generated: Resource) -> None:
        """Add `generated`, merge it into an existing resource or replace one, according to its `behavior`."""
        matches = self.resources.find_by_id(generated.id)
        if generated.behavior not in ("merge", "replace"):
            if matches:
                raise BuildError(f"{generated.id} already exists: set behavior to merge or replace")
            self.resources.add(generated)
        elif len(matches) == 1:
            _overwrite_resource(matches[0], generated)
        else:
            prefix = f"cannot {generated.behavior} {generated.id}"
            if matches:
                raise BuildError(f"{prefix}: {len(matches)} objects have or had that name")
            names = (
                resource.original_id.name for resource in self.resources if resource.kind == generated.kind
            )
            raise BuildError(
                f"{prefix}: not found in that namespace{suggest_close_match(generated.name, names)}"
            )


def _overwrite_resource(existing: Resource, generated: Resource) -> None:
    """Update `existing` from `generated`, keeping its position, name and previous ids."""
    annotations = existing.annotations | generated.annotations
    content = dict(generated.content)
    if generated.behavior == "merge":
        content |= _merge_data(existing, generated)
        annotations |= {key: value for key, value in existing.annotations.items() if key == ORIGIN_ANNOTATION}
    metadata = content["metadata"] | {
        "name": existing.name,
        "namespace": existing.namespace,
        "labels": _quote_values(existing.labels | generated.labels),
        "annotations": _quote_values(annotations),
    }
    content["metadata"] = {key: value for key, value in metadata.items() if value}
    existing.content = {key: value for key, value in content.items() if value is not None}
    existing.hash_substitutes = {**existing.hash_substitutes, **generated.hash_substitutes}
    existing.needs_hash &= generated.needs_hash


def _merge_data(existing: Resource, generated: Resource) -> JsonObject:
    """Return the data fields of `existing` updated from `generated`. An empty field is None."""
    new = {field: to_string_map(generated.get(field)) for field in ("data", "binaryData", "stringData")}
    old = {field: to_string_map(existing.get(field)) for field in new}
    # The API server prefers stringData, so a key left there would override its new value in data.
    old["stringData"] = {key: value for key, value in old["stringData"].items() if key not in new["data"]}
    fields: JsonObject = {field: _quote_values(old[field] | new[field]) or None for field in new}
    if generated.kind == "Secret":
        fields["type"] = generated.get("type") or existing.get("type") or "Opaque"
    return fields


def _quote_values(values: dict[str, str]) -> JsonObject:
    return {key: quote_if_needed(value) for key, value in values.items()}
