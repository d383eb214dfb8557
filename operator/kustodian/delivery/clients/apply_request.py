"""Sends a server-side apply that treats null fields as a create does."""

from collections.abc import Iterator

from kustodian.delivery.model.paths import FieldPath, remove_paths
from kustodian.kube.api_resource import ApiResource
from kustodian.kube.client import Client
from kustodian.kube.errors import ApiError
from kustodian.manifest.paths import format_path
from kustodian.manifest.values import JsonObject


async def send_apply(
    client: Client,
    resource: ApiResource,
    body: JsonObject,
    *,
    manager: str,
    force: bool = True,
    dry_run: bool = False,
    metadata_only: bool = False,
) -> JsonObject:
    """Like `Client.apply`, but omit each null field of `body` that the schema of `resource` rejects.

    A create prunes such a field of a custom resource. Other nulls are kept: in a nullable or schemaless
    field, such as Helm values, null has a meaning.
    """
    while True:
        try:
            return await client.apply(
                resource, body, manager=manager, force=force, dry_run=dry_run, metadata_only=metadata_only
            )
        except ApiError as error:
            fields = error.wrong_type_fields
            if not (paths := [path for path in _find_null_fields(body) if format_path(path) in fields]):
                raise
            body = remove_paths(body, paths)


def _find_null_fields(node: object, path: FieldPath = ()) -> Iterator[FieldPath]:
    if isinstance(node, dict):
        for key, value in node.items():
            yield from [(*path, key)] if value is None else _find_null_fields(value, (*path, key))
    elif isinstance(node, list):
        for index, item in enumerate(node):
            yield from _find_null_fields(item, (*path, index))
