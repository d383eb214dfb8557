"""Runs several coroutines in one task group."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Coroutine
from typing import Any


async def run_concurrently[Item](
    items: Collection[Item], process: Callable[[Item], Awaitable[None]], *, limit: int = 16
) -> None:
    """Call `process` on each of `items`, at most `limit` at a time, which bounds the memory in use."""
    pending_items = iter(items)

    async def run_worker() -> None:
        for item in pending_items:
            await process(item)

    async with asyncio.TaskGroup() as group:
        for _ in range(min(len(items), limit)):
            group.create_task(run_worker())


async def run_until_first_completed(*coroutines: Coroutine[Any, Any, object]) -> None:
    """Run `coroutines` until one completes, then cancel the others and wait for them to exit."""
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(coroutine) for coroutine in coroutines]
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in tasks:
            task.cancel()
