"""Hides the objects that a build has no access to, although the operator's informers have them.

A build therefore treats such an object as absent, and no message, plan or write reveals that it exists.
"""

from functools import partial

from kustodian.concurrency.tasks import run_concurrently
from kustodian.delivery.clients.target import TargetClient
from kustodian.delivery.model.inventory import Inventory
from kustodian.delivery.model.observation import Observation
from kustodian.delivery.model.policy import DeliveryPolicy
from kustodian.delivery.observe.dry_run_cache import DryRunCache
from kustodian.kube.api_resource import ApiResource
from kustodian.kube.client import Client
from kustodian.kube.errors import ApiError
from kustodian.kube.object_ref import ObjectRef


async def find_inaccessible_refs(
    target: TargetClient,
    policy: DeliveryPolicy,
    observation: Observation,
    inventory: Inventory,
    dry_runs: DryRunCache,
) -> list[ObjectRef]:
    """Return the live objects of `observation` that the client of `target` may neither get nor patch.

    An object of the build itself costs no request, and neither does one that `dry_runs` has read.
    """

    def is_known(ref: ObjectRef) -> bool:
        live, entry = observation.live_objects[ref], inventory.entries.get(ref)
        if live.has_owner_annotation or (entry and entry.uid == live.uid):
            return True
        return bool((result := dry_runs.get(ref)) and result.live)

    inaccessible_refs = []

    async def check_ref(ref: ObjectRef) -> None:
        resource = observation.resources[ref.group_kind]
        if await _is_access_denied(target.client, resource, ref, policy.field_manager):
            inaccessible_refs.append(ref)

    await run_concurrently([ref for ref in observation.live_objects if not is_known(ref)], check_ref)
    return inaccessible_refs


async def _is_access_denied(client: Client, resource: ApiResource, ref: ObjectRef, manager: str) -> bool:
    # A client that may patch can find the object itself, and must not overwrite it as if it were new.
    for send_request in (
        partial(client.get, resource, ref.namespace, ref.name, metadata_only=True),
        partial(client.patch, resource, ref.namespace, ref.name, {}, manager=manager, dry_run=True),
    ):
        try:
            await send_request()
        except ApiError as error:
            if error.is_permission_denied:
                continue
        return False
    return True
