"""A keyed work queue: one reconcile at a time for each key, and any number of keys concurrently.

There is no worker pool that slow reconciles could fill. Scarce resources (git, render workers, the API
server) are shared fairly where they are used.
"""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable
from contextvars import Context
from dataclasses import dataclass, field
from enum import StrEnum

from kustodian.api.names import NamespacedName
from kustodian.concurrency.backoff import ExponentialBackoff
from kustodian.kube.errors import ApiError, NotLeaderError
from kustodian.runtime.cancellation import CancellationScope, SupersededError
from kustodian.runtime.requeue import Requeue, create_retry_backoff

log = logging.getLogger(__name__)

# Deadlines are rounded up to a tick, so that timers that are due together fire together.
_TICKS_PER_SECOND = 50


class ReconcileOutcome(StrEnum):
    """How a reconcile ended. The values are those of the metric label `result`."""

    DONE = "done"
    RETRY = "retry"
    SUPERSEDED = "superseded"
    ERROR = "error"


@dataclass
class _QueueItem:
    task: asyncio.Task[None] | None = None
    scope: CancellationScope | None = None
    started_at: float = 0.0
    is_due: bool = False
    backoff: ExponentialBackoff = field(default_factory=create_retry_backoff)
    retry_timer: asyncio.TimerHandle | None = None
    delay_timer: asyncio.TimerHandle | None = None

    def cancel_timers(self) -> None:
        for timer in filter(None, (self.retry_timer, self.delay_timer)):
            timer.cancel()
        self.retry_timer = self.delay_timer = None


class WorkQueue:
    """Calls `reconcile` for each enqueued key, and `on_outcome` with its outcome and duration in seconds."""

    def __init__(
        self,
        reconcile: Callable[[NamespacedName, CancellationScope], Awaitable[Requeue]],
        on_outcome: Callable[[ReconcileOutcome, float], None],
    ) -> None:
        self._reconcile = reconcile
        self._on_outcome = on_outcome
        self._items: dict[NamespacedName, _QueueItem] = {}
        self._is_closed = False

    def enqueue(self, key: NamespacedName) -> None:
        """Reconcile `key` now. Any number of calls during its reconcile cause one more."""
        if self._is_closed:
            return
        item = self._get_item(key)
        item.is_due = True
        if item.task is None:
            item.task = asyncio.create_task(self._process_item(key, item), name=str(key), context=Context())
            item.task.add_done_callback(lambda _: self._finish_item(key, item))

    def enqueue_after(self, key: NamespacedName, delay_seconds: float) -> None:
        """Reconcile `key` after `delay_seconds`.

        Only the earliest deadline of a key is kept, because each reconcile returns the next one.
        """
        if self._is_closed:
            return
        item, loop = self._get_item(key), asyncio.get_running_loop()
        deadline = math.ceil((loop.time() + delay_seconds) * _TICKS_PER_SECOND) / _TICKS_PER_SECOND
        if item.delay_timer:
            if item.delay_timer.when() <= deadline:
                return
            item.delay_timer.cancel()
        item.delay_timer = loop.call_at(deadline, self._handle_delay_timer, key, context=Context())

    def interrupt(self, key: NamespacedName) -> None:
        """Enqueue `key`, and end its current reconcile at the next interruptible block."""
        if (item := self._items.get(key)) and item.scope:
            item.scope.supersede()
        self.enqueue(key)

    def restart(self, key: NamespacedName) -> None:
        """Cancel the current reconcile of `key` at once, reset its timers and backoff, and enqueue it."""
        if item := self._items.get(key):
            item.cancel_timers()
            item.backoff.reset()
            if item.task:
                item.task.cancel()
        self.enqueue(key)

    async def close(self) -> None:
        """Cancel all reconciles and timers, and accept no more keys."""
        self._is_closed = True
        tasks = [item.task for item in self._items.values() if item.task]
        for key in self._items:
            self.restart(key)
        await asyncio.gather(*tasks, return_exceptions=True)

    @property
    def depth(self) -> int:
        """The number of keys that are due and wait for their next reconcile to start."""
        return sum(item.is_due for item in self._items.values())

    @property
    def active_count(self) -> int:
        """The number of keys whose reconcile is running or about to start."""
        return sum(item.task is not None for item in self._items.values())

    @property
    def retry_count(self) -> int:
        """The number of keys that are in backoff."""
        return sum(item.retry_timer is not None for item in self._items.values())

    @property
    def longest_reconcile_seconds(self) -> float:
        """The age of the oldest running reconcile."""
        now = time.monotonic()
        return max((now - item.started_at for item in self._items.values() if item.scope), default=0.0)

    def _get_item(self, key: NamespacedName) -> _QueueItem:
        return self._items.get(key) or self._items.setdefault(key, _QueueItem())

    def _handle_delay_timer(self, key: NamespacedName) -> None:
        self._items[key].delay_timer = None
        self.enqueue(key)

    async def _process_item(self, key: NamespacedName, item: _QueueItem) -> None:
        if item.retry_timer:
            item.retry_timer.cancel()
        item.scope = scope = CancellationScope()
        item.started_at, item.is_due, item.retry_timer = time.monotonic(), False, None
        outcome = await self._run_reconcile(key, scope)
        duration_seconds = time.monotonic() - item.started_at
        log.debug("Reconcile ended after %.3f s: %s", duration_seconds, outcome)
        self._on_outcome(outcome, duration_seconds)
        if outcome in (ReconcileOutcome.RETRY, ReconcileOutcome.ERROR) and not scope.is_superseded:
            loop = asyncio.get_running_loop()
            item.retry_timer = loop.call_later(item.backoff.next_delay(), self.enqueue, key)
        else:
            item.backoff.reset()

    async def _run_reconcile(self, key: NamespacedName, scope: CancellationScope) -> ReconcileOutcome:
        outcome = ReconcileOutcome.RETRY
        try:
            requeue = await self._reconcile(key, scope)
            if requeue.after_seconds is not None:
                self.enqueue_after(key, requeue.after_seconds)
            if not requeue.with_backoff:
                outcome = ReconcileOutcome.DONE
        except* SupersededError:
            outcome = ReconcileOutcome.SUPERSEDED
        except* NotLeaderError:
            log.info("Writes are paused until the Lease is renewed")
        except* ApiError as errors:
            # The server's message may echo a Secret, and only the reconciler knows what to redact.
            codes = {(error.code, error.reason) for error in errors.exceptions if isinstance(error, ApiError)}
            log.warning("An API request failed and will be retried: %s", sorted(codes))
        except* Exception as errors:
            log.error("Reconcile failed with an internal error", exc_info=errors.exceptions[0])
            outcome = ReconcileOutcome.ERROR
        return outcome

    def _finish_item(self, key: NamespacedName, item: _QueueItem) -> None:
        item.task = item.scope = None
        if item.is_due:
            self.enqueue(key)
        elif not item.retry_timer and not item.delay_timer:
            del self._items[key]
