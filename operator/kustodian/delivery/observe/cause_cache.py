"""Schedules the reads of Pods that name the cause of an unhealthy workload, and caches the causes.

A Pod's failure need not change its workload, so no watch event announces it.
"""

import time
from collections.abc import Mapping
from typing import NamedTuple

from kustodian.concurrency.tasks import run_concurrently
from kustodian.delivery.clients.workload_reader import add_cause, find_cause
from kustodian.delivery.model.health import Health, HealthStatus
from kustodian.kube.client import Client
from kustodian.kube.errors import ApiError
from kustodian.kube.object_ref import ObjectRef
from kustodian.manifest.values import JsonObject

_POLL_SECONDS = 2.0
# A workload that has failed, or has not changed for _SETTLING_SECONDS, may stay unhealthy for days.
_SETTLED_POLL_SECONDS = 30.0
_SETTLING_SECONDS = 600.0
# The interval grows with the duration of a read, so that thousands of Pods are not listed continuously.
_MIN_INTERVAL_TO_READ_RATIO = 4


class _CacheEntry(NamedTuple):
    spec_version: tuple[str, int | None]
    """The UID and generation of the workload, for which `cause` is valid."""
    resource_version: str
    changed_at: float
    due_at: float
    cause: Health | None = None


class CauseCache:
    """The last known cause of each unhealthy workload of one build."""

    def __init__(self) -> None:
        self._entries: dict[ObjectRef, _CacheEntry] = {}

    def clear(self) -> None:
        """Forget all causes."""
        self._entries = {}

    async def add_causes(
        self,
        client: Client,
        unhealthy: Mapping[ObjectRef, Health],
        workloads: Mapping[ObjectRef, JsonObject],
        *,
        first_read_delay_seconds: float,
    ) -> tuple[dict[ObjectRef, Health], float | None]:
        """Return `unhealthy` with the causes of those in `workloads`, and the seconds until the next read.

        `client` reads the Pods that are due. The first read for a workload that has not failed waits for
        `first_read_delay_seconds`.
        """
        now = time.monotonic()
        entries = {}
        for ref, health in unhealthy.items():
            if ref in workloads:
                first_due_at = now if health.status is HealthStatus.FAILED else now + first_read_delay_seconds
                entries[ref] = self._update_entry(ref, workloads[ref], now, first_due_at)

        async def refresh_cause(ref: ObjectRef) -> None:
            entry = entries[ref]
            try:
                cause = await find_cause(client, workloads[ref])
            except ApiError:
                cause = entry.cause
            is_failed = add_cause(unhealthy[ref], cause).status is HealthStatus.FAILED
            is_settled = is_failed or now - entry.changed_at > _SETTLING_SECONDS
            active_seconds = max(_POLL_SECONDS, _MIN_INTERVAL_TO_READ_RATIO * (time.monotonic() - now))
            delay_seconds = (
                _SETTLED_POLL_SECONDS if is_settled else min(active_seconds, _SETTLED_POLL_SECONDS)
            )
            entries[ref] = entry._replace(cause=cause, due_at=time.monotonic() + delay_seconds)

        await run_concurrently([ref for ref, entry in entries.items() if entry.due_at <= now], refresh_cause)
        self._entries, now = entries, time.monotonic()
        explained = {ref: add_cause(unhealthy[ref], entry.cause) for ref, entry in entries.items()}
        # Messages list only the first objects, so those with a cause come first.
        with_cause = {ref: health for ref, health in explained.items() if entries[ref].cause}
        without_cause = {ref: health for ref, health in unhealthy.items() if ref not in with_cause}
        delay_seconds = min((max(entry.due_at - now, 0.0) for entry in entries.values()), default=None)
        return with_cause | without_cause, delay_seconds

    def _update_entry(self, ref: ObjectRef, live: JsonObject, now: float, first_due_at: float) -> _CacheEntry:
        metadata, entry = live["metadata"], self._entries.get(ref)
        spec_version, version = (metadata["uid"], metadata.get("generation")), metadata["resourceVersion"]
        if not entry or entry.spec_version != spec_version:
            return _CacheEntry(spec_version, version, now, first_due_at)
        if entry.resource_version == version:
            return entry
        due_at = min(entry.due_at, now + _POLL_SECONDS)
        return entry._replace(resource_version=version, changed_at=now, due_at=due_at)
