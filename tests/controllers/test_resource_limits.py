"""Refused, oversized or aborted work does not displace other work of the tracker and the notifier."""

import asyncio
import subprocess
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from kustodian.api.build import KustomizeBuild
from kustodian.api.notifier import KustomizeNotifier, PostedStatus
from kustodian.controllers.notifier import dispatcher
from kustodian.controllers.tracker import summaries, webhook
from kustodian.errors import BuildError, FetchError, RenderAbortedError
from kustodian.forges.client import ForgeClient, ForgeClientFactory
from kustodian.render.error_redaction import redact_error
from kustodian.source.git import command

URL = "https://git.example/a/b"


def test_long_list_of_refs_is_refused(monkeypatch, tmp_path):
    environment = command.build_isolated_environment()
    subprocess.run(["git", "init", "-q", tmp_path], check=True, env=environment)
    command.run_git(
        [
            "-C",
            str(tmp_path),
            "-c",
            "user.name=a",
            "-c",
            "user.email=a@example.com",
            "commit",
            "--allow-empty",
            "-ma",
        ],
        environment,
    )
    monkeypatch.setattr(command, "_MAX_REF_LIST_BYTES", 10)
    with pytest.raises(command.GitError, match="exceeds the limit"):
        command.run_git(["ls-remote", str(tmp_path)], environment)


def test_size_limit_covers_all_pages_of_statuses(monkeypatch):
    monkeypatch.setattr(
        ForgeClient, "_get_body", AsyncMock(return_value=b"[" + b"0," * 99 + b"0]" + b" " * (3 << 20))
    )
    with pytest.raises(FetchError, match="8 MiB"):
        asyncio.run(
            ForgeClientFactory(None).create_client("GitLab", {"token": b"a"}, URL).list_statuses("a", [])
        )


def test_response_cache_counts_keys_and_etags():
    factory, text = ForgeClientFactory(None), "x" * (1 << 20)
    for index in range(10):
        factory.cache_response((text, index), text, b"[]")
    assert [factory.get_cached_response((text, index))[1] for index in (0, 9)] == [b"", b"[]"]


def test_refused_statuses_do_not_starve_later_ones(monkeypatch):
    post_status = AsyncMock(side_effect=FetchError("refused"))
    monkeypatch.setattr(ForgeClient, "post_status", post_status)
    monkeypatch.setattr(dispatcher, "time", SimpleNamespace(monotonic=lambda: post_status.await_count + 1))
    spec = {"type": "Gitea", "secretRef": {"name": "a"}, "serviceAccountName": "a"}
    notifier = KustomizeNotifier.parse({"metadata": {"name": "a"}, "spec": spec})
    statuses = [
        PostedStatus(repository=URL, commit=str(index), context="ci", state="Success", description="")
        for index in range(50)
    ]
    sender = dispatcher.Dispatcher(None, None)
    for _ in range(3):
        asyncio.run(sender._post_statuses(notifier, {"token": b"a"}, statuses))
    assert len({call.args[0] for call in post_status.await_args_list}) == 50


@pytest.mark.parametrize(("error_type", "expected_count"), [(BuildError, 1), (RenderAbortedError, 2)])
def test_only_an_aborted_render_is_retried(monkeypatch, error_type, expected_count):
    render_spec = AsyncMock(side_effect=redact_error(error_type("failed"), []))
    cache = summaries.SummaryCache(SimpleNamespace(watch_inputs=AsyncMock(), render_spec=render_spec))
    spec = {"source": {"url": URL}, "track": {}, "serviceAccountName": "a"}
    build = KustomizeBuild.parse({"metadata": {"name": "a"}, "spec": spec})
    monkeypatch.setattr(cache, "_get_inputs_version", lambda _: "")
    for seconds in (0, 30, 61):
        monkeypatch.setattr(summaries, "time", SimpleNamespace(monotonic=seconds.__float__))
        with pytest.raises(error_type):
            asyncio.run(cache.get_summary(build, "a" * 40, None))
    assert render_spec.await_count == expected_count


@pytest.mark.asyncio
async def test_unknown_names_do_not_displace_a_first_webhook(monkeypatch):
    monkeypatch.setattr(webhook, "_REQUEST_BURST", 0)
    receiver = webhook.WebhookReceiver(None)
    monkeypatch.setattr(receiver, "_read_token", AsyncMock(return_value=b"token"))
    monkeypatch.setattr(receiver, "_list_build_keys", AsyncMock(return_value={("shop", "app")}))
    assert [await receiver._find_token(("shop", name)) for name in ("unknown", "app")] == [b"", b"token"]
