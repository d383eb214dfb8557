"""Validates the replacement of an object whose immutable field changes, before the object is deleted."""

from collections.abc import Collection
from secrets import token_hex

from kustodian.api import names
from kustodian.delivery.clients.apply_request import send_apply
from kustodian.delivery.model.api_failure import ApiFailure
from kustodian.delivery.model.desired import DesiredObject
from kustodian.delivery.model.paths import ABSENT, get_node_ports, remove_paths
from kustodian.delivery.planning.prune_policy import DATA_KINDS
from kustodian.kube.api_resource import ApiResource
from kustodian.kube.client import Client
from kustodian.kube.errors import ApiError
from kustodian.kube.object_ref import (
    SERVICE,
    ObjectRef,
)
from kustodian.manifest.paths import lookup, set_value
from kustodian.manifest.values import JsonObject


async def dry_run_recreation(
    client: Client,
    resource: ApiResource,
    item: DesiredObject,
    live: JsonObject,
    update_failure: ApiFailure,
    *,
    manager: str,
    secrets: Collection[str],
) -> ApiFailure | None:
    """Dry-run the replacement of `live` by `item`, after `update_failure`. Return the failure, if any."""
    ref, body = item.ref, item.decode_document()
    if ref.group_kind == SERVICE:
        body = _remove_live_allocations(body, live)
    try:
        await _validate_creation(client, resource, body, manager)
    except ApiError as error:
        return ApiFailure.from_error(error, secrets, body)
    if not item.directives.recreate and not item.directives.is_hook:
        hint = f"to delete and recreate the object, annotate it with {names.RECREATE}: enabled"
        return update_failure if _may_hold_data(ref) else update_failure.append_hint(hint)
    try:
        await client.delete(resource, ref.namespace, ref.name, dry_run=True)
    except ApiError as error:
        return ApiFailure.from_error(error, secrets, live=live)
    return None


async def _validate_creation(client: Client, resource: ApiResource, body: JsonObject, manager: str) -> None:
    """Raise ApiError if an apply of `body` would fail to create the object once its name is free.

    While the name is in use, an apply is an update. So a create checks authorization and admission under the
    real name, and the apply, which is stricter about the content, is sent under an unused name.
    """
    try:
        await client.create(resource, body, manager=manager, dry_run=True)
    except ApiError as error:
        if not error.is_already_exists and not error.is_count_quota_full:
            raise
    unused_name = f"x{token_hex(6)}"
    renamed_body = set_value(body, ("metadata", "name"), unused_name)
    try:
        await send_apply(client, resource, renamed_body, manager=manager, force=False, dry_run=True)
    except ApiError as error:
        # The create has passed validation, so only an error of the apply itself is not caused by the name.
        if error.is_schema_mismatch or error.wrong_type_fields or error.is_transient:
            raise


def _may_hold_data(ref: ObjectRef) -> bool:
    """Return whether deleting `ref` may lose data. A custom resource may represent a database or a bucket."""
    return ref.group_kind in (*DATA_KINDS, ("apps", "StatefulSet")) or ref.is_custom


def _remove_live_allocations(service: JsonObject, live: JsonObject) -> JsonObject:
    """Return `service` without the node ports and cluster IP of `live`, which its deletion would free."""
    live_ports = get_node_ports(live).values()
    paths = [path for path, port in get_node_ports(service).items() if port in live_ports]
    cluster_ip = lookup(service, ("spec", "clusterIP"), ABSENT)
    if cluster_ip != "None" and cluster_ip == lookup(live, ("spec", "clusterIP"), ABSENT):
        paths += [("spec", "clusterIP"), ("spec", "clusterIPs")]
    replacement: JsonObject = remove_paths(service, paths)
    return replacement
