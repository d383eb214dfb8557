"""The Kubernetes events of one reconcile."""

import time
from collections.abc import Collection, Iterable

from kustodian.api.build import KustomizeBuild
from kustodian.api.events import EventReason
from kustodian.api.status import Reason
from kustodian.controllers.build.redactor import BuildRedactor
from kustodian.delivery.model.formatting import format_truncated_list
from kustodian.runtime.event_recorder import EventRecorder

_MAX_LISTED_WRITES = 12


class BuildEvents:
    """Records events about `build`, and combines the applies of all waves into one `Applied` event."""

    def __init__(self, recorder: EventRecorder, build: KustomizeBuild, redactor: BuildRedactor) -> None:
        self._recorder = recorder
        self._redactor = redactor
        self._metadata = build.metadata
        self._reconcile_id = str(time.monotonic())
        self._applied_commit = ""
        self._applied_changes: list[str] = []

    def record_normal(self, reason: EventReason | Reason, message: str, deduplication_key: str = "") -> None:
        """Record `reason` and `message`, once for each generation and `deduplication_key`."""
        self._record_event(reason, message, deduplication_key=deduplication_key)

    def record_warning(self, reason: EventReason | Reason, message: str) -> None:
        """Record `reason` and `message` as a warning, once for each generation."""
        self._record_event(reason, message, is_warning=True)

    def record_writes(self, reason: EventReason, prefix: str, writes: Collection[object]) -> None:
        """Record `writes`, if there are any, even if an earlier reconcile made the same ones."""
        if writes:
            message = f"{prefix} {format_truncated_list(writes, limit=_MAX_LISTED_WRITES)}"
            self.record_normal(reason, message, self._reconcile_id)

    def add_applied_changes(self, commit: str, changes: Iterable[str]) -> None:
        """Add the `changes` of `commit` to the `Applied` event."""
        self._applied_commit = commit
        self._applied_changes += changes

    def flush_applied_changes(self) -> None:
        """Record the `Applied` event, if anything was applied."""
        self.record_writes(EventReason.APPLIED, f"Commit {self._applied_commit[:12]}:", self._applied_changes)

    def _record_event(
        self, reason: str, message: str, *, is_warning: bool = False, deduplication_key: str = ""
    ) -> None:
        self._recorder.record_event(
            self._metadata,
            reason,
            self._redactor.redact_text(message),
            is_warning=is_warning,
            deduplication_key=deduplication_key,
        )
