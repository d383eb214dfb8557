"""Polls each repository once for each set of credentials, however many builds share them."""

import asyncio
import logging
import math
import re
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from contextvars import Context
from typing import NamedTuple, NoReturn

from kustodian.api.names import NamespacedName
from kustodian.api.spec import BuildSpec, parse_duration
from kustodian.controllers.tracker.history import RepositoryHistory
from kustodian.errors import FetchError, KustodianError
from kustodian.pinning.heads import follows_default_branch
from kustodian.render.request import RenderRequest
from kustodian.render.service.renderer import RenderService
from kustodian.render.service.repository import RepositoryClient
from kustodian.runtime.requeue import create_retry_backoff
from kustodian.source.git.advertised_refs import AdvertisedRefs

log = logging.getLogger(__name__)

_MIN_INTERVAL_SECONDS = 1.0
# Requests that arrive sooner after the start of a poll are combined into the next one.
_MIN_GAP_SECONDS = 0.5


class _Subscription(NamedTuple):
    interval_seconds: float
    needs_default_branch: bool


class RepositoryPoller:
    """Lists the refs of one repository, and calls `enqueue` with each subscriber after each poll."""

    def __init__(self, client: RepositoryClient, enqueue: Callable[[NamespacedName], None]) -> None:
        self.history = RepositoryHistory(client)
        self.subscriptions: dict[NamespacedName, _Subscription] = {}
        self._client = client
        self._enqueue = enqueue
        self._result: AdvertisedRefs | FetchError = AdvertisedRefs({})
        self._result_started_at = -math.inf
        self._is_requested = asyncio.Event()
        self._task = asyncio.create_task(self._run_poll_loop(), context=Context())

    def request_poll(self) -> None:
        """Start a poll soon, also if one is running: it may have listed the refs before a push."""
        self._is_requested.set()

    def get_refs(self, not_before: float) -> AdvertisedRefs | None:
        """Return the latest refs or raise the latest error. None if that poll began before `not_before`."""
        if self._result_started_at < not_before:
            return None
        if isinstance(self._result, FetchError):
            # The poll loop retries, so the caller need not.
            raise FetchError(self._result.message, permanent=True)
        return self._result

    def close(self) -> None:
        """Stop polling."""
        self._task.cancel()
        self.history.close()

    async def _run_poll_loop(self) -> NoReturn:
        backoff = create_retry_backoff()
        while True:
            self._is_requested.clear()
            started_at = time.monotonic()
            result = await self._list_refs()
            if isinstance(result, FetchError) and not isinstance(self._result, FetchError):
                # One dropped connection must not change the status of every build.
                await asyncio.sleep(_MIN_GAP_SECONDS)
                result = await self._list_refs()
            if not _is_same_error(self._result, result):
                self._result = result
            self._result_started_at = started_at
            for key in self.subscriptions:
                self._enqueue(key)
            delay_seconds = min(subscription.interval_seconds for subscription in self.subscriptions.values())
            if isinstance(result, FetchError) and not result.permanent:
                delay_seconds = min(delay_seconds, backoff.next_delay())
            else:
                backoff.reset()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._is_requested.wait(), delay_seconds)
            await asyncio.sleep(started_at + _MIN_GAP_SECONDS - time.monotonic())

    async def _list_refs(self) -> AdvertisedRefs | FetchError:
        is_needed = any(subscription.needs_default_branch for subscription in self.subscriptions.values())
        try:
            return await self._client.list_refs(include_default_branch=is_needed)
        except KustodianError as error:
            return FetchError(str(error), permanent=not isinstance(error, FetchError) or error.permanent)
        except Exception:
            log.exception("A poll failed with an internal error")
            return FetchError("the poll failed with an internal error; see the operator's log")


class PollerPool:
    """Holds one poller for each URL and credentials that a build uses."""

    def __init__(self, renderer: RenderService, enqueue: Callable[[NamespacedName], None]) -> None:
        self._renderer = renderer
        self._enqueue = enqueue
        self._pollers: dict[Hashable, RepositoryPoller] = {}
        self._poller_keys: dict[NamespacedName, Hashable] = {}

    def subscribe(self, key: NamespacedName, request: RenderRequest) -> RepositoryPoller:
        """Subscribe the build `key` to the repository of `request`, instead of its previous one."""
        poller_key = request.spec.source.url, frozenset(request.credentials.items())
        if self._poller_keys.get(key) != poller_key:
            self.unsubscribe(key)
        if poller_key not in self._pollers:
            client = self._renderer.create_repository_client(request)
            self._pollers[poller_key] = RepositoryPoller(client, self._enqueue)
        self._poller_keys[key] = poller_key
        self._pollers[poller_key].subscriptions[key] = _create_subscription(request.spec)
        return self._pollers[poller_key]

    def unsubscribe(self, key: NamespacedName) -> None:
        """Remove the subscription of the build `key`, and stop its poller if that was the last one."""
        if poller_key := self._poller_keys.pop(key, None):
            del self._pollers[poller_key].subscriptions[key]
            if not self._pollers[poller_key].subscriptions:
                self._pollers.pop(poller_key).close()


def _create_subscription(spec: BuildSpec) -> _Subscription:
    assert spec.track
    interval_seconds = max(parse_duration(spec.track.interval), _MIN_INTERVAL_SECONDS)
    return _Subscription(interval_seconds, follows_default_branch(spec))


def _is_same_error(old: object, new: object) -> bool:
    """Return whether `old` and `new` are errors that differ at most in curl's elapsed time."""
    if not isinstance(old, FetchError) or not isinstance(new, FetchError):
        return False
    return len({re.sub("[0-9]+ (ms|milliseconds)", "", error.message) for error in (old, new)}) == 1
