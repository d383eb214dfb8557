"""Applies one object with server-side apply."""

from dataclasses import replace

from kustodian.delivery.clients.apply_request import send_apply
from kustodian.delivery.clients.target import LiveObject, TargetClient
from kustodian.delivery.health.kstatus import has_health_check
from kustodian.delivery.model.api_failure import API_ERRORS, ApiFailure
from kustodian.delivery.model.desired import DesiredState
from kustodian.delivery.model.field_managers import TakeoverScope
from kustodian.delivery.model.live_metadata import LiveMetadata
from kustodian.delivery.model.plan import ApplyStep
from kustodian.delivery.model.policy import DeliveryPolicy
from kustodian.delivery.ssa.preserved_fields import is_suspended_externally
from kustodian.delivery.ssa.update import build_json_patch, build_update
from kustodian.kube.api_resource import ApiResource
from kustodian.kube.errors import ApiError
from kustodian.kube.transport import WarningHandler
from kustodian.manifest.values import JsonObject

# A controller that frequently updates the object's status causes conflicts between the read and the write.
_MAX_ATTEMPTS = 6


async def apply_object(
    target: TargetClient,
    policy: DeliveryPolicy,
    desired: DesiredState,
    step: ApplyStep,
    on_warning: WarningHandler,
) -> JsonObject | ApiFailure | None:
    """Apply `step`, whose object belongs to `desired`, and return the stored object or the failure.

    Return None if the step recreates an object whose deletion has not completed yet. `on_warning` receives
    the unredacted warnings of the API server.
    """
    try:
        resource = await target.discovery.resolve(step.desired.api_version, step.ref.kind)
    except API_ERRORS as error:
        return ApiFailure.from_error(error)
    try:
        return await _write_object(target, policy, desired, resource, step, on_warning)
    except ApiError as error:
        return await target.classify_error(
            error, resource, step.ref, desired.secrets, step.desired.decode_document()
        )
    except API_ERRORS as error:
        return ApiFailure.from_error(error)


async def _write_object(
    target: TargetClient,
    policy: DeliveryPolicy,
    desired: DesiredState,
    resource: ApiResource,
    step: ApplyStep,
    on_warning: WarningHandler,
) -> JsonObject | None:
    """Create, recreate or update the object of `step`.

    An update is conditional on the version for which it was computed. It could otherwise revert the first
    write of an autoscaler, or override a pause.
    """
    ref, item, dry_run, observed = step.ref, step.desired, step.dry_run, step.dry_run.live
    manager, client = policy.field_manager, target.client.with_warning_handler(on_warning)

    async def apply_body(body: JsonObject, preconditions: JsonObject, *, force: bool = True) -> JsonObject:
        body = body | {"metadata": body["metadata"] | preconditions}
        return await send_apply(
            client, resource, body, manager=manager, force=force, metadata_only=not has_health_check(ref)
        )

    async def send_update(live: LiveObject) -> JsonObject:
        if item.directives.apply == "once":
            return await target.set_owner_annotation(policy, resource, ref, live.metadata)
        is_autoscaled = dry_run.update_options.is_autoscaled or await target.autoscalers.is_autoscaled(
            desired, ref, is_scaled=live.metadata.is_scaled
        )
        options = replace(dry_run.update_options, is_autoscaled=is_autoscaled)
        update = build_update(policy, item, live.document, options)
        preconditions = live.metadata.preconditions
        if update.empties_collection:
            operations = build_json_patch(live.document, update, manager)
            operations += (
                {"op": "add", "path": f"/metadata/{name}", "value": value}
                for name, value in preconditions.items()
            )
            patched = await client.patch(resource, ref.namespace, ref.name, operations, manager=manager)
            preconditions["resourceVersion"] = patched["metadata"]["resourceVersion"]
            # The patch has its own managedFields entry, which only this scope takes over.
            options = replace(options, takeover_scope=TakeoverScope.DEPLOYMENT_TOOLS)
            update = build_update(policy, item, patched, options)
        if update.takeover:
            patch = {"metadata": preconditions | {"managedFields": update.takeover.managed_fields}}
            patched = await target.client.patch(resource, ref.namespace, ref.name, patch, manager=manager)
            preconditions["resourceVersion"] = patched["metadata"]["resourceVersion"]
        return await apply_body(update.body, preconditions)

    if observed and dry_run.needs_recreation:
        await target.client.delete(resource, ref.namespace, ref.name, uid=observed.uid)
        if await target.read_object(resource, ref):
            return None
    if not observed or dry_run.needs_recreation:
        # Not forced: if two builds race to create the object, the second conflicts on the owner annotation.
        return await apply_body(item.decode_document(), {}, force=False)
    for attempt in range(_MAX_ATTEMPTS):
        try:
            if dry_run.can_apply_unmodified and attempt == 0:
                return await apply_body(item.decode_document(), observed.preconditions)
            live = await target.read_object(resource, ref)
            if not live or not _is_step_still_valid(observed, live, manager):
                break
            return await send_update(live)
        except ApiError as error:
            if not error.is_conflict:
                raise
    raise ApiError.from_conflict("another client modified the object concurrently")


def _is_step_still_valid(observed: LiveMetadata, live: LiveObject, manager: str) -> bool:
    """Return whether a step that was planned for `observed` may be applied to `live` by `manager`."""
    return (
        (live.metadata.uid, live.metadata.directives) == (observed.uid, observed.directives)
        and {*live.metadata.other_owners} <= {*observed.other_owners}
        and not is_suspended_externally(live.document, manager)
    )
