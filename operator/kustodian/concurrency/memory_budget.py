"""Shares a limited number of bytes fairly between tenants."""

import asyncio
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass


class FairQuota:
    """Counts the bytes that each tenant uses of `limit_bytes`.

    A tenant may hold at most as much as remains free. One alone therefore gets half of the limit, the next a
    quarter, and a tenant that needs little always finds room.
    """

    def __init__(self, limit_bytes: int) -> None:
        self.limit_bytes = limit_bytes
        self.total_bytes = 0
        self._bytes_by_tenant: Counter[str] = Counter()

    def get_usage(self, tenant: str) -> int:
        """Return the bytes that `tenant` holds."""
        return self._bytes_by_tenant[tenant]

    def has_room(self, tenant: str, size_bytes: int) -> bool:
        """Return whether `tenant` may take `size_bytes` more."""
        return self.get_usage(tenant) + size_bytes <= self.limit_bytes - self.total_bytes

    def add_usage(self, tenant: str, size_bytes: int) -> None:
        """Count `size_bytes`, which is negative for a release, against `tenant`."""
        self.total_bytes += size_bytes
        self._bytes_by_tenant[tenant] += size_bytes
        if not self._bytes_by_tenant[tenant]:
            del self._bytes_by_tenant[tenant]


@dataclass(frozen=True, eq=False)
class Reservation:
    """A claim of `tenant` on `size_bytes`. `on_evict` must drop the value that occupies them."""

    tenant: str
    size_bytes: int
    on_evict: Callable[[Reservation], None]


class MemoryBudget:
    """Keeps the reservations of a cache within `limit_bytes`.

    A reservation is pinned while its value is in use, and pinned ones share a `FairQuota`. To make room, the
    tenant that holds the most loses its least recently used unpinned reservation.
    """

    def __init__(self, limit_bytes: int) -> None:
        self._all_usage = FairQuota(limit_bytes)
        self._pinned_usage = FairQuota(limit_bytes)
        self._pinned: set[Reservation] = set()
        self._unpinned: dict[str, dict[Reservation, None]] = {}
        self._waiters: dict[str, deque[tuple[Reservation, asyncio.Future[None]]]] = {}

    def try_reserve(self, reservation: Reservation) -> bool:
        """Add `reservation` as pinned and return True, unless it has to wait for room."""
        return reservation.tenant not in self._waiters and self._try_admit(reservation)

    async def reserve(self, reservation: Reservation) -> None:
        """Wait until `reservation` is added as pinned. Call `release` even if this is cancelled."""
        future = asyncio.get_running_loop().create_future()
        self._waiters.setdefault(reservation.tenant, deque()).append((reservation, future))
        self._admit_waiters()
        await future

    def pin(self, reservation: Reservation) -> None:
        """Protect `reservation` from eviction."""
        if self._remove_unpinned(reservation):
            self._add_pinned(reservation)

    def unpin(self, reservation: Reservation) -> None:
        """Allow the eviction of `reservation`, which may happen during this call."""
        if self._remove_pinned(reservation):
            self._unpinned.setdefault(reservation.tenant, {})[reservation] = None
            self._admit_waiters()

    def release(self, reservation: Reservation) -> None:
        """Remove `reservation`, if the budget has it."""
        if self._remove_pinned(reservation) or self._remove_unpinned(reservation):
            self._all_usage.add_usage(reservation.tenant, -reservation.size_bytes)
        self._admit_waiters()

    def _try_admit(self, reservation: Reservation) -> bool:
        # A reservation that exceeds the limit is admitted once nothing else is pinned.
        if self._pinned and not self._pinned_usage.has_room(reservation.tenant, reservation.size_bytes):
            return False
        usage = self._all_usage
        self._add_pinned(reservation)
        usage.add_usage(reservation.tenant, reservation.size_bytes)
        while usage.total_bytes > usage.limit_bytes and self._unpinned:
            victim = next(iter(self._unpinned[max(self._unpinned, key=usage.get_usage)]))
            self._remove_unpinned(victim)
            usage.add_usage(victim.tenant, -victim.size_bytes)
            victim.on_evict(victim)
        return True

    def _admit_waiters(self) -> None:
        for tenant in sorted(self._waiters, key=self._pinned_usage.get_usage):
            queue = self._waiters[tenant]
            while queue and (queue[0][1].cancelled() or self._try_admit(queue[0][0])):
                if not (future := queue.popleft()[1]).cancelled():
                    future.set_result(None)
            if not queue:
                del self._waiters[tenant]

    def _add_pinned(self, reservation: Reservation) -> None:
        self._pinned.add(reservation)
        self._pinned_usage.add_usage(reservation.tenant, reservation.size_bytes)

    def _remove_pinned(self, reservation: Reservation) -> bool:
        if reservation not in self._pinned:
            return False
        self._pinned.remove(reservation)
        self._pinned_usage.add_usage(reservation.tenant, -reservation.size_bytes)
        return True

    def _remove_unpinned(self, reservation: Reservation) -> bool:
        if reservation not in (reservations := self._unpinned.get(reservation.tenant, {})):
            return False
        del reservations[reservation]
        if not reservations:
            del self._unpinned[reservation.tenant]
        return True
