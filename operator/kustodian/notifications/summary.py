"""The plain text of a chat message, which each channel escapes in its own way."""

from collections.abc import Sequence
from typing import NamedTuple

from kustodian.api.notifier import EventType, NotificationEvent

# In order of urgency, so that truncation never hides a failure behind a success.
_VERBS = {
    EventType.FAILED: "failed",
    EventType.ROLLED_BACK: "rolled back",
    EventType.AWAITING_APPROVAL: "awaiting approval",
    EventType.DRIFTED: "drifted",
    EventType.RECOVERED: "recovered",
    EventType.DEPLOYED: "deployed",
}
_MAX_PARAGRAPHS = 10
_MAX_NAMES_LENGTH = 400


class Summary(NamedTuple):
    """A `title` without user text, and `paragraphs` that quote names and errors."""

    title: str
    paragraphs: list[str]

    def join_paragraphs(self, max_length: int) -> str:
        """Return the paragraphs as one text of at most `max_length` UTF-16 code units."""
        return truncate_text("\n\n".join(self.paragraphs), max_length)


def summarize_events(events: Sequence[NotificationEvent]) -> Summary:
    """Return a summary of `events`, with one paragraph for all builds that have the same transition."""
    counts, groups = [], dict[tuple[EventType, str, str], list[NotificationEvent]]()
    for event_type, verb in _VERBS.items():
        matching_events = [event for event in events if event.type is event_type]
        if build_count := len({(event.namespace, event.name) for event in matching_events}):
            counts.append(f"{build_count} {'build' if build_count == 1 else 'builds'} {verb}")
        for event in matching_events:
            groups.setdefault((event_type, event.commit, event.reason), []).append(event)
    paragraphs = [_format_group(group) for group in list(groups.values())[:_MAX_PARAGRAPHS]]
    if len(groups) > _MAX_PARAGRAPHS:
        paragraphs.append("Run kustodian status for the other builds.")
    return Summary(f"Kustodian: {', '.join(counts)}", paragraphs)


def truncate_text(text: str, max_length: int) -> str:
    """Return `text` shortened to `max_length` UTF-16 code units, in which chat services count."""
    encoded = text.encode("utf-16-le")
    if len(encoded) <= 2 * max_length:
        return text
    return f"{encoded[: 2 * (max_length - 1)].decode('utf-16-le', 'ignore')}…"


def _format_group(events: Sequence[NotificationEvent]) -> str:
    first = events[0]
    all_names = list(dict.fromkeys(f"{event.namespace}/{event.name}" for event in events))
    names = all_names[: max(1, _MAX_NAMES_LENGTH // (max(map(len, all_names)) + 2))]
    text = f"{first.type}: {', '.join(names)}"
    if omitted_count := len(all_names) - len(names):
        text += f" and {omitted_count} more"
    if first.commit:
        text += f" at {first.commit[:12]}"
    if first.type in (EventType.DEPLOYED, EventType.RECOVERED):
        return text
    has_one_message = all(event.message == first.message for event in events)
    return f"{text}\n{first.reason}{'' if has_one_message else f' ({all_names[0]})'}: {first.message}"
