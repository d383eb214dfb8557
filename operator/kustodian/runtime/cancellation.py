"""Cooperative cancellation of a reconcile: reads are interrupted, and writes in flight complete."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class SupersededError(Exception):
    """The object changed during its reconcile, whose result is therefore obsolete."""


class CancellationScope:
    """Signals to one reconcile that a newer version of its object has arrived."""

    def __init__(self) -> None:
        self.is_superseded = False
        self._timeouts: set[asyncio.Timeout] = set()

    def supersede(self) -> None:
        """Interrupt the current and all later `allow_interruption` blocks."""
        self.is_superseded = True
        while self._timeouts:
            self._timeouts.pop().reschedule(0)

    def raise_if_superseded(self) -> None:
        """Raise `SupersededError` if `supersede` was called."""
        if self.is_superseded:
            raise SupersededError

    @asynccontextmanager
    async def allow_interruption(self) -> AsyncIterator[None]:
        """Run a block that `supersede` ends with `SupersededError`."""
        self.raise_if_superseded()
        timeout = asyncio.timeout(None)
        try:
            async with timeout:
                self._timeouts.add(timeout)
                yield
        except TimeoutError:
            if timeout.expired():
                raise SupersededError from None
            raise
        finally:
            self._timeouts.discard(timeout)
