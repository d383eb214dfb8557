"""Leader election on a Lease, so that only one replica of a shard writes."""

import asyncio
import hashlib
import logging
import secrets
import socket
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime

from kustodian.api.names import FIELD_MANAGER
from kustodian.kube.api_resource import LEASES
from kustodian.kube.client import Client
from kustodian.kube.errors import ApiError
from kustodian.kube.informer import Informer
from kustodian.manifest.values import JsonObject
from kustodian.runtime.lease_state import LeaseState

log = logging.getLogger(__name__)

_BASE_NAME = "kustodian"


class LeaderElector:
    """Acquires, renews and releases the Lease of `shard_selector`, in the namespace of `client`."""

    def __init__(self, client: Client, shard_selector: str, duration_seconds: int) -> None:
        shard_digest = hashlib.sha256(shard_selector.replace(" ", "").encode()).hexdigest()[:10]
        self.lease_name = f"{_BASE_NAME}-{shard_digest}" if shard_selector else _BASE_NAME
        self._client = client
        self._state = LeaseState(f"{socket.gethostname()}_{secrets.token_hex(4)}", duration_seconds)
        self._interval_seconds = duration_seconds / 6
        self._is_failing = False

    def is_leader(self) -> bool:
        """Return whether a write may start now."""
        return self._state.is_leader(time.monotonic())

    def is_api_reachable(self) -> bool:
        """Return whether this replica read the Lease recently, and so is able to lead."""
        return self._state.is_api_reachable(time.monotonic())

    async def acquire(self) -> None:
        """Wait until this replica holds the Lease."""
        lease_changed = asyncio.Event()
        informer = Informer(self._client, LEASES, self._client.namespace, name=self.lease_name)
        informer.add_handler(lambda _: lease_changed.set())
        try:
            while True:
                lease_changed.clear()
                await self._attempt_operation(self._acquire_lease)
                if self.is_leader():
                    log.info("Leading, as the holder of Lease %s/%s", self._client.namespace, self.lease_name)
                    return
                remaining_seconds = self._state.get_remaining_seconds(time.monotonic())
                is_expiring = 0 < remaining_seconds < self._interval_seconds
                with suppress(TimeoutError):
                    async with asyncio.timeout(remaining_seconds if is_expiring else self._interval_seconds):
                        await lease_changed.wait()
        finally:
            informer.task.cancel()

    async def renew_until_lost(self) -> None:
        """Renew the Lease until it names another holder.

        While the API server is unreachable, the write deadline passes and writes stop. If the Lease still
        names this replica afterwards, no other has led in between, so the leader's state remains valid.
        """
        while self._state.is_holder:
            await asyncio.sleep(self._interval_seconds / 4 if self._is_failing else self._interval_seconds)
            await self._attempt_operation(self._renew_lease)
        self._state.stop_writes()
        log.warning("No longer leading: the Lease is held by %s", self._state.holder or "nobody")

    async def release(self) -> None:
        """Stop writes, and let a standby take over at once."""
        self._state.stop_writes()
        if self._state.is_holder:
            await self._attempt_operation(self._clear_holder)

    async def _attempt_operation(self, operation: Callable[[], Awaitable[None]]) -> None:
        """Run `operation` with a timeout, and log only the first of consecutive failures."""
        try:
            async with asyncio.timeout(self._state.duration_seconds / 2):
                await operation()
            self._is_failing = False
        except (ApiError, TimeoutError) as error:
            if not self._is_failing and not (isinstance(error, ApiError) and error.is_conflict):
                log.warning(
                    "Cannot use Lease %s, and will retry: %s", self.lease_name, str(error) or "timed out"
                )
            self._is_failing = True

    async def _acquire_lease(self) -> None:
        await self._read_lease()
        if self._state.can_acquire(time.monotonic()):
            transition_count = self._state.spec.get("leaseTransitions", -1) + 1
            await self._write_renewal(
                {"acquireTime": _format_micro_time(), "leaseTransitions": transition_count}
            )

    async def _renew_lease(self) -> None:
        if self._is_failing:
            await self._read_lease()
        if self._state.is_holder:
            await self._write_renewal({})

    async def _clear_holder(self) -> None:
        await self._read_lease()
        if self._state.is_holder:
            await self._write_lease({"holderIdentity": None})

    async def _write_renewal(self, extra_fields: JsonObject) -> None:
        sent_at = time.monotonic()
        renewal = {
            "holderIdentity": self._state.identity,
            "leaseDurationSeconds": self._state.duration_seconds,
            "renewTime": _format_micro_time(),
        }
        await self._write_lease(renewal | extra_fields)
        self._state.record_renewal(sent_at)

    async def _read_lease(self) -> None:
        lease = await self._client.get(LEASES, self._client.namespace, self.lease_name)
        self._state.record_lease(lease, time.monotonic())

    async def _write_lease(self, spec_changes: JsonObject) -> None:
        """Store `spec_changes`. The resourceVersion makes this fail if another replica wrote first."""
        metadata = self._state.metadata
        lease = {
            "metadata": metadata or {"namespace": self._client.namespace, "name": self.lease_name},
            "spec": self._state.spec | spec_changes,
        }
        write = self._client.replace if metadata else self._client.create
        self._state.record_lease(await write(LEASES, lease, manager=FIELD_MANAGER), time.monotonic())


def _format_micro_time() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
