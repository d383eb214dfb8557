"""Passes the tracker's evaluation of a commit to the notifier.

A commit that does not affect a build costs it no write, so that result exists only in memory.
"""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from kustodian.api.names import NamespacedName


class HeadOutcome(Enum):
    """What a commit of the tracked ref means for a build."""

    CURRENT = auto()
    """The pin is that commit, or renders the same objects."""
    FAILED = auto()
    """The commit does not render, or its signature is refused."""
    WAITING = auto()
    """The pin moves to the commit later."""


class HeadVerdict(NamedTuple):
    """The `outcome` of `commit` for a build. It is valid while `spec.source.commit` equals `pin`."""

    commit: str
    pin: str | None
    outcome: HeadOutcome
    source_url: str = ""
    """The repository that advertised `commit` to the credentials of the build."""


class HeadVerdicts:
    """The latest verdict for each tracked build of this shard."""

    def __init__(self) -> None:
        self._verdicts: dict[NamespacedName, HeadVerdict] = {}
        self._handlers: list[Callable[[NamespacedName], None]] = []

    def get(self, key: NamespacedName) -> HeadVerdict | None:
        """Return the verdict for the build `key`, or None before its first evaluation."""
        return self._verdicts.get(key)

    def record(self, key: NamespacedName, verdict: HeadVerdict) -> None:
        """Store `verdict` for the build `key`, and call the handlers if it is new."""
        if self._verdicts.get(key) != verdict:
            self._verdicts[key] = verdict
            for handler in self._handlers:
                handler(key)

    def evict(self, key: NamespacedName) -> None:
        """Remove the verdict for the build `key`."""
        self._verdicts.pop(key, None)

    def add_handler(self, handler: Callable[[NamespacedName], None]) -> None:
        """Call `handler` with the key of each build that gets a new verdict."""
        self._handlers.append(handler)
