"""Caches the health of a build's objects by resourceVersion, so that only changed objects are read."""

from collections.abc import Mapping
from typing import NamedTuple

import orjson

from kustodian.concurrency.tasks import run_concurrently
from kustodian.delivery.clients.cel.worker import CelWorkerError
from kustodian.delivery.clients.health_evaluator import HealthEvaluator
from kustodian.delivery.clients.target import TargetClient
from kustodian.delivery.clients.workload_reader import needs_diagnosis
from kustodian.delivery.health.kstatus import has_health_check, is_waiting_for_consumer
from kustodian.delivery.model.api_failure import ApiFailure
from kustodian.delivery.model.desired import get_defined_kind
from kustodian.delivery.model.health import (
    HEALTHY,
    MISSING,
    UNBOUND,
    Health,
    HealthStatus,
    report_progressing,
)
from kustodian.delivery.model.live_metadata import LiveMetadata
from kustodian.delivery.observe.cause_cache import CauseCache
from kustodian.kube.api_resource import ApiResource
from kustodian.kube.discovery import Discovery
from kustodian.kube.errors import ApiError, DiscoveryError, UnknownKindError
from kustodian.kube.object_ref import CRD, GroupKind, ObjectRef
from kustodian.manifest.values import JsonObject

_STORAGE_CLASSES = ApiResource("storage.k8s.io", "v1", "StorageClass", "storageclasses", False)
_WAITING_FOR_CONSUMER = Health(HealthStatus.HEALTHY, "it waits for its first consumer")
_KIND_NOT_DISCOVERABLE = Health(HealthStatus.PROGRESSING, "API discovery does not list its kind yet")


class _CacheEntry(NamedTuple):
    health: Health
    resource_version: str = ""
    """The version for which `health` is valid. Empty if the object must be read again."""
    workload: JsonObject | None = None
    """The object, if its Pods or Events may explain `health`."""


class HealthCache:
    """The last computed health of each object."""

    def __init__(self) -> None:
        self._entries: dict[ObjectRef, _CacheEntry] = {}
        self._evaluator: HealthEvaluator | None = None
        # JSON takes a tenth of the memory of dicts.
        self._responses: dict[ObjectRef, tuple[str, bytes]] = {}
        self.causes = CauseCache()
        self.needs_polling = False
        """Whether a result of the last refresh may change without a watch event."""

    def record_response(self, ref: ObjectRef, live: JsonObject) -> None:
        """Keep `live`, the response to a write of `ref`, which saves the next refresh a request."""
        if has_health_check(ref):
            self._responses[ref] = live["metadata"]["resourceVersion"], bytes(memoryview(orjson.dumps(live)))

    def get_unhealthy_workloads(self) -> dict[ObjectRef, JsonObject]:
        """Return the objects of the last refresh whose Pods or Events may explain their health."""
        return {ref: entry.workload for ref, entry in self._entries.items() if entry.workload}

    async def refresh_health(
        self,
        target: TargetClient,
        live_objects: Mapping[ObjectRef, LiveMetadata],
        resources: Mapping[GroupKind, ApiResource],
    ) -> dict[ObjectRef, Health]:
        """Return the health of `live_objects`, reading those that have changed. Evict all other objects."""
        if self._evaluator != target.health_evaluator:
            self._evaluator, self._entries = target.health_evaluator, {}
        responses, self._responses = self._responses, {}
        entries = {ref: self._entries[ref] for ref in live_objects if ref in self._entries}
        unbound_pvcs: dict[ObjectRef, JsonObject] = {}
        self.needs_polling = False

        async def read_document(ref: ObjectRef) -> JsonObject | None:
            if ref in responses and responses[ref][0] == live_objects[ref].resource_version:
                document: JsonObject = orjson.loads(responses[ref][1])
                return document
            live = await target.read_object(resources[ref.group_kind], ref)
            return live.document if live else None

        async def read_health(ref: ObjectRef) -> None:
            try:
                if not (live := await read_document(ref)):
                    entries[ref] = _CacheEntry(MISSING)
                    return
                health = await target.health_evaluator.evaluate_object(resources[ref.group_kind], live)
            except (ApiError, CelWorkerError) as error:
                self.needs_polling = True
                message = (
                    f"it cannot be read: {ApiFailure.from_error(error).message}"
                    if isinstance(error, ApiError)
                    else error.message
                )
                entries[ref] = _CacheEntry(report_progressing(message))
                return
            workload = live if needs_diagnosis(live, health) else None
            entries[ref] = _CacheEntry(health, live["metadata"]["resourceVersion"], workload)
            if health == UNBOUND:
                unbound_pvcs[ref] = live
            elif (
                ref.group_kind == CRD and health == HEALTHY and await _is_kind_missing(target.discovery, live)
            ):
                self.needs_polling = True
                entries[ref] = _CacheEntry(_KIND_NOT_DISCOVERABLE)

        changed_refs = [
            ref
            for ref, live in live_objects.items()
            if ref not in entries or entries[ref].resource_version != live.resource_version
        ]
        await run_concurrently(changed_refs, read_health)
        if unbound_pvcs:
            storage_classes = await target.metadata_reader.list_objects(
                _STORAGE_CLASSES, None, metadata_only=False
            )
            for ref, pvc in unbound_pvcs.items():
                if is_waiting_for_consumer(pvc, storage_classes):
                    entries[ref] = entries[ref]._replace(health=_WAITING_FOR_CONSUMER)
                else:
                    # The creation of its StorageClass would change the result without changing the PVC.
                    entries[ref] = _CacheEntry(UNBOUND)
        self._entries = entries
        return {ref: entry.health for ref, entry in entries.items()}


async def _is_kind_missing(discovery: Discovery, crd: JsonObject) -> bool:
    """Return whether `discovery` lacks a served version of `crd`. It may lag Established by seconds."""
    group, kind = get_defined_kind(crd)
    try:
        for version in crd["spec"]["versions"]:
            if version["served"]:
                await discovery.resolve(f"{group}/{version['name']}", kind)
    except (UnknownKindError, DiscoveryError) as error:
        return isinstance(error, UnknownKindError)
    return False
