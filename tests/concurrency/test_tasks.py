import asyncio

import pytest

from kustodian.concurrency.tasks import run_concurrently, run_until_first_completed

pytestmark = pytest.mark.asyncio


async def test_run_concurrently_processes_each_item_once_within_limit():
    active_items, active_counts, processed_items = set(), [], []

    async def process(item):
        active_items.add(item)
        active_counts.append(len(active_items))
        await asyncio.sleep(0)
        active_items.remove(item)
        processed_items.append(item)

    await run_concurrently(range(10), process, limit=3)
    assert sorted(processed_items) == list(range(10))
    assert max(active_counts) == 3


async def test_run_until_first_completed_waits_for_cleanup_of_cancelled_tasks():
    cleanup_done = asyncio.Event()

    async def run_forever():
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0)
            cleanup_done.set()

    await run_until_first_completed(run_forever(), asyncio.sleep(0))
    assert cleanup_done.is_set()


async def test_run_until_first_completed_propagates_error():
    async def raise_error():
        raise ValueError

    with pytest.RaisesGroup(ValueError):
        await run_until_first_completed(asyncio.Event().wait(), raise_error())
