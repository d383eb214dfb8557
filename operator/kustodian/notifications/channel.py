"""The interface of a channel."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from kustodian.api.notifier import NotificationEvent


class ChannelRequest(NamedTuple):
    """A POST request with a JSON `body`."""

    url: str
    body: bytes
    headers: Mapping[str, str] = {}


class Channel(Protocol):
    """Formats events for one service, within its limits. A module of this package implements it."""

    def build_request(self, address: str, token: str, events: Sequence[NotificationEvent]) -> ChannelRequest:
        """Return the request that sends `events` to `address` as one message. `token` may be empty."""
