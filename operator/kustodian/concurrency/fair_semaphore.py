"""A semaphore that serves tenants round-robin, so that one with many requests does not starve the others."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class FairSemaphore:
    """Has `capacity` slots. A slot is released after `hold_timeout` seconds even if its holder still runs.

    Without that timeout, a few requests that hang on one tenant's unavailable webhook would block all others.
    """

    def __init__(self, capacity: int, hold_timeout: float) -> None:
        self._free_slot_count = capacity
        self._hold_timeout = hold_timeout
        self._waiters_by_tenant: dict[str, deque[asyncio.Future[None]]] = {}

    @asynccontextmanager
    async def acquire(self, tenant: str) -> AsyncIterator[None]:
        """Wait in the queue of `tenant` for a slot, and hold it for the duration of the block."""
        await self._wait_for_slot(tenant)
        is_held = True

        def release_once() -> None:
            nonlocal is_held
            if is_held:
                is_held = False
                self._release_slot()

        timer = asyncio.get_running_loop().call_later(self._hold_timeout, release_once)
        try:
            yield
        finally:
            timer.cancel()
            release_once()

    async def _wait_for_slot(self, tenant: str) -> None:
        if self._free_slot_count:
            self._free_slot_count -= 1
            return
        waiter = asyncio.get_running_loop().create_future()
        self._waiters_by_tenant.setdefault(tenant, deque()).append(waiter)
        try:
            await waiter
        except asyncio.CancelledError:
            if not waiter.cancelled():
                self._release_slot()
            raise

    def _release_slot(self) -> None:
        """Transfer a slot to the next tenant's first waiter, and move that tenant to the end of the order."""
        while self._waiters_by_tenant:
            tenant = next(iter(self._waiters_by_tenant))
            waiters = self._waiters_by_tenant.pop(tenant)
            waiter = waiters.popleft()
            if waiters:
                self._waiters_by_tenant[tenant] = waiters
            if not waiter.done():
                waiter.set_result(None)
                return
        self._free_slot_count += 1
