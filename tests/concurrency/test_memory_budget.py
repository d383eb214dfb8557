import asyncio

import pytest

from kustodian.concurrency.memory_budget import FairQuota, MemoryBudget, Reservation


def test_quota_leaves_room_for_each_further_tenant():
    quota = FairQuota(1000)
    for tenant in "abc":
        while quota.has_room(tenant, 1):
            quota.add_usage(tenant, 1)
    assert [quota.get_usage(tenant) for tenant in "abc"] == [500, 250, 125]


def test_largest_tenant_loses_least_recently_used_reservation():
    budget, evicted = MemoryBudget(100), []
    small = Reservation("small", 10, evicted.append)
    large = [Reservation("large", 30, evicted.append) for _ in range(4)]
    for reservation in (small, *large[:3]):
        assert budget.try_reserve(reservation)
        budget.unpin(reservation)
    budget.pin(large[0])
    budget.unpin(large[0])

    assert budget.try_reserve(large[3])
    assert evicted == [large[1]]


@pytest.mark.asyncio
async def test_tenant_waits_for_its_pinned_reservations_without_delaying_another():
    budget, evicted = MemoryBudget(100), []
    first, cancelled, second = (Reservation("large", 60, evicted.append) for _ in range(3))
    assert budget.try_reserve(first) and not budget.try_reserve(second)
    cancelled_task, task = (asyncio.create_task(budget.reserve(item)) for item in (cancelled, second))
    await asyncio.sleep(0)
    cancelled_task.cancel()
    assert budget.try_reserve(Reservation("small", 10, evicted.append))
    assert not task.done()

    budget.unpin(first)
    await task
    assert evicted == [first]


def test_reservation_above_limit_is_admitted_alone():
    budget = MemoryBudget(100)
    small, oversized = Reservation("a", 1, pytest.fail), Reservation("b", 200, pytest.fail)
    assert budget.try_reserve(small) and not budget.try_reserve(oversized)
    budget.release(small)
    assert budget.try_reserve(oversized)
