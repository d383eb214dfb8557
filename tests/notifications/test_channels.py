"""Each channel stays within the limits of its service, and keeps user text inert."""

import asyncio
import json
import time
from email.utils import formatdate

import pytest

from devcluster import mock_services as mocks
from devcluster.process import LOOPBACK_HOSTS
from kustodian.api.notifier import NotificationEvent
from kustodian.errors import FetchError
from kustodian.notifications.sender import MessageSender
from kustodian.source.access.egress_policy import EgressPolicy

MARKUP = "``` <!channel> <@U1> @everyone <at>all</at> [a](http://x.example) {{DATE(2020-01-01T00:00:00Z)}}"
MOCKS = {
    "Slack": mocks.MockSlack,
    "Teams": mocks.MockTeams,
    "Discord": mocks.MockDiscord,
    "Alertmanager": mocks.MockAlertmanager,
    "Webhook": mocks.MockWebhook,
}


def make_event(name="app", event_type="Failed", commit="a" * 40, message="no such file"):
    fields = {"namespace": "shop", "reason": "BuildFailed", "time": mocks.format_time(time.time())}
    return NotificationEvent(type=event_type, name=name, commit=commit, message=message, **fields)


def send_events(channel, address, events, private_hosts=LOOPBACK_HOSTS):
    sender = MessageSender(EgressPolicy(private_hosts=private_hosts), channel, {"address": address.encode()})
    asyncio.run(sender.send_events(events))


def capture_message(channel, events):
    with MOCKS[channel]() as service:
        send_events(channel, service.url, events)
    (request,) = service.requests
    return request.document


@pytest.mark.parametrize("channel", MOCKS)
@pytest.mark.parametrize("character", ["x", "&", "{", '"', "語", "😀", "\n", "\x01"])
def test_large_outage_is_one_message_within_the_limits(channel, character):
    events = [
        make_event(f"{index}-{'n' * 240}", commit=f"{index % 50:040x}", message=character * 1000)
        for index in range(200)
    ]
    assert "shop" in json.dumps(capture_message(channel, events))


def test_message_groups_builds_and_lists_failures_first():
    events = [make_event("web", "Deployed"), *(make_event(f"app-{index:03}") for index in range(200))]
    message = capture_message("Slack", events)

    _, failed, deployed = (block["text"]["text"] for block in message["blocks"])
    assert message["text"] == "Kustodian: 200 builds failed, 1 build deployed"
    assert failed.startswith("Failed: shop/app-000, shop/app-001")
    assert failed.endswith(" and 172 more at aaaaaaaaaaaa\nBuildFailed: no such file")
    assert deployed == "Deployed: shop/web at aaaaaaaaaaaa"


def test_slack_gets_user_text_only_as_escaped_plain_text():
    message = capture_message("Slack", [make_event(message=MARKUP)])
    assert {block["text"]["type"] for block in message["blocks"]} == {"plain_text"}
    assert "&lt;!channel&gt;" in json.dumps(message)
    assert "<" not in json.dumps(message)


def test_discord_gets_user_text_in_a_code_block_without_mentions():
    message = capture_message("Discord", [make_event(message=MARKUP)])
    assert message["allowed_mentions"] == {"parse": []}
    assert ["@everyone" in part for part in message["content"].split("```")] == [False, True, False]


def test_teams_gets_user_text_only_in_text_runs():
    title, paragraph = capture_message("Teams", [make_event(message=MARKUP)])["attachments"][0]["content"][
        "body"
    ]
    (run,) = paragraph["inlines"]
    assert (title["text"], run["type"]) == ("Kustodian: 1 build failed", "TextRun")
    assert "@everyone" in run["text"]
    assert "<at>" not in run["text"] and "{{" not in run["text"]


def test_recovery_resolves_the_alert_of_the_failure():
    (firing,) = capture_message("Alertmanager", [make_event()])
    (resolved,) = capture_message("Alertmanager", [make_event(), make_event(event_type="Recovered")])
    assert firing["labels"] == resolved["labels"]
    assert resolved["endsAt"] <= mocks.format_time(time.time()) < firing["endsAt"]


def test_private_address_is_refused_without_quoting_its_path():
    with mocks.MockSlack() as slack, pytest.raises(FetchError, match="--allow-private-host") as caught:
        send_events("Slack", f"{slack.url}/hook-path", [make_event()], private_hosts=())
    assert "hook-path" not in str(caught.value)
    assert not slack.requests


def test_redirect_to_another_server_is_not_followed():
    with mocks.MockWebhook() as first, mocks.MockWebhook() as second:
        first.queued_responses.append(mocks.MockResponse(307, headers={"Location": second.url}))
        with pytest.raises(FetchError, match="redirects to another address"):
            send_events("Webhook", first.url, [make_event()])
    assert not second.requests


@pytest.mark.parametrize("retry_after", ["600", "599.5", "date", "soon"])
def test_rate_limit_reports_its_delay(retry_after):
    value = formatdate(time.time() + 600, usegmt=True) if retry_after == "date" else retry_after
    with mocks.MockSlack() as slack, pytest.raises(FetchError) as caught:
        slack.queued_responses.append(mocks.MockResponse(429, headers={"Retry-After": value}))
        send_events("Slack", slack.url, [make_event()])
    assert caught.value.retry_after_seconds == pytest.approx(60 if retry_after == "soon" else 600, abs=30)
