"""Transfers fields from other field managers to the build, so that its next apply removes unrendered ones.

A forced apply takes ownership only of the fields that it sets. A takeover removes the rest: fields that
kubectl added, fields that a previous deployment tool applied, and defaults that conflict with the render.
"""

from collections.abc import Collection
from dataclasses import dataclass

from kustodian.api import names
from kustodian.delivery.model.directives import FIELD_MANAGER_PREFIX, OWNER_ANNOTATION, PRESERVED_ANNOTATIONS
from kustodian.delivery.model.field_managers import (
    TakeoverScope,
    get_apply_entry,
    get_managed_fields,
    is_applied_by,
    is_deployment_tool,
    is_manual_edit,
)
from kustodian.delivery.model.paths import FieldPath, PathSet, remove_paths
from kustodian.kube.managed_fields import (
    FieldResolver,
    ManagedFieldPath,
    build_fields_v1,
    include_ancestors,
    merge_applied_values,
    parse_fields_v1,
)
from kustodian.manifest.paths import lookup
from kustodian.manifest.values import JsonObject

_OWNER_FIELD = ("f:metadata", "f:annotations", f"f:{OWNER_ANNOTATION}")
# Owns the preserved fields of previous managers, so that their names reappear only if they write again.
_PREDECESSOR_MANAGER = "before-kustodian"
_ALWAYS_PRESERVED_PATHS: tuple[FieldPath, ...] = (
    ("status",),
    ("metadata", "finalizers"),
    ("metadata", "ownerReferences"),
    ("spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt"),
    *(
        ("metadata", "annotations", name)
        for name in (*PRESERVED_ANNOTATIONS, names.APPROVE, names.REQUESTED_AT)
    ),
    *(("metadata", "labels", name) for name in PRESERVED_ANNOTATIONS),
)


@dataclass(frozen=True, slots=True)
class Takeover:
    """A transfer of field ownership that precedes an apply."""

    managed_fields: list[JsonObject]
    """The new managedFields of the object."""
    removes_fields: bool
    """Whether the apply removes a field that it would keep without the takeover."""


def plan_takeover(
    live: JsonObject,
    body: JsonObject,
    manager: str,
    scope: TakeoverScope,
    preserved_paths: Collection[FieldPath],
    incompatible_defaults: Collection[ManagedFieldPath] = (),
    *,
    keeps_manual_fields: bool = False,
) -> Takeover | None:
    """Compute the takeover that `manager` needs before it applies `body` to `live`, or None if it needs none.

    It takes `incompatible_defaults` and the fields of the managers in `scope`, except those at
    `preserved_paths` that `body` does not set. With `keeps_manual_fields`, kubectl is in no scope.
    """
    entries = get_managed_fields(live["metadata"])
    own_entry = get_apply_entry(live["metadata"], manager)
    preserved = PathSet((*_ALWAYS_PRESERVED_PATHS, *preserved_paths))
    live_fields, body_fields = FieldResolver(live), FieldResolver(body)
    # If managedFields is empty, the API server assigns every field to a manager that it creates.
    taken_fields = set(incompatible_defaults) if entries else {*incompatible_defaults, _OWNER_FIELD}
    removes_fields, revokes_ownership = bool(incompatible_defaults), False
    other_entries, predecessor_fields = [], set()
    for entry in entries:
        if entry is own_entry:
            continue
        is_in_scope = _is_in_scope(entry, scope) and not (keeps_manual_fields and is_manual_edit(entry))
        if not is_in_scope and (scope is TakeoverScope.KUBECTL or entry.get("subresource")):
            other_entries.append(entry)
            continue
        remaining_fields = set()
        for field in map(_normalize_field, parse_fields_v1(entry)):
            path = live_fields.resolve_path(field)
            if body_fields.resolve_path(field) is not None and (is_in_scope or not _is_container(path, live)):
                taken_fields.add(field)
            elif not is_in_scope or (path is not None and preserved.overlaps(path)):
                remaining_fields.add(field)
            elif path is None or scope is TakeoverScope.BACKUP_RESTORE:
                revokes_ownership = True
            else:
                taken_fields.add(field)
                removes_fields = True
        if entry.get("manager") == _PREDECESSOR_MANAGER or (is_in_scope and not is_manual_edit(entry)):
            predecessor_fields |= remaining_fields
            revokes_ownership |= is_in_scope
        elif remaining_fields:
            other_entries.append(_replace_fields(entry, remaining_fields))
    if not taken_fields and not revokes_ownership:
        return None
    if predecessor_fields:
        other_entries.append(
            _replace_fields(_build_entry(live, _PREDECESSOR_MANAGER, "Update"), predecessor_fields)
        )
    own_entry = own_entry or _build_entry(live, manager, "Apply")
    own_entry = _replace_fields(own_entry, taken_fields | parse_fields_v1(own_entry))
    return Takeover([own_entry, *other_entries], removes_fields)


def simulate_apply(live: JsonObject, body: JsonObject, takeover: Takeover | None, manager: str) -> JsonObject:
    """Return `live` as it would be after `takeover` and an apply of `body` by `manager`, before defaulting.

    These are two requests, so a single dry run cannot show their combined effect.
    """
    entries = takeover.managed_fields if takeover else get_managed_fields(live["metadata"])
    own_fields = parse_fields_v1(get_apply_entry({"managedFields": entries}, manager))
    other_field_sets = [parse_fields_v1(entry) for entry in entries if not is_applied_by(entry, manager)]
    shared_fields = include_ancestors(field for fields in other_field_sets for field in fields)
    live_fields, body_fields = FieldResolver(live), FieldResolver(body)
    removed_paths = (
        live_fields.resolve_path(field)
        for field in include_ancestors(own_fields) - shared_fields
        if body_fields.resolve_path(field) is None
    )
    remainder = remove_paths(live, [path for path in removed_paths if path])
    result: JsonObject = merge_applied_values(
        remainder, body, build_fields_v1(own_fields.union(*other_field_sets))
    )
    return result


def _is_in_scope(entry: JsonObject, scope: TakeoverScope) -> bool:
    if scope is TakeoverScope.KUBECTL or entry.get("subresource"):
        return is_manual_edit(entry)
    manager = str(entry.get("manager"))
    return (
        is_manual_edit(entry)
        or is_deployment_tool(entry)
        or manager.startswith(FIELD_MANAGER_PREFIX)
        or manager == "before-first-apply"
        or (scope is TakeoverScope.BACKUP_RESTORE and _OWNER_FIELD in parse_fields_v1(entry))
    )


def _normalize_field(field: ManagedFieldPath) -> ManagedFieldPath:
    """Map a `field` of a Secret's `stringData` to `data`, where the API server stores it."""
    return ("f:data", *field[1:]) if field[0] == "f:stringData" else field


def _is_container(path: FieldPath | None, live: JsonObject) -> bool:
    """Return whether `path` of `live` is a map or a list, in which its manager may own unrendered fields."""
    return isinstance(lookup(live, path or ()), dict | list)


def _build_entry(live: JsonObject, manager: str, operation: str) -> JsonObject:
    return {
        "manager": manager,
        "operation": operation,
        "apiVersion": live["apiVersion"],
        "fieldsType": "FieldsV1",
    }


def _replace_fields(entry: JsonObject, fields: set[ManagedFieldPath]) -> JsonObject:
    return entry | {"fieldsV1": build_fields_v1(fields)}
