"""Runs a computation once for all callers that need it at about the same time."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from typing import Any


class SharedResults[T]:
    """Shares running computations, and keeps each successful result for `ttl_seconds`."""

    def __init__(self, ttl_seconds: float) -> None:
        self._ttl_seconds = ttl_seconds
        self._tasks: dict[Hashable, asyncio.Task[T]] = {}

    async def get_or_compute(self, key: Hashable, compute: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Return the result for `key`, from `compute` if there is none. It outlives a cancelled caller."""
        if key not in self._tasks:
            self._tasks[key] = asyncio.create_task(compute())
            self._tasks[key].add_done_callback(lambda task: self._schedule_expiry(key, task))
        return await asyncio.shield(self._tasks[key])

    def close(self) -> None:
        """Cancel the running computations."""
        for task in self._tasks.values():
            task.cancel()

    def _schedule_expiry(self, key: Hashable, task: asyncio.Task[T]) -> None:
        if task.cancelled() or task.exception():
            del self._tasks[key]
        else:
            asyncio.get_running_loop().call_later(self._ttl_seconds, self._tasks.pop, key)
