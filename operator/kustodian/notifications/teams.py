"""Microsoft Teams workflow webhooks. User text goes only into a TextRun, which does not render Markdown."""

from collections.abc import Sequence

import orjson

from kustodian.api.notifier import NotificationEvent
from kustodian.notifications.channel import ChannelRequest
from kustodian.notifications.summary import summarize_events

# A message may have 28 KB, and a character takes up to six bytes in JSON.
_MAX_TEXT_LENGTH = 4000
# Teams expands <at> tags, and the templates {{DATE(…)}} and {{TIME(…)}}.
_ZERO_WIDTH_SPACE = "\u200b"


def build_request(address: str, token: str, events: Sequence[NotificationEvent]) -> ChannelRequest:
    """Return the request that posts `events` to the webhook `address`, as an Adaptive Card."""
    summary = summarize_events(events)
    paragraphs = [
        paragraph.replace("<", f"<{_ZERO_WIDTH_SPACE}").replace("{", f"{{{_ZERO_WIDTH_SPACE}")
        for paragraph in summary.paragraphs
    ]
    lines = summary._replace(paragraphs=paragraphs).join_paragraphs(_MAX_TEXT_LENGTH).split("\n\n", 10)
    card = {
        "type": "AdaptiveCard",
        "version": "1.4",
        "msteams": {"width": "Full"},
        "body": [
            {"type": "TextBlock", "text": summary.title, "weight": "Bolder", "wrap": True},
            *({"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": line}]} for line in lines),
        ],
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return ChannelRequest(address, orjson.dumps({"type": "message", "attachments": [attachment]}))
