"""Writes the pin and the UpToDate condition of a build. A write fails if the build changed in between."""

from kustodian.api import names
from kustodian.api.build import KustomizeBuild
from kustodian.api.status import Condition
from kustodian.api.tracking import FAILURE_REASONS, UP_TO_DATE, TrackingReason, is_following_ref
from kustodian.controllers.tracker.decision import PinMove, TrackingReport
from kustodian.kube.api_resource import BUILDS
from kustodian.kube.client import Client
from kustodian.kube.errors import ApiError
from kustodian.manifest.values import JsonObject
from kustodian.runtime.cancellation import SupersededError
from kustodian.runtime.event_recorder import EventRecorder, format_current_time
from kustodian.runtime.object_cache import ObjectCache

_MAX_MESSAGE_LENGTH = 16_000


class TrackerWriter:
    """Writes with the operator's identity, and passes each response to `builds`."""

    def __init__(self, client: Client, builds: ObjectCache[KustomizeBuild], events: EventRecorder) -> None:
        self._client = client
        self._builds = builds
        self._events = events

    async def move_pin(self, build: KustomizeBuild, move: PinMove) -> None:
        """Write the commit and pins of `move` to `build` in one update, with their annotations."""
        source: JsonObject = {"commit": move.commit}
        if move.pins != build.spec.source.pins:
            source["pins"] = [pin.to_api_dict() for pin in move.pins] or None
        annotations = {
            names.TRACKED_COMMIT: move.commit,
            names.TRACKED_REF: move.ref or None,
            names.ROLLBACK_COMMIT: None,
        }
        async with self._builds.get_write_lock(build.key):
            await self._patch_build(
                build, {"metadata": {"annotations": annotations}, "spec": {"source": source}}
            )

    async def write_report(self, build: KustomizeBuild, report: TrackingReport, *, is_repeated: bool) -> None:
        """Write `report` as the UpToDate condition of `build`, and acknowledge its reconcile request.

        If the report `is_repeated`, the stored message stays: the build controller may have redacted it.
        """
        request = build.metadata.annotations.get(names.REQUESTED_AT)
        async with self._builds.get_write_lock(build.key):
            status = self._get_latest(build).status
            old = status.get_condition(UP_TO_DATE)
            new = _build_condition(build, report, old, is_repeated=is_repeated)
            if (new, request) == (old, status.last_polled_request):
                return
            conditions = [*(condition for condition in status.conditions if condition is not old), new]
            fields = {"conditions": [item.to_api_dict() for item in conditions], "polledRequest": request}
            await self._patch_build(build, {"metadata": {}, "status": fields})
        if new.reason in FAILURE_REASONS:
            # Without a commit, the Ready condition has the same failure and its own event.
            if build.spec.source.commit and not is_repeated:
                self._events.record_event(build.metadata, new.reason, new.message, is_warning=True)
        elif old and old.reason in FAILURE_REASONS and report.reason is TrackingReason.CURRENT:
            transition_time = new.last_transition_time or ""
            self._events.record_event(
                build.metadata, UP_TO_DATE, new.message, deduplication_key=transition_time
            )

    def _get_latest(self, build: KustomizeBuild) -> KustomizeBuild:
        """Return the cached version of `build`, or raise SupersededError if that needs another evaluation."""
        latest = self._builds.get(build.key)
        if not latest or get_evaluated_fields(latest) != get_evaluated_fields(build):
            raise SupersededError
        return latest

    async def _patch_build(self, build: KustomizeBuild, patch: JsonObject) -> None:
        patch["metadata"]["resourceVersion"] = self._get_latest(build).metadata.resource_version
        try:
            stored = await self._client.patch(
                BUILDS,
                *build.key,
                patch,
                manager=names.TRACKER_FIELD_MANAGER,
                subresource="status" if "status" in patch else "",
            )
        except ApiError as error:
            if error.is_not_found:
                raise SupersededError from None
            if error.is_conflict:
                raise StaleCacheError from None
            raise
        self._builds.record_response(stored)


class StaleCacheError(Exception):
    """The API server has a newer version of the build than the cache."""


def get_evaluated_fields(build: KustomizeBuild) -> object:
    """Return a value that changes whenever an evaluation of `build` may give another decision."""
    metadata = build.metadata
    annotations = {
        name: value for name, value in metadata.annotations.items() if name.startswith(names.GROUP)
    }
    return metadata.uid, metadata.generation, annotations, is_following_ref(build)


def _build_condition(
    build: KustomizeBuild, report: TrackingReport, old: Condition | None, *, is_repeated: bool
) -> Condition:
    status = str(report.reason is TrackingReason.CURRENT)
    keeps_message = is_repeated and old and old.reason == report.reason
    return Condition(
        type=UP_TO_DATE,
        status=status,
        reason=report.reason,
        message=old.message if old and keeps_message else report.message[:_MAX_MESSAGE_LENGTH],
        observed_generation=build.metadata.generation,
        last_transition_time=old.last_transition_time
        if old and old.status == status
        else format_current_time(),
    )
