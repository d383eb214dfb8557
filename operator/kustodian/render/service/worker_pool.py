"""Schedules renders on worker processes, fairly between namespaces.

Two workers suffice while renders are fast. A slow render stops counting against that number, so another
worker starts. A namespace gets another worker only while it has fewer than remain available, so one
namespace cannot occupy them all.
"""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator, Hashable, Sequence
from contextlib import asynccontextmanager

from kustodian.render.service.protocol import RenderLimits
from kustodian.render.service.worker_process import WorkerEvictedError, WorkerExitedError, WorkerProcess

BASE_WORKER_COUNT = 2
MAX_WORKER_COUNT = 8
# Render duration is counted in ticks, which get longer when the event loop is busy. In wall-clock time every
# render would then be slow, and more workers would only add load.
_TICK_SECONDS = 0.05
_SLOW_RENDER_TICKS = 10
_IDLE_TIMEOUT_SECONDS = 30.0
# The memory of each worker that does not count against the shared limit.
_BASELINE_MEMORY_BYTES = 64 << 20

Affinity = Sequence[Hashable]
"""Keys for the inputs of a render. A worker that has rendered the same inputs has them cached."""


class WorkerPool:
    """A pool of workers that each run under `limits`, and together share its memory limit."""

    def __init__(self, limits: RenderLimits) -> None:
        self._limits = limits
        self._idle: list[WorkerProcess] = []
        self._busy: dict[WorkerProcess, int] = {}  # with the ticks that each has spent on its render
        self._queues: dict[str, deque[tuple[asyncio.Future[WorkerProcess], Affinity]]] = {}
        self._timer: asyncio.TimerHandle | None = None
        self._stop_tasks: set[asyncio.Task[None]] = set()

    @property
    def has_waiters(self) -> bool:
        return bool(self._queues)

    async def start_idle_worker(self) -> None:
        """Start a worker in advance, so that the first render does not wait for its imports."""
        worker = WorkerProcess(self._limits)
        await worker.start()
        self._idle.append(worker)

    @asynccontextmanager
    async def acquire_worker(self, namespace: str, affinity: Affinity) -> AsyncIterator[WorkerProcess]:
        """Yield a worker for `namespace`, preferably one with `affinity`. Stop it if the block raises."""
        waiter: asyncio.Future[WorkerProcess] = asyncio.get_running_loop().create_future()
        self._queues.setdefault(namespace, deque()).append((waiter, affinity))
        self._dispatch_waiters()
        try:
            worker = await waiter
        except asyncio.CancelledError:
            if not waiter.cancelled():
                self._release_worker(waiter.result())
            raise
        try:
            yield worker
        except BaseException:
            worker.is_reusable = False
            raise
        finally:
            self._release_worker(worker)

    def recycle_workers(self) -> None:
        """Stop every worker as soon as it is idle, so that later renders use new processes."""
        for worker in self._busy:
            worker.is_reusable = False
        while self._idle:
            self._stop_worker(self._idle.pop())

    def stop_surplus_workers(self) -> None:
        """Stop the workers above the base count that have exceeded the idle timeout."""
        now = asyncio.get_running_loop().time()
        while len(self._idle) > BASE_WORKER_COUNT and now - self._idle[0].idle_since > _IDLE_TIMEOUT_SECONDS:
            self._stop_worker(self._idle.pop(0))

    async def close(self) -> None:
        """Stop all workers, including the busy ones."""
        self.recycle_workers()
        await asyncio.gather(
            *self._stop_tasks, *(worker.stop() for worker in self._busy), return_exceptions=True
        )

    def _release_worker(self, worker: WorkerProcess) -> None:
        del self._busy[worker]
        worker.idle_since = asyncio.get_running_loop().time()
        # Python rarely returns memory to the operating system, so a large worker is replaced.
        if worker.is_reusable and worker.measure_memory() < self._limits.memory_bytes // 2:
            self._idle.append(worker)
        else:
            self._stop_worker(worker)
        self._dispatch_waiters()

    def _stop_worker(self, worker: WorkerProcess) -> None:
        task = asyncio.create_task(worker.stop())
        self._stop_tasks.add(task)
        task.add_done_callback(self._stop_tasks.discard)

    def _dispatch_waiters(self) -> None:
        while self._queues and self._count_fast_renders() < BASE_WORKER_COUNT:
            worker_counts = Counter(worker.namespace for worker in self._busy)
            namespace = min(self._queues, key=lambda name: worker_counts[name])
            if worker_counts[namespace] >= MAX_WORKER_COUNT - len(self._busy):
                break
            # Reinserting the queue moves it to the end, which breaks ties in round-robin order.
            queue = self._queues.pop(namespace)
            waiter, affinity = queue.popleft()
            if queue:
                self._queues[namespace] = queue
            if not waiter.cancelled():
                worker = self._take_worker(affinity)
                worker.namespace = namespace
                self._busy[worker] = 0
                waiter.set_result(worker)
        if self._busy and not self._timer:
            self._timer = asyncio.get_running_loop().call_later(_TICK_SECONDS, self._handle_tick)

    def _count_fast_renders(self) -> int:
        return sum(ticks < _SLOW_RENDER_TICKS for ticks in self._busy.values())

    def _handle_tick(self) -> None:
        self._timer = None
        for worker in self._busy:
            self._busy[worker] += worker.is_ready
        self._enforce_memory_limit()
        self._dispatch_waiters()

    def _enforce_memory_limit(self) -> None:
        """Stop a worker if all together exceed the limit, before the kernel OOM-kills the whole container."""
        excess = {
            worker: max(worker.measure_memory() - _BASELINE_MEMORY_BYTES, 0)
            for worker in (*self._idle, *self._busy)
        }
        if sum(excess.values()) <= self._limits.memory_bytes:
            return
        evicted_worker = max(
            filter(excess.get, excess), key=lambda worker: (worker in self._idle, excess[worker])
        )
        if evicted_worker in self._idle:
            self._idle.remove(evicted_worker)
            self._stop_worker(evicted_worker)
        elif excess[evicted_worker] > self._limits.memory_bytes:
            evicted_worker.kill(WorkerExitedError("the worker and its subprocesses exceeded --render-memory"))
        else:
            evicted_worker.kill(WorkerEvictedError())

    def _take_worker(self, affinity: Affinity) -> WorkerProcess:
        """Remove and return the idle worker that best matches `affinity`, or create a worker."""
        for worker in [worker for worker in self._idle if worker.has_exited]:
            self._idle.remove(worker)
            self._stop_worker(worker)
        if self._idle:
            worker = max(reversed(self._idle), key=lambda idle: sum(map(idle.affinity_keys.count, affinity)))
            self._idle.remove(worker)
        else:
            worker = WorkerProcess(self._limits)
        worker.affinity_keys.extend([key for key in affinity if key not in worker.affinity_keys])
        return worker
