"""The work queue, on an event loop with a fake clock."""

import asyncio
import functools
import logging
import selectors
from itertools import pairwise
from unittest.mock import Mock

import pytest

from kustodian.api.build import KustomizeBuild
from kustodian.api.names import NamespacedName
from kustodian.controllers.build.state import BuildState
from kustodian.kube.errors import ApiError
from kustodian.runtime.requeue import Requeue
from kustodian.runtime.work_queue import WorkQueue

SHOP, BLOG = NamespacedName("team", "shop"), NamespacedName("team", "blog")


class FakeClockSelector(selectors.SelectSelector):
    """Advances the clock to the next timer in place of blocking."""

    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "deadlock: no task is runnable and no timer is pending"
        self.now += timeout
        return []


class FakeClockLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self.selector = FakeClockSelector()
        super().__init__(self.selector)

    def time(self):
        return self.selector.now


def use_fake_clock(test):
    @functools.wraps(test)
    def run_test(*arguments, **fixtures):
        asyncio.run(test(*arguments, **fixtures), loop_factory=FakeClockLoop)

    return run_test


class QueueHarness:
    """A queue in which each reconcile runs the next of `steps`: a Requeue, an exception or a function."""

    def __init__(self, *steps):
        self.steps = list(steps)
        self.start_times, self.outcomes = [], []
        self.queue = WorkQueue(self._reconcile, lambda outcome, _: self.outcomes.append(outcome))

    async def _reconcile(self, key, scope):
        self.start_times.append(asyncio.get_running_loop().time())
        step = self.steps.pop(0) if self.steps else Requeue()
        if isinstance(step, Exception):
            raise step
        return step if isinstance(step, Requeue) else await step(scope) or Requeue()


async def block_forever(scope):
    await asyncio.Event().wait()


def test_requeue_union_takes_earliest_delay_and_any_backoff():
    assert Requeue(5) | Requeue(with_backoff=True) | Requeue(0) == Requeue(0, with_backoff=True)
    assert Requeue() | Requeue() == Requeue()


@use_fake_clock
async def test_enqueues_during_reconcile_cause_one_more():
    harness = QueueHarness(lambda scope: asyncio.sleep(10))
    harness.queue.enqueue(SHOP)
    await asyncio.sleep(1)
    assert (harness.queue.active_count, harness.queue.depth) == (1, 0)
    for _ in range(5):
        harness.queue.enqueue(SHOP)
    assert (harness.queue.active_count, harness.queue.depth) == (1, 1)
    await asyncio.sleep(100)
    assert harness.start_times == [0, 10]
    assert (harness.queue.active_count, harness.queue.depth) == (0, 0)


@use_fake_clock
async def test_blocked_key_delays_no_other():
    harness = QueueHarness(block_forever)
    harness.queue.enqueue(SHOP)
    harness.queue.enqueue(BLOG)
    await asyncio.sleep(1)
    assert (harness.outcomes, harness.queue.active_count) == (["done"], 1)


@use_fake_clock
async def test_interrupt_ends_interruptible_block_but_no_write():
    completed_writes = []

    async def write_and_wait(scope):
        await asyncio.sleep(10)
        completed_writes.append(True)
        await wait_for_interrupt(scope)

    async def wait_for_interrupt(scope):
        async with scope.allow_interruption():
            await block_forever(scope)

    harness = QueueHarness(write_and_wait, wait_for_interrupt)
    harness.queue.enqueue(SHOP)
    for delay_seconds in (1, 20):
        await asyncio.sleep(delay_seconds)
        harness.queue.interrupt(SHOP)
    await asyncio.sleep(100)
    assert harness.outcomes == ["superseded", "superseded", "done"]
    assert harness.start_times == [0, 10, 21]
    assert completed_writes


@use_fake_clock
async def test_failures_are_retried_and_logged_without_server_message(caplog):
    api_error = ApiError(422, {"reason": "Invalid", "message": 'Invalid value: "hunter2"'})
    harness = QueueHarness(Requeue(with_backoff=True), api_error, KeyError())
    with caplog.at_level(logging.INFO):
        harness.queue.enqueue(SHOP)
        await asyncio.sleep(100)
    assert harness.outcomes == ["retry", "retry", "error", "done"]
    assert "422" in caplog.text
    assert "hunter2" not in caplog.text
    assert harness.queue.retry_count == 0


@use_fake_clock
async def test_backoff_doubles_up_to_one_minute_and_resets_after_success():
    retry = Requeue(with_backoff=True)
    harness = QueueHarness(*[retry] * 9, Requeue(7), retry)
    harness.queue.enqueue(SHOP)
    await asyncio.sleep(1000)
    delays = [later - earlier for earlier, later in pairwise(harness.start_times)]
    for delay, maximum in zip(delays, [0.5, 1, 2, 4, 8, 16, 32, 60, 60, 7.03, 0.5], strict=True):
        assert 0.8 * maximum <= delay <= maximum


@pytest.mark.parametrize("delays", [(5, 30), (30, 5), (5, 5)])
@use_fake_clock
async def test_only_earliest_deadline_is_kept(delays):
    harness = QueueHarness()
    for delay_seconds in delays:
        harness.queue.enqueue_after(SHOP, delay_seconds)
    assert harness.queue.depth == 0
    await asyncio.sleep(100)
    assert harness.start_times == [5]


@use_fake_clock
async def test_restart_cancels_reconcile_and_timers():
    harness = QueueHarness(block_forever)
    harness.queue.enqueue(SHOP)
    harness.queue.enqueue_after(SHOP, 30)
    await asyncio.sleep(1)
    harness.queue.restart(SHOP)
    await asyncio.sleep(100)
    assert (harness.start_times, harness.outcomes) == ([0, 1], ["done"])


@use_fake_clock
async def test_closed_queue_reconciles_nothing():
    harness = QueueHarness(block_forever)
    harness.queue.enqueue(SHOP)
    harness.queue.enqueue_after(BLOG, 30)
    await asyncio.sleep(1)
    await harness.queue.close()
    harness.queue.enqueue(SHOP)
    harness.queue.enqueue_after(SHOP, 1)
    await asyncio.sleep(100)
    assert (harness.start_times, harness.outcomes) == ([0], [])


@use_fake_clock
async def test_status_change_after_earlier_deadline_is_reconciled():
    harness = QueueHarness()
    source = {"url": "https://git.example.com/shop.git", "commit": "a" * 40}
    spec = {"source": source, "serviceAccountName": "deployer"}
    build = KustomizeBuild.parse({"metadata": SHOP._asdict(), "spec": spec})
    state = BuildState(build, Mock(queue=harness.queue), hasher=None)
    state.renders.activate_render(Mock(desired=Mock(objects=range(5000))))
    harness.queue.enqueue_after(SHOP, 0.2)
    for _ in range(2):
        state._handle_object_change(is_status_only=True)
        await asyncio.sleep(0.5)
    await asyncio.sleep(100)
    assert harness.start_times == pytest.approx([0.2, 1.5], abs=0.03)
