"""Determines which fields keep their live value during an apply, and which manager changed the others."""

from collections.abc import Collection, Iterable

from kustodian.api import names
from kustodian.api.tracking import overrides_parent_commit
from kustodian.delivery.model.desired import DesiredObject
from kustodian.delivery.model.field_managers import (
    get_apply_entry,
    get_managed_fields,
    is_applied_by,
    is_scale_entry,
)
from kustodian.delivery.model.paths import (
    FieldPath,
    PathSet,
    has_path,
    parse_json_pointer,
    remove_paths,
)
from kustodian.kube.managed_fields import (
    FieldResolver,
    ManagedFieldPath,
    include_ancestors,
    parse_fields_v1,
)
from kustodian.kube.object_ref import BUILD, ObjectRef
from kustodian.manifest.paths import lookup
from kustodian.manifest.values import JsonObject


def get_replicas_paths(live: JsonObject) -> list[FieldPath]:
    """Return the paths of the replica count of `live`. A custom resource may have it at any path."""
    entries = filter(is_scale_entry, get_managed_fields(live["metadata"]))
    return [path for entry in entries for path in _get_owned_leaf_paths(entry, live)] or [
        ("spec", "replicas")
    ]


def get_preserved_paths(
    item: DesiredObject, live: JsonObject, pointers: Iterable[str], manager: str
) -> list[FieldPath]:
    """Return the paths of `live` that applying `item` as `manager` must not change.

    These are the ignored `pointers`, nondeterministic values, and the manual pin of a child build.
    """
    paths = [parse_json_pointer(pointer, live) for pointer in pointers]
    paths += (path for path in item.nondeterministic_paths if has_path(live, path))
    if item.ref.group_kind == BUILD and _has_manual_pin(item, live):
        paths += [("spec", "source", "commit"), ("spec", "source", "pins")]
    if item.is_nondeterministic:
        # A field that the build still owns has its applied value: changing a field transfers its ownership.
        paths += _get_owned_leaf_paths(get_apply_entry(live["metadata"], manager), live)
    return paths


def preserve_live_values(
    body: JsonObject, live: JsonObject, paths: Collection[FieldPath], manager: str
) -> JsonObject:
    """Return an apply body, derived from `body`, that leaves `paths` of `live` unchanged. Modifies `body`.

    A field that another manager owns is omitted. A field that only `manager` owns is sent with its live
    value, because the API server would reset it otherwise.
    """
    if not paths:
        return body
    own_fields: set[ManagedFieldPath] = set()
    other_fields: set[ManagedFieldPath] = set()
    for entry in get_managed_fields(live["metadata"]):
        (own_fields if is_applied_by(entry, manager) else other_fields).update(parse_fields_v1(entry))
    own_paths = PathSet(_resolve_paths(own_fields, live))
    other_paths = _resolve_paths(other_fields - include_ancestors(own_fields), live)
    omitted_paths, copied_paths = [], []
    for path in paths:
        if not has_path(live, path):
            omitted_paths.append(path)
        elif has_path(body, path) or own_paths.has_descendant(path):
            _set_value_in_place(body, path, lookup(live, path))
            copied_paths.append(path)
    omitted_paths += filter(PathSet(copied_paths).has_ancestor, other_paths)
    result: JsonObject = remove_paths(body, omitted_paths)
    # Applying an empty map takes ownership of it, which would cost a write that changes no value.
    while emptied_paths := [
        path[:-1] for path in omitted_paths if lookup(result, path[:-1]) == {} and has_path(live, path)
    ]:
        result, omitted_paths = remove_paths(result, emptied_paths), emptied_paths
    return result


def is_suspended_externally(live: JsonObject, manager: str) -> bool:
    """Return whether `live` is a build that a field manager other than `manager` has suspended.

    A parent build may resume a child that it suspended itself, but must not override a user's suspension.
    """
    if ObjectRef.from_object(live).group_kind != BUILD or lookup(live, ("spec", "suspend")) is not True:
        return False
    return ("f:spec", "f:suspend") not in parse_fields_v1(get_apply_entry(live["metadata"], manager))


def find_conflicting_manager(live: JsonObject, changed_paths: Collection[FieldPath], manager: str) -> str:
    """Return the most recent field manager of `live`, other than `manager`, that owns one of `changed_paths`.

    Return an empty string if there is none, as for a field that was removed.
    """
    entries, changed = get_managed_fields(live["metadata"]), PathSet(changed_paths)
    for entry in sorted(entries, key=lambda entry: entry.get("time", ""), reverse=True):
        if is_applied_by(entry, manager) or entry.get("subresource") == "status":
            continue
        if any(map(changed.overlaps, _get_owned_leaf_paths(entry, live))):
            return str(entry.get("manager"))
    return ""


def _has_manual_pin(item: DesiredObject, live: JsonObject) -> bool:
    """Return whether a user set the commit of `live`, a child build whose manifest is `item`."""
    commit, annotations = (
        lookup(live, ("spec", "source", "commit")),
        live["metadata"].get("annotations") or {},
    )
    if not commit or overrides_parent_commit(commit, annotations):
        return bool(commit)
    # A commit that the parent itself set is removed when the manifest changes to `track`.
    manifest_spec = lookup(item.decode_document(), ("spec",)) or {}
    is_tracked = lookup(manifest_spec, ("track",)) is not None and not lookup(
        manifest_spec, ("source", "commit")
    )
    was_tracked = lookup(live, ("spec", "track")) is not None and names.PARENT_COMMIT not in annotations
    return is_tracked and was_tracked and commit != annotations.get(names.TRACKED_COMMIT)


def _get_owned_leaf_paths(entry: JsonObject, live: JsonObject) -> list[FieldPath]:
    fields = parse_fields_v1(entry)
    return _resolve_paths(fields - include_ancestors(field[:-1] for field in fields), live)


def _resolve_paths(fields: Iterable[ManagedFieldPath], live: JsonObject) -> list[FieldPath]:
    return list(filter(None, map(FieldResolver(live).resolve_path, fields)))


def _set_value_in_place(body: JsonObject, path: FieldPath, value: object) -> None:
    """Set `path` of `body` to `value`, creating missing maps. Do nothing if a list item is missing."""
    *parent_path, last_segment = path
    node = body
    for segment in parent_path:
        is_map_key = isinstance(node, dict) and isinstance(segment, str)
        node = node.setdefault(str(segment), {}) if is_map_key else lookup(node, (segment,))
    if has_path(node, (last_segment,)) or (isinstance(node, dict) and isinstance(last_segment, str)):
        node[last_segment] = value  # type: ignore[index]
