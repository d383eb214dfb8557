"""Computes the plan that the operator would compute, for `kustodian diff`.

It uses only the caller's permissions, and needs no watch, no digest key and no write.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from secrets import token_bytes

from kustodian.api.build import KustomizeBuild
from kustodian.api.inventory import Revision
from kustodian.delivery.clients.batch_reader import PrefetchingReader
from kustodian.delivery.clients.inventory_store import InventoryStore
from kustodian.delivery.clients.metadata_reader import DirectMetadataReader
from kustodian.delivery.clients.ownership import OwnershipResolver
from kustodian.delivery.clients.target import TargetClient
from kustodian.delivery.model.desired import build_desired_state, collect_kinds
from kustodian.delivery.model.digest import KeyedHasher
from kustodian.delivery.model.plan import Plan
from kustodian.delivery.model.policy import DeliveryPolicy
from kustodian.delivery.observe.dry_run_cache import DryRunCache
from kustodian.delivery.observe.observer import ObservationCache, observe_objects, resolve_hook_event
from kustodian.delivery.planning.hook_events import select_hooks
from kustodian.delivery.planning.inventory_updates import clear_rollback, migrate_digests, record_observation
from kustodian.delivery.planning.planner import create_plan
from kustodian.delivery.planning.revisions import get_render_inputs
from kustodian.delivery.ssa.ignore_rules import find_ignore_error
from kustodian.kube.client import Client
from kustodian.kube.discovery import Discovery
from kustodian.manifest.values import JsonObject


async def preview_plan(
    client: Client,
    build: KustomizeBuild,
    documents: Sequence[JsonObject],
    base_names: Mapping[int, str],
    secrets: frozenset[str],
) -> Plan:
    """Plan the rollout of `documents` by `build`. Each dry run keeps the object before and after the apply.

    `base_names` and `secrets` are as for `build_desired_state`.
    """
    if error := find_ignore_error(build.spec.ignore):
        raise error
    hasher, discovery = KeyedHasher(token_bytes(), build.key), Discovery(client)
    policy = replace(DeliveryPolicy.from_spec(build.key, build.spec, hasher), wait=False)
    scopes = await discovery.get_scopes(collect_kinds(documents))
    desired = build_desired_state(
        documents, build.key, hasher, scopes, base_names, secrets, default_namespace=build.default_namespace
    )

    # The changes to this copy of the inventory are never saved.
    inventory = await InventoryStore(client).load(build.key)
    revision = Revision(spec=get_render_inputs(build.spec), inputs_digest="", objects_digest=desired.digest)
    migrate_digests(inventory, desired, revision, hasher.key_id)
    clear_rollback(inventory)

    reader = PrefetchingReader(client, inventory.owned_refs)
    metadata_reader = DirectMetadataReader(client, reader, policy)
    target = TargetClient(client, discovery, metadata_reader, OwnershipResolver(client), reader)
    desired = select_hooks(desired, await resolve_hook_event(target, desired, revision, inventory.record))
    cache = ObservationCache(dry_runs=DryRunCache(keep_contents=True))
    observation = await observe_objects(target, policy, desired, inventory, cache)
    record_observation(inventory, desired, observation)
    return create_plan(policy, desired, inventory, observation)
