"""A generic webhook, signed as GitHub signs its own."""

import hmac
from collections.abc import Sequence

import orjson

from kustodian.api.notifier import NotificationEvent
from kustodian.notifications.channel import ChannelRequest


def build_request(address: str, token: str, events: Sequence[NotificationEvent]) -> ChannelRequest:
    """Return the request that posts `events` to `address`, signed with `token` if there is one."""
    body = orjson.dumps({"events": [event.to_api_dict() for event in events]})
    if not token:
        return ChannelRequest(address, body)
    signature = hmac.new(token.encode(), body, "sha256").hexdigest()
    return ChannelRequest(address, body, {"X-Hub-Signature-256": f"sha256={signature}"})
