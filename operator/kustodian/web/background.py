"""Runs slow work, such as a git fetch, in threads, so that a page shows at once and is completed later."""

import asyncio
import time
from collections.abc import Callable, Hashable
from typing import NamedTuple

from kustodian.errors import KustodianError
from kustodian.web.changes import ChangeNotifier

_ERROR_LIFETIME_SECONDS = 30


class BackgroundResult[Value](NamedTuple):
    """A value or an error message. It has neither while the computation runs."""

    value: Value | None = None
    error: str = ""


class BackgroundCache[Value]:
    """Keeps the last `max_size` results, and runs up to `max_threads` computations at a time.

    When a computation finishes, `notifier` is notified with its key as the topic.
    """

    def __init__(self, notifier: ChangeNotifier, *, max_size: int, max_threads: int) -> None:
        self._notifier = notifier
        self._max_size = max_size
        self._semaphore = asyncio.Semaphore(max_threads)
        self._results: dict[Hashable, tuple[BackgroundResult[Value], float]] = {}
        self._tasks: dict[Hashable, asyncio.Task[None]] = {}

    def request_result(self, key: Hashable, compute: Callable[[], Value]) -> BackgroundResult[Value]:
        """Return the cached result for `key`, and start `compute` if there is none or it is an old error."""
        result, expires_at = self._results.get(key, (BackgroundResult(), 0.0))
        if time.monotonic() >= expires_at and key not in self._tasks:
            self._tasks[key] = asyncio.create_task(self._store_result(key, compute))
        return result

    async def _store_result(self, key: Hashable, compute: Callable[[], Value]) -> None:
        try:
            async with self._semaphore:
                self._results[key] = BackgroundResult(await asyncio.to_thread(compute)), float("inf")
        except Exception as error:
            # The message of an unexpected exception may quote a decrypted value.
            message = (
                str(error) if isinstance(error, KustodianError) else f"unexpected {type(error).__name__}"
            )
            self._results[key] = BackgroundResult(error=message), time.monotonic() + _ERROR_LIFETIME_SECONDS
        del self._tasks[key]
        if len(self._results) > self._max_size:
            del self._results[next(iter(self._results))]
        self._notifier.notify(key)
