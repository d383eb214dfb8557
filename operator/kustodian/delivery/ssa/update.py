"""Computes the requests that update an existing object. The dry run and the apply share this computation."""

from collections.abc import Collection
from dataclasses import dataclass

from kustodian.delivery.model.desired import DesiredObject, get_parent_excluded_paths
from kustodian.delivery.model.directives import parse_directives
from kustodian.delivery.model.field_managers import get_apply_entry, get_managed_fields
from kustodian.delivery.model.paths import PathSet, strip_server_fields
from kustodian.delivery.model.policy import DeliveryPolicy
from kustodian.delivery.model.update_options import UpdateOptions
from kustodian.delivery.ssa.api_versions import migrate_managed_fields
from kustodian.delivery.ssa.derived_fields import (
    find_outdated_defaults,
    has_derived_fields,
    reset_ip_family_policy,
)
from kustodian.delivery.ssa.ignore_rules import get_ignored_pointers
from kustodian.delivery.ssa.preserved_fields import (
    get_preserved_paths,
    get_replicas_paths,
    preserve_live_values,
)
from kustodian.delivery.ssa.takeover import Takeover, plan_takeover, simulate_apply
from kustodian.kube.managed_fields import (
    FieldResolver,
    ManagedFieldPath,
    include_ancestors,
    parse_fields_v1,
)
from kustodian.kube.object_ref import BUILD, SERVICE
from kustodian.manifest.values import JsonObject


@dataclass(frozen=True, slots=True)
class ObjectUpdate:
    """An apply body, and the requests that must precede it."""

    body: JsonObject
    takeover: Takeover | None
    depends_on_live: bool
    """Whether the update differs from a plain apply of the rendered object."""
    empties_collection: bool
    """Whether the last entry of a map or list of a custom resource is removed. Server-side apply would leave
    null in place of the empty collection, so the content is written with `build_json_patch` first."""


def build_update(
    policy: DeliveryPolicy, item: DesiredObject, live: JsonObject, options: UpdateOptions
) -> ObjectUpdate:
    """Build the update of `live` to `item`, with `options`."""
    ref, manager = item.ref, policy.field_manager
    stored, live = live, migrate_managed_fields(live, manager, force=options.has_conversion_error)
    preserved_paths = get_preserved_paths(item, live, get_ignored_pointers(item, policy.ignore), manager)
    if options.is_autoscaled:
        preserved_paths += get_replicas_paths(live)
    rendered = item.decode_document()
    body = reset_ip_family_policy(rendered, live, manager) if ref.group_kind == SERVICE else rendered
    body = preserve_live_values(body, live, preserved_paths, manager)
    excluded_paths = get_parent_excluded_paths(ref, policy.build_key) if ref.group_kind == BUILD else []
    keeps_manual_fields = (
        item.directives.keeps_manual_fields or parse_directives(live["metadata"]).keeps_manual_fields
    )

    def plan_removal(defaults: Collection[ManagedFieldPath]) -> Takeover | None:
        return plan_takeover(
            live,
            body,
            manager,
            options.takeover_scope,
            preserved_paths + excluded_paths,
            defaults,
            keeps_manual_fields=keeps_manual_fields,
        )

    takeover = plan_removal(options.incompatible_defaults)
    if has_derived_fields(ref.group_kind):
        applied = simulate_apply(live, body, takeover, manager)
        preserved, live_fields = PathSet(preserved_paths), FieldResolver(live)
        if outdated_defaults := [
            field
            for field in find_outdated_defaults(ref.group_kind, live, body, applied)
            if not preserved.overlaps(live_fields.resolve_path(field) or ())
        ]:
            takeover = plan_removal([*options.incompatible_defaults, *outdated_defaults])
    if live is not stored:
        entries = takeover.managed_fields if takeover else get_managed_fields(live["metadata"])
        takeover = Takeover(entries, removes_fields=True)
    empties_collection = ref.is_custom and _has_emptied_collection(live, body, takeover, manager)
    depends_on_live = bool(preserved_paths or takeover or empties_collection) or body is not rendered
    return ObjectUpdate(body, takeover, depends_on_live, empties_collection)


def build_json_patch(live: JsonObject, update: ObjectUpdate, manager: str) -> list[JsonObject]:
    """Return a JSON patch that gives `live` the content that it has after `update` by `manager`."""
    before = _index_by_pointer(live)
    after = _index_by_pointer(simulate_apply(live, update.body, update.takeover, manager))
    return [
        *({"op": "remove", "path": pointer} for pointer in before.keys() - after.keys()),
        *({"op": "add", "path": pointer, "value": value} for pointer, value in after.items()),
    ]


def _index_by_pointer(document: JsonObject) -> JsonObject:
    """Return the top-level fields and the metadata fields of `document`, by JSON pointer."""
    document = strip_server_fields(document)
    top_level_fields = {f"/{name}": value for name, value in document.items() if name != "metadata"}
    return top_level_fields | {f"/metadata/{name}": value for name, value in document["metadata"].items()}


def _has_emptied_collection(
    live: JsonObject, body: JsonObject, takeover: Takeover | None, manager: str
) -> bool:
    """Return whether `takeover` and an apply of `body` by `manager` empty a map or list of `live`."""
    applied = simulate_apply(live, body, takeover, manager)
    metadata = {"managedFields": takeover.managed_fields} if takeover else live["metadata"]
    own_fields = parse_fields_v1(get_apply_entry(metadata, manager))
    applied_fields, live_fields = FieldResolver(applied), FieldResolver(live)
    return any(
        _is_empty_collection(applied_fields.get_value(parent))
        and not _is_empty_collection(live_fields.get_value(parent))
        for parent in include_ancestors(field[:-1] for field in own_fields if field[0] != "f:metadata")
    )


def _is_empty_collection(value: object) -> bool:
    """Return whether `value` is an empty list, or a map with no value other than null."""
    return value == [] or (isinstance(value, dict) and all(child is None for child in value.values()))
