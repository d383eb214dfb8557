"""Discord webhooks. User text goes into a code block that it cannot close, and all mentions are disabled."""

from collections.abc import Sequence

import orjson

from kustodian.api.notifier import NotificationEvent
from kustodian.notifications.channel import ChannelRequest
from kustodian.notifications.summary import summarize_events

_MAX_CONTENT_LENGTH = 2000
_SUPPRESS_EMBEDS_FLAG = 1 << 2


def build_request(address: str, token: str, events: Sequence[NotificationEvent]) -> ChannelRequest:
    """Return the request that posts `events` to the webhook `address`."""
    summary = summarize_events(events)
    prefix, suffix = f"**{summary.title}**\n```\n", "\n```"
    text = summary.join_paragraphs(_MAX_CONTENT_LENGTH - len(prefix) - len(suffix)).replace("`", "'")
    message = {
        "content": f"{prefix}{text}{suffix}",
        "allowed_mentions": {"parse": []},
        "flags": _SUPPRESS_EMBEDS_FLAG,
    }
    # Without `wait`, Discord reports success even for a message that it did not save.
    return ChannelRequest(f"{address}{'&' if '?' in address else '?'}wait=true", orjson.dumps(message))
