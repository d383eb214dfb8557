"""Predicts the effect of applying one object, with server-side dry runs."""

from dataclasses import replace

from kustodian.api.inventory import InventoryEntry
from kustodian.delivery.clients.apply_request import send_apply
from kustodian.delivery.clients.target import LiveObject, TargetClient
from kustodian.delivery.model.api_failure import API_ERRORS, ApiFailure
from kustodian.delivery.model.desired import DesiredObject, DesiredState
from kustodian.delivery.model.directives import OWNER_ANNOTATION, TRACKING_METADATA_PATHS
from kustodian.delivery.model.dry_run_result import DryRunResult
from kustodian.delivery.model.field_managers import TakeoverScope, get_apply_entry, is_scaled_by_controller
from kustodian.delivery.model.paths import (
    FieldPath,
    find_changed_paths,
    has_path,
    remove_paths,
    strip_server_fields,
)
from kustodian.delivery.model.policy import DeliveryPolicy
from kustodian.delivery.model.update_options import UpdateOptions
from kustodian.delivery.observe.recreation import dry_run_recreation
from kustodian.delivery.ssa.derived_fields import is_headless_removed
from kustodian.delivery.ssa.preserved_fields import find_conflicting_manager, is_suspended_externally
from kustodian.delivery.ssa.takeover import simulate_apply
from kustodian.delivery.ssa.update import ObjectUpdate, build_json_patch, build_update
from kustodian.kube.api_resource import ApiResource
from kustodian.kube.errors import ApiError
from kustodian.kube.managed_fields import ManagedFieldPath
from kustodian.kube.object_ref import SERVICE
from kustodian.kube.transport import WarningHandler
from kustodian.manifest.paths import lookup
from kustodian.manifest.values import JsonObject

_MAX_ATTEMPTS = 4


async def dry_run_object(
    target: TargetClient,
    policy: DeliveryPolicy,
    desired: DesiredState,
    item: DesiredObject,
    entry: InventoryEntry | None,
    *,
    is_observed: bool,
    trusts_any_scaler: bool,
) -> DryRunResult:
    """Predict the effect of applying `item`, an object of `desired` with the inventory entry `entry`.

    `is_observed` is whether the metadata reader has the object, which may be out of date. With
    `trusts_any_scaler`, every client of the scale subresource but kubectl counts as an autoscaler.
    """
    warnings: list[str] = []
    dry_run = _ObjectDryRun(
        target, policy, desired, item, warnings.append, trusts_any_scaler=trusts_any_scaler
    )
    try:
        result = await dry_run.try_apply(entry, is_observed=is_observed)
        return replace(result, warnings=tuple(dict.fromkeys(warnings)))
    except API_ERRORS as error:
        failure = ApiFailure.from_error(error, desired.secrets, item.decode_document())
        return DryRunResult(None, failure, after=item.decode_document())


class _ObjectDryRun:
    """The dry-run requests for `item`, an object of `desired`."""

    def __init__(
        self,
        target: TargetClient,
        policy: DeliveryPolicy,
        desired: DesiredState,
        item: DesiredObject,
        on_warning: WarningHandler,
        *,
        trusts_any_scaler: bool,
    ) -> None:
        self._target = target
        self._policy = policy
        self._desired = desired
        self._item = item
        self._trusts_any_scaler = trusts_any_scaler
        self._client = target.client.with_warning_handler(on_warning)

    async def try_apply(self, entry: InventoryEntry | None, *, is_observed: bool) -> DryRunResult:
        """Dry-run the creation or the update of the object. The parameters are those of `dry_run_object`."""
        target, item = self._target, self._item
        if not is_observed and (creation := await self._try_creation()):
            return creation
        resource = await target.discovery.resolve_any_version(item.api_version, item.ref.kind)
        for _ in range(_MAX_ATTEMPTS):
            if not (live := await target.read_object(resource, item.ref)):
                return await self._try_creation() or DryRunResult(None, after=item.decode_document())
            result, resource_version = await self._try_update(live, entry)
            # Retry if another client wrote between the read and the dry run: its change would look like ours.
            if resource_version == live.metadata.resource_version or not result.needs_write:
                break
        return result

    async def _try_creation(self) -> DryRunResult | None:
        """Dry-run the creation of the object. Return None if it already exists."""
        target, item = self._target, self._item
        resource = await target.discovery.resolve(item.api_version, item.ref.kind)
        try:
            after = await send_apply(
                self._client,
                resource,
                item.decode_document(),
                manager=self._policy.field_manager,
                force=False,
                dry_run=True,
            )
        except ApiError as error:
            await target.refresh_caches(resource, item.ref, error)
            if error.is_conflict:
                return None
            raise
        # A dry run stores nothing, so only an existing object has a resourceVersion.
        if after["metadata"].get("resourceVersion"):
            return None
        return DryRunResult(None, after=strip_server_fields(after))

    async def _try_update(
        self, live: LiveObject, entry: InventoryEntry | None
    ) -> tuple[DryRunResult, str | None]:
        """Dry-run the update of `live`. Return the result and the resourceVersion in the response."""
        target, policy, desired, item = self._target, self._policy, self._desired, self._item
        document, metadata, manager = live.document, live.metadata, policy.field_manager
        if is_suspended_externally(document, manager):
            return DryRunResult(metadata, is_suspended=True), metadata.resource_version
        options = UpdateOptions(
            _select_takeover_scope(item, entry, live, manager),
            is_autoscaled=(self._trusts_any_scaler and is_scaled_by_controller(document["metadata"]))
            or await target.autoscalers.is_autoscaled(desired, item.ref, is_scaled=metadata.is_scaled),
        )
        update = build_update(policy, item, document, options)
        try:
            resource = await target.discovery.resolve(item.api_version, item.ref.kind)
            if item.directives.apply == "once":
                await target.set_owner_annotation(policy, resource, item.ref, metadata, dry_run=True)
                return DryRunResult(metadata), metadata.resource_version
            while True:
                try:
                    after = await self._send_update(resource, document, update)
                    break
                except ApiError as error:
                    if (adjusted := _adjust_options(options, error, document, update.body)) == options:
                        raise
                    options, update = adjusted, build_update(policy, item, document, adjusted)
        except API_ERRORS as error:
            failure = ApiFailure.from_error(error, desired.secrets, item.decode_document(), document)
            applied = simulate_apply(document, update.body, update.takeover, manager)
            result = replace(_compare_objects(live, applied, manager), failure=failure)
            if isinstance(error, ApiError) and error.is_immutable_field:
                blocker = await dry_run_recreation(
                    self._client, resource, item, document, failure, manager=manager, secrets=desired.secrets
                )
                result = replace(result, failure=blocker, needs_recreation=not blocker)
            return result, metadata.resource_version
        result = replace(
            _compare_objects(live, after, manager),
            needs_write=bool(update.takeover)
            or _get_applied_state(document, update, manager) != _get_applied_state(after, update, manager),
            update_options=options,
            can_apply_unmodified=metadata.has_owner_annotation and not update.depends_on_live,
        )
        return result, after["metadata"].get("resourceVersion")

    async def _send_update(self, resource: ApiResource, live: JsonObject, update: ObjectUpdate) -> JsonObject:
        """Dry-run `update` of `live`. If one apply cannot show its result, send the simulated result."""
        ref, manager = self._item.ref, self._policy.field_manager
        if ref.group_kind == SERVICE and is_headless_removed(
            live, update.body, simulate_apply(live, update.body, update.takeover, manager)
        ):
            raise ApiError.from_immutable_field(
                "spec.clusterIP", "a headless Service cannot get a cluster IP"
            )
        if update.empties_collection or (update.takeover and update.takeover.removes_fields):
            patch = build_json_patch(live, update, manager)
            return await self._client.patch(
                resource, ref.namespace, ref.name, patch, manager=manager, dry_run=True
            )
        return await send_apply(self._client, resource, update.body, manager=manager, dry_run=True)


