"""Slack incoming webhooks. User text goes only into plain_text objects, which have no markup or mentions."""

from collections.abc import Sequence

import orjson

from kustodian.api.notifier import NotificationEvent
from kustodian.notifications.channel import ChannelRequest
from kustodian.notifications.summary import summarize_events, truncate_text

_MAX_HEADER_LENGTH = 150
_MAX_SECTION_LENGTH = 3000
_CONTROL_CHARACTERS = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def build_request(address: str, token: str, events: Sequence[NotificationEvent]) -> ChannelRequest:
    """Return the request that posts `events` to the webhook `address`."""
    title, paragraphs = summarize_events(events)
    blocks = [
        _build_block("header", title, _MAX_HEADER_LENGTH),
        *(_build_block("section", paragraph, _MAX_SECTION_LENGTH) for paragraph in paragraphs),
    ]
    message = {"text": title, "blocks": blocks, "unfurl_links": False, "unfurl_media": False}
    return ChannelRequest(address, orjson.dumps(message))


def _build_block(block_type: str, text: str, max_length: int) -> dict[str, object]:
    text = truncate_text(text.translate(_CONTROL_CHARACTERS), max_length)
    return {"type": block_type, "text": {"type": "plain_text", "text": text, "emoji": False}}
