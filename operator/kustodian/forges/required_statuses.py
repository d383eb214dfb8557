"""Finds the commit that `spec.track.require` lets a build move to."""

import asyncio
import time
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from kustodian.errors import FetchError
from kustodian.forges.client import ForgeClient, ForgeClientFactory
from kustodian.forges.forge import ObservedStatus
from kustodian.source.access.egress_policy import EgressPolicy

MAX_CANDIDATE_COMMITS = 200
_MAX_STATE_LENGTH = 30
_MAX_SOAKING_COMMITS = 10_000


@dataclass(frozen=True)
class StatusRequirement:
    """The `statuses` that must have been successful for `soak_seconds`, in the repository `source_url`."""

    forge: str
    secret_data: Mapping[str, bytes] = field(repr=False)
    source_url: str
    statuses: Sequence[str]
    soak_seconds: float


class CommitSelection(NamedTuple):
    """The newest `commit` that meets a requirement, if any does."""

    commit: str | None
    message: str
    """Why the newest candidate waits. Empty if it is `commit`."""
    recheck_seconds: float | None
    """The delay until the soak of a newer commit ends."""


class _Verdict(NamedTuple):
    passes_at: float | None
    """The end of the soak, or None if a status is not successful."""
    reason: str


class StatusChecker:
    """Evaluates requirements under `policy`. Builds that wait for the same commit share its requests."""

    def __init__(self, policy: EgressPolicy) -> None:
        self._clients = ForgeClientFactory(policy)
        self._lookups: dict[Hashable, asyncio.Task[list[ObservedStatus]]] = {}
        self._soaking: dict[Hashable, _Verdict] = {}

    async def find_newest_passing_commit(
        self, requirement: StatusRequirement, commits: Sequence[str]
    ) -> CommitSelection:
        """Return the first of `commits`, which are newest first, that meets `requirement`.

        Raise `FetchError` if the Secret is invalid or the forge fails.
        """
        client = self._clients.create_client(
            requirement.forge, requirement.secret_data, requirement.source_url
        )
        message, delays = "", list[float]()
        for commit in commits[:MAX_CANDIDATE_COMMITS]:
            passes_at, reason = await self._evaluate_commit(client, requirement, commit)
            if passes_at is not None:
                if (delay := passes_at - time.time()) <= 0:
                    return CommitSelection(commit, message, min(delays, default=None))
                delays.append(delay)
            message = message or f"Commit {commit} waits for {reason}"
        return CommitSelection(None, message, min(delays, default=None))

    async def _evaluate_commit(
        self, client: ForgeClient, requirement: StatusRequirement, commit: str
    ) -> _Verdict:
        """Return the verdict on `commit`. A soak cannot end early, so it is read again only at its end."""
        key = client.key, commit, tuple(requirement.statuses), requirement.soak_seconds
        if (verdict := self._soaking.get(key)) and (verdict.passes_at or 0) > time.time():
            return verdict
        if not (lookup := self._lookups.get(key)):
            lookup = self._lookups[key] = asyncio.create_task(
                client.list_statuses(commit, requirement.statuses)
            )
            lookup.add_done_callback(lambda _: self._finish_lookup(key))
        verdict = _evaluate_statuses(await asyncio.shield(lookup), requirement)
        if len(self._soaking) >= _MAX_SOAKING_COMMITS:
            self._soaking.clear()
        if (verdict.passes_at or 0) > time.time():
            self._soaking[key] = verdict
        else:
            self._soaking.pop(key, None)
        return verdict

    def _finish_lookup(self, key: Hashable) -> None:
        if not (lookup := self._lookups.pop(key)).cancelled():
            lookup.exception()  # asyncio would log the error of a lookup whose callers were all cancelled.


def _evaluate_statuses(statuses: Sequence[ObservedStatus], requirement: StatusRequirement) -> _Verdict:
    unmet = dict.fromkeys(requirement.statuses, "not reported")
    for status in statuses:
        unmet.pop(status.name, None)
    for status in statuses:
        if status.state != "success":
            state = str(status.state)
            unmet[status.name] = state[:_MAX_STATE_LENGTH] if state.isidentifier() else "not successful"
    if unmet:
        return _Verdict(None, ", ".join(f"{name} ({state})" for name, state in unmet.items()))
    if not requirement.soak_seconds:
        return _Verdict(0, "")
    passes_at = max(map(_parse_update_time, statuses), default=0) + requirement.soak_seconds
    return _Verdict(passes_at, f"its soak, which ends at {datetime.fromtimestamp(passes_at, UTC):%FT%TZ}")


def _parse_update_time(status: ObservedStatus) -> float:
    try:
        return datetime.fromisoformat(status.updated_at or "").timestamp()
    except ValueError, TypeError:
        raise FetchError(f"the forge reports no valid time for the status {status.name}") from None
