"""Moves managedFields entries to the API version that is applied.

To remove a field, the API server converts the object to the version of each entry. That fails if the old
version cannot represent the object, and is skipped if the version is no longer served.
"""

from kustodian.delivery.model.field_managers import get_apply_entry, get_managed_fields
from kustodian.kube.managed_fields import FieldResolver, parse_fields_v1
from kustodian.manifest.values import JsonObject


def migrate_managed_fields(live: JsonObject, manager: str, *, force: bool) -> JsonObject:
    """Return `live` with every entry at its API version, if the entry of `manager` is not, or with `force`.

    Without `force`, nothing moves if a field of `manager` has another path in this version, because only the
    API server can convert it. Return `live` itself if no entry moves.
    """
    api_version, own_entry = live["apiVersion"], get_apply_entry(live["metadata"], manager)
    if not force and (
        own_entry.get("apiVersion", api_version) == api_version
        or not all(map(FieldResolver(live).resolve_path, parse_fields_v1(own_entry)))
    ):
        return live
    # All entries move together: the API server discards managedFields if it cannot convert one in a patch.
    entries = get_managed_fields(live["metadata"])
    if (migrated_entries := [entry | {"apiVersion": api_version} for entry in entries]) == entries:
        return live
    return live | {"metadata": live["metadata"] | {"managedFields": migrated_entries}}
