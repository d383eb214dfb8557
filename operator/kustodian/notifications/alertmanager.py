"""Prometheus Alertmanager. A failure fires an alert, and the recovery of the build resolves it."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import orjson

from kustodian.api.notifier import EventType, NotificationEvent
from kustodian.manifest.values import JsonObject
from kustodian.notifications.channel import ChannelRequest

_ALERTS_PATH = "/api/v2/alerts"
_FAILURE_TYPES = (EventType.FAILED, EventType.ROLLED_BACK)
# An alert is sent once, so it would otherwise expire after Alertmanager's resolve_timeout.
_FAILURE_LIFETIME = timedelta(hours=24)


def build_request(address: str, token: str, events: Sequence[NotificationEvent]) -> ChannelRequest:
    """Return the request that posts `events` to the Alertmanager at `address`, with the bearer `token`."""
    url = urlsplit(address)
    path = url.path.rstrip("/").removesuffix(_ALERTS_PATH) + _ALERTS_PATH
    latest_alerts = {tuple(alert["labels"].values()): alert for alert in map(_build_alert, events)}
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return ChannelRequest(url._replace(path=path).geturl(), orjson.dumps([*latest_alerts.values()]), headers)


def _build_alert(event: NotificationEvent) -> JsonObject:
    is_failure_alert = event.type in (*_FAILURE_TYPES, EventType.RECOVERED)
    alert: JsonObject = {
        "labels": {
            "alertname": f"KustodianBuild{EventType.FAILED if is_failure_alert else event.type}",
            "severity": "warning" if is_failure_alert else "info",
            "namespace": event.namespace,
            "name": event.name,
        },
        "annotations": {"commit": event.commit, "reason": event.reason, "description": event.message},
        "startsAt": event.time,
    }
    if event.type in _FAILURE_TYPES:
        alert["endsAt"] = (datetime.now(UTC) + _FAILURE_LIFETIME).isoformat(timespec="seconds")
    elif event.type is EventType.RECOVERED:
        alert["endsAt"] = event.time
    return alert