def _adjust_options(
    options: UpdateOptions, error: ApiError, live: JsonObject, body: JsonObject
) -> UpdateOptions:
    """Return the options with which an apply of `body` to `live` may avoid `error`, or else `options`."""
    if error.is_field_conversion_error:
        return replace(options, has_conversion_error=True)
    defaults = options.incompatible_defaults or _find_incompatible_defaults(error, live, body)
    return replace(options, incompatible_defaults=defaults)


def _select_takeover_scope(
    item: DesiredObject, entry: InventoryEntry | None, live: LiveObject, manager: str
) -> TakeoverScope:
    if entry and entry.uid == live.metadata.uid and not live.metadata.other_owners:
        is_drift_correction = entry.digest == item.digest and entry.field_fingerprint
        return TakeoverScope.KUBECTL if is_drift_correction else TakeoverScope.DEPLOYMENT_TOOLS
    is_restored = live.metadata.has_owner_annotation and not get_apply_entry(
        live.document["metadata"], manager
    )
    return TakeoverScope.BACKUP_RESTORE if is_restored else TakeoverScope.DEPLOYMENT_TOOLS


def _find_incompatible_defaults(
    error: ApiError, live: JsonObject, body: JsonObject
) -> tuple[ManagedFieldPath, ...]:
    """Return the fields of each map that `error` rejects, and that `live` has and `body` lacks.

    An example is the default of one variant of a custom resource that changes to another variant.
    """
    paths = [tuple(str(cause.get("field")).split(".")) for cause in error.causes]
    return tuple(
        tuple(f"f:{segment}" for segment in (*path, *subpath))
        for path in paths
        if isinstance(live_map := lookup(live, path), dict)
        and not has_path(body, path)
        and has_path(body, path[:-1])
        for subpath in ((), *((name,) for name in live_map))
    )


def _compare_objects(live: LiveObject, applied: JsonObject, manager: str) -> DryRunResult:
    """Return the differences between `live` and `applied`, its state after an apply by `manager`."""
    after = _prepare_comparison(applied, [("metadata", "annotations", OWNER_ANNOTATION)])
    before = _prepare_comparison(
        live.document, [path for path in TRACKING_METADATA_PATHS if not has_path(after, path)]
    )
    changed_paths = tuple(find_changed_paths(before, after))
    return DryRunResult(
        live.metadata,
        changed_paths=changed_paths,
        modifies_live_values=any(path[0] != "metadata" or has_path(before, path) for path in changed_paths),
        conflicting_manager=find_conflicting_manager(live.document, changed_paths, manager)
        if changed_paths
        else "",
        before=before,
        after=after,
    )


def _prepare_comparison(document: JsonObject, ignored_paths: list[FieldPath]) -> JsonObject:
    """Return `document` without its server fields, `ignored_paths` and empty metadata fields."""
    stripped: JsonObject = remove_paths(strip_server_fields(document), ignored_paths)
    return stripped | {"metadata": {name: value for name, value in stripped["metadata"].items() if value}}


def _get_applied_state(document: JsonObject, update: ObjectUpdate, manager: str) -> object:
    """Return the parts of `document` that `update` can change, such as a status that is not a subresource."""
    entry = get_apply_entry(document["metadata"], manager)
    status = document.get("status") if "status" in update.body else None
    return strip_server_fields(document), status, entry.get("apiVersion"), entry.get("fieldsV1")
