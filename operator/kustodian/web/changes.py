"""Notifies open pages that their data changed."""

import asyncio
from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

ANY_BUILD = "any build"
"""The topic of every change to a build. The topic of one build is its `BuildId`."""
CONNECTIONS = "connections"
"""The topic of a change in the connection to any cluster."""


class ChangeNotifier:
    """Sets the events that are subscribed to a topic."""

    def __init__(self) -> None:
        self._events: defaultdict[Hashable, set[asyncio.Event]] = defaultdict(set)

    def notify(self, *topics: Hashable) -> None:
        """Set each event that is subscribed to one of `topics`."""
        for topic in topics:
            for event in self._events.get(topic, ()):
                event.set()

    @contextmanager
    def subscribe(self, event: asyncio.Event, topic: Hashable) -> Iterator[None]:
        """Set `event` on each notification for `topic`, while the context is entered."""
        self._events[topic].add(event)
        try:
            yield
        finally:
            self._events[topic].discard(event)
            if not self._events[topic]:
                del self._events[topic]
