"""Lists the objects of a build with their health, as far as the user's permissions allow."""

import asyncio
from collections import defaultdict
from contextlib import aclosing
from typing import NamedTuple

from kustodian.api.build import KustomizeBuild
from kustodian.api.health_check import HealthCheck
from kustodian.api.inventory import OWNED
from kustodian.api.status import ObjectStatusEntry
from kustodian.concurrency.tasks import run_concurrently
from kustodian.delivery.clients.batch_reader import read_objects
from kustodian.delivery.clients.cel.checks import DEFAULTS_CONFIG_MAP, parse_default_checks
from kustodian.delivery.clients.cel.worker import CelWorker, CelWorkerError
from kustodian.delivery.clients.health_evaluator import HealthEvaluator
from kustodian.delivery.clients.inventory_store import InventoryStore
from kustodian.delivery.clients.printer_column_cache import PrinterColumnCache
from kustodian.delivery.clients.workload_reader import add_cause, find_cause, needs_diagnosis
from kustodian.errors import KustodianError
from kustodian.kube.api_resource import CONFIG_MAPS
from kustodian.kube.client import Client
from kustodian.kube.discovery import Discovery
from kustodian.kube.errors import ApiError, DiscoveryError, UnknownKindError
from kustodian.kube.object_ref import JOB, GroupKind, ObjectRef
from kustodian.manifest.redaction import redact_secrets
from kustodian.manifest.values import JsonObject

MISSING, UNKNOWN = "Missing", "Unknown"
_OPERATOR_NAMESPACE = "kustodian-system"


class ObjectStatus(NamedTuple):
    """The state of one object of a build."""

    ref: ObjectRef
    state: str
    """For an owned object its health status, MISSING or UNKNOWN. Otherwise its state in the inventory."""
    message: str = ""
    drift: ObjectStatusEntry | None = None
    document: JsonObject | None = None
    """The live object. It has only metadata unless its kind has a health check, which a Secret never has."""


async def list_object_statuses(client: Client, build: KustomizeBuild) -> list[ObjectStatus]:
    """Return the status of each object in the inventory of `build`, sorted by namespace."""
    inventory, discovery = await InventoryStore(client).load(build.key), Discovery(client)
    groups: defaultdict[tuple[GroupKind, str], list[ObjectRef]] = defaultdict(list)
    for ref in inventory.owned_refs:
        groups[ref.group_kind, ref.namespace].append(ref)
    own_checks, default_checks = tuple(build.spec.health_checks or ()), await _read_default_checks(client)
    async with aclosing(CelWorker()) as worker:
        evaluator = HealthEvaluator(own_checks, default_checks, "", worker, PrinterColumnCache(client))
        results = await asyncio.gather(
            *(_read_statuses(client, discovery, evaluator, refs) for refs in groups.values())
        )
    statuses = [status for result in results for status in result]
    retained, drifted = _index_entries(build.status.retained), _index_entries(build.status.drifted)
    for ref, entry in inventory.entries.items():
        if entry.state != OWNED:
            retention = retained.get(ref[1:])
            statuses.append(ObjectStatus(ref, entry.state, (retention and retention.reason) or ""))
    statuses.sort(key=lambda status: (status.ref.namespace, status.ref))
    return [status._replace(drift=drifted.get(status.ref[1:])) for status in statuses]


async def _read_default_checks(client: Client) -> tuple[HealthCheck, ...]:
    """Return the cluster's default checks, or none if they are invalid or `client` cannot read them."""
    try:
        config_map = await client.get(CONFIG_MAPS, _OPERATOR_NAMESPACE, DEFAULTS_CONFIG_MAP)
        return tuple(parse_default_checks(config_map or {}))
    except KustodianError:
        return ()


def _index_entries(entries: list[ObjectStatusEntry] | None) -> dict[tuple[str, ...], ObjectStatusEntry]:
    """Index `entries` by kind, namespace and name. They have no group."""
    return {(entry.kind, entry.namespace or "", entry.name): entry for entry in entries or ()}


async def _read_statuses(
    client: Client, discovery: Discovery, evaluator: HealthEvaluator, refs: list[ObjectRef]
) -> list[ObjectStatus]:
    """Return the status of each of `refs`, which have the same kind and namespace."""
    first_ref, names = refs[0], {ref.name for ref in refs}
    try:
        resource = await discovery.resolve_preferred_version(*first_ref.group_kind)
        objects = await read_objects(
            client, resource, first_ref.namespace, names, metadata_only=not evaluator.has_check(first_ref)
        )
    except UnknownKindError:
        objects = {}
    except (ApiError, DiscoveryError) as error:
        is_forbidden = isinstance(error, ApiError) and error.is_forbidden
        message = "no permission to read it" if is_forbidden else error.message
        return [ObjectStatus(ref, UNKNOWN, message) for ref in refs]
    statuses = []

    async def add_status(ref: ObjectRef) -> None:
        if not (live := objects.get(ref.name)):
            message = "a Job may be deleted after it finishes" if ref.group_kind == JOB else ""
            statuses.append(ObjectStatus(ref, MISSING, message))
            return
        try:
            health = await evaluator.evaluate_object(resource, live)
            if needs_diagnosis(live, health):
                health = add_cause(health, await find_cause(client, live))
        except (ApiError, CelWorkerError) as error:
            statuses.append(ObjectStatus(ref, UNKNOWN, error.message, document=live))
        else:
            statuses.append(
                ObjectStatus(ref, health.status.value, redact_secrets(health.message), document=live)
            )

    await run_concurrently(refs, add_status)
    return statuses
