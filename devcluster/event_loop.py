"""An event loop on a background thread, so that synchronous tests can run asynchronous servers."""

import asyncio
import threading
from collections.abc import Coroutine
from functools import cache
from typing import Any


@cache
def _get_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def run_coroutine[T](coroutine: Coroutine[Any, Any, T]) -> T:
    """Run `coroutine` and return its result. Tasks that it starts keep running."""
    return asyncio.run_coroutine_threadsafe(coroutine, _get_loop()).result()
