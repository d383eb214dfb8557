"""Sends events through the channel that a notifier names."""

from collections.abc import Mapping, Sequence

from kustodian.api.notifier import NotificationEvent
from kustodian.errors import FetchError
from kustodian.notifications import alertmanager, discord, slack, teams, webhook
from kustodian.notifications.channel import Channel
from kustodian.source.access.egress_policy import EgressPolicy
from kustodian.source.access.outbound import parse_http_url
from kustodian.source.access.secret_values import read_secret_line
from kustodian.source.access.service_client import ServiceClient

CHANNELS: Mapping[str, Channel] = {
    "Slack": slack,
    "Teams": teams,
    "Discord": discord,
    "Alertmanager": alertmanager,
    "Webhook": webhook,
}


class MessageSender:
    """Sends to the address in `secret_data`, under `policy`. It raises `FetchError` if that is invalid."""

    def __init__(self, policy: EgressPolicy, channel_name: str, secret_data: Mapping[str, bytes]) -> None:
        self._channel = CHANNELS[channel_name]
        self._client = ServiceClient(policy, secret_data.get("ca.crt", b""))
        self._token = read_secret_line(secret_data, "token")
        self._address = read_secret_line(secret_data, "address").strip()
        if not self._address:
            raise FetchError(f"the Secret has no key address, which {channel_name} needs", permanent=True)
        parse_http_url(self._address)

    async def send_events(self, events: Sequence[NotificationEvent]) -> None:
        """Send `events` as one message, or raise `FetchError`. Without events, only validate the address."""
        if not events:
            await self._client.validate_address(self._address)
            return
        request = self._channel.build_request(self._address, self._token, events)
        await self._client.send("POST", request.url, request.headers, request.body)
