"""Keeps an open page current, by sending its HTML over a WebSocket whenever the HTML changes."""

import asyncio
import time
from collections.abc import Set
from contextlib import ExitStack, suppress

from aiohttp import web

from kustodian.concurrency.tasks import run_until_first_completed
from kustodian.kube.informer import Informer
from kustodian.web.fleet import Fleet
from kustodian.web.page import Page, View, WatchTarget
from kustodian.web.templating import render_page

# After a render, the next one waits as long as it took, within these bounds. That merges bursts of changes.
_MIN_DELAY_SECONDS, _MAX_DELAY_SECONDS = 0.1, 2.0


async def stream_view(fleet: Fleet, view: View, request: web.Request, socket: web.WebSocketResponse) -> None:
    """Send the page of `view` for `request` to `socket`, and again on each change, until `socket` closes."""
    await run_until_first_completed(_send_updates(fleet, view, request, socket), _wait_until_closed(socket))


async def _wait_until_closed(socket: web.WebSocketResponse) -> None:
    async for _ in socket:
        pass


async def _send_updates(
    fleet: Fleet, view: View, request: web.Request, socket: web.WebSocketResponse
) -> None:
    sent_html = ""
    with _Subscriptions(fleet) as subscriptions, suppress(ConnectionError):
        while True:
            started_at = time.monotonic()
            subscriptions.changed.clear()
            page = await view(fleet, request)
            subscriptions.update(page)
            if (html := render_page(fleet, request, page)) != sent_html:
                await socket.send_str(sent_html := html)
            await asyncio.sleep(
                min(max(time.monotonic() - started_at, _MIN_DELAY_SECONDS), _MAX_DELAY_SECONDS)
            )
            with suppress(TimeoutError):
                await asyncio.wait_for(subscriptions.changed.wait(), page.refresh_seconds)


class _Subscriptions(ExitStack):
    """Sets `changed` when the data of one open page changes."""

    def __init__(self, fleet: Fleet) -> None:
        super().__init__()
        self.changed = asyncio.Event()
        self._notifier = fleet.notifier
        self._topics: set[object] = set()
        self._informers: dict[WatchTarget, Informer] = {}
        self.callback(self._update_watches, frozenset())

    def update(self, page: Page) -> None:
        """Subscribe to the topics and the watches of `page`."""
        for topic in page.topics - self._topics:
            self._topics.add(topic)
            self.enter_context(self._notifier.subscribe(self.changed, topic))
            # The data may have changed after the view read it.
            self.changed.set()
        self._update_watches(page.watches)

    def _update_watches(self, targets: Set[WatchTarget]) -> None:
        for target in self._informers.keys() - targets:
            self._informers.pop(target).task.cancel()
        for target in targets - self._informers.keys():
            self._informers[target] = Informer(*target, versions_only=True)
            self._informers[target].add_handler(lambda _: self.changed.set())
