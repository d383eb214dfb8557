"""Writes the status subresource of a build, only when it changes."""

import asyncio
import time
from contextlib import suppress

from kustodian.api.build import KustomizeBuild
from kustodian.api.model import Model
from kustodian.api.names import FIELD_MANAGER
from kustodian.api.status import BuildStatus, ObjectStatusEntry, Reason
from kustodian.api.tracking import UP_TO_DATE
from kustodian.controllers.build.redactor import BuildRedactor
from kustodian.controllers.build.result import ReconcileResult
from kustodian.controllers.build.status import StatusUpdate, compute_condition_update
from kustodian.kube.api_resource import BUILDS
from kustodian.kube.client import Client
from kustodian.kube.errors import ApiError, NotLeaderError
from kustodian.manifest.values import JsonObject
from kustodian.runtime.event_recorder import format_current_time
from kustodian.runtime.object_cache import ObjectCache
from kustodian.runtime.requeue import Requeue
from kustodian.runtime.work_queue import WorkQueue

_MIN_PROGRESS_INTERVAL_SECONDS = 2.0


class StatusWriter:
    """Serializes and rate-limits the status writes of one build."""

    def __init__(
        self, client: Client, builds: ObjectCache[KustomizeBuild], queue: WorkQueue, redactor: BuildRedactor
    ) -> None:
        self._redactor = redactor
        self._client = client
        self._builds = builds
        self._queue = queue
        self._lock = asyncio.Lock()
        self._last_write_at = 0.0
        self._progress_task: asyncio.Task[None] | None = None

    async def write_status(
        self, build: KustomizeBuild, result: ReconcileResult, details: StatusUpdate | None = None
    ) -> Requeue:
        """Write the conditions of `result` and the `details` for the generation of `build`.

        Return when to try again, if only a progress message changed and the last write was recent.
        """
        async with self._lock, self._builds.get_write_lock(build.key):
            latest = self._builds.get(build.key)
            if not latest or latest.metadata.uid != build.metadata.uid:
                return Requeue()
            update = compute_condition_update(build, latest.status, result, format_current_time())
            new_status = latest.status.model_copy(update=update | (details or StatusUpdate()))
            new_status = _redact_model(new_status, self._redactor)
            if new_status == latest.status:
                return Requeue()
            delay_seconds = self._last_write_at + _MIN_PROGRESS_INTERVAL_SECONDS - time.monotonic()
            if delay_seconds > 0 and _is_progress_only_change(latest.status, new_status):
                return Requeue(delay_seconds)
            await self._patch_status(build, new_status)
            return Requeue()

    def schedule_progress_update(self, build: KustomizeBuild) -> None:
        """Report a new generation of `build` as Progressing, unless its result is written soon."""
        if build.status.observed_generation != build.metadata.generation:
            self.cancel_progress_update()
            self._progress_task = asyncio.create_task(self._write_progress_after_delay(build))

    def cancel_progress_update(self) -> None:
        """Cancel the scheduled Progressing update, if there is one."""
        if self._progress_task:
            self._progress_task.cancel()

    async def _write_progress_after_delay(self, build: KustomizeBuild) -> None:
        # The delay grows with the load, so that a burst of builds spends its requests on applies.
        waited_seconds = 0.0
        while waited_seconds < (delay_seconds := 1 + self._queue.active_count / 10):
            await asyncio.sleep(delay_seconds - waited_seconds)
            waited_seconds = delay_seconds
        latest = self._builds.get(build.key)
        if (
            not latest
            or latest.status.observed_generation == build.metadata.generation
            or self._lock.locked()
        ):
            return
        result = ReconcileResult(Reason.PROGRESSING, f"Deploying {build.spec.source.commit}")
        with suppress(ApiError, NotLeaderError):
            await asyncio.shield(self.write_status(build, result))

    async def _patch_status(self, build: KustomizeBuild, status: BuildStatus) -> None:
        patch: list[JsonObject] = [
            {"op": "test", "path": "/metadata/uid", "value": build.metadata.uid},
            {"op": "add", "path": "/status", "value": status.to_api_dict()},
        ]
        try:
            stored = await self._client.patch(
                BUILDS, *build.key, patch, manager=FIELD_MANAGER, subresource="status"
            )
        except ApiError as error:
            if not error.is_not_found:
                raise
        else:
            self._builds.record_response(stored)
            self._last_write_at = time.monotonic()


def _redact_model[M: Model](model: M, redactor: BuildRedactor) -> M:
    """Return `model`, a status or a part of one, with its messages and field paths redacted."""

    def redact_value(value: object, is_text: bool) -> object:
        if isinstance(value, list):
            return [redact_value(item, is_text) for item in value]
        if isinstance(value, Model):
            return _redact_model(value, redactor)
        return redactor.redact_text(value) if is_text and isinstance(value, str) else value

    # Other strings, such as commits and the reasons of conditions, are identifiers that tools match on.
    text_fields = ("fields", "reason") if isinstance(model, ObjectStatusEntry) else ("message",)
    redacted = {name: redact_value(value, name in text_fields) for name, value in model}
    changes = {name: value for name, value in redacted.items() if value != getattr(model, name)}
    return model.model_copy(update=changes) if changes else model


def _is_progress_only_change(old: BuildStatus, new: BuildStatus) -> bool:
    reasons = {
        condition.reason for condition in (*old.conditions, *new.conditions) if condition.type != UP_TO_DATE
    }
    return reasons == {Reason.PROGRESSING} and new.model_copy(update={"conditions": old.conditions}) == old
