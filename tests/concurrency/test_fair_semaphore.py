import asyncio

import pytest

from kustodian.concurrency.fair_semaphore import FairSemaphore

pytestmark = pytest.mark.asyncio


async def test_semaphore_serves_tenants_round_robin():
    semaphore, served_tenants = FairSemaphore(1, hold_timeout=60), []

    async def send_request(tenant):
        async with semaphore.acquire(tenant):
            served_tenants.append(tenant)
            await asyncio.sleep(0)

    await asyncio.gather(*(send_request("large") for _ in range(50)), send_request("small"))
    assert served_tenants.index("small") == 2
    assert len(served_tenants) == 51


async def test_semaphore_keeps_capacity_when_waiters_are_cancelled():
    semaphore, holders, max_holder_count = FairSemaphore(3, hold_timeout=60), set(), 0

    async def send_request(index):
        nonlocal max_holder_count
        async with semaphore.acquire(str(index % 4)):
            try:
                holders.add(index)
                max_holder_count = max(max_holder_count, len(holders))
                await asyncio.sleep(0)
            finally:
                holders.remove(index)

    tasks = [asyncio.create_task(send_request(index)) for index in range(60)]
    for task in tasks[::2]:
        await asyncio.sleep(0)
        task.cancel()
    await asyncio.wait(tasks)
    assert max_holder_count == 3

    max_holder_count = 0
    await asyncio.gather(*map(send_request, range(10)))
    assert max_holder_count == 3


async def test_semaphore_releases_slot_after_hold_timeout():
    semaphore = FairSemaphore(1, hold_timeout=0.01)
    async with semaphore.acquire("blocked"), asyncio.timeout(30), semaphore.acquire("other"):
        is_acquired = True
    assert is_acquired
