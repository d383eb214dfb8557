"""Renders a build at any commit, and keeps only what is needed to compare two renders.

A commit that changes no path that the previous render read gets that render's summary, without a render.
"""

import asyncio
import json
import os
import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic import TypeAdapter

from kustodian.api import names
from kustodian.api.build import KustomizeBuild
from kustodian.api.inheritance import inherits_commit
from kustodian.api.names import NamespacedName
from kustodian.api.spec import Pin
from kustodian.controllers.build.caches.inputs import InputTracker
from kustodian.controllers.tracker.history import RepositoryHistory
from kustodian.delivery.model.desired import build_desired_state
from kustodian.delivery.model.digest import KeyedHasher
from kustodian.errors import BuildError, FetchError, KustodianError, RenderAbortedError
from kustodian.kube.object_ref import ObjectRef
from kustodian.pinning.discovery import convert_to_api_pin
from kustodian.render.error_redaction import redact_error
from kustodian.render.result import RenderResult
from kustodian.source.git.changed_paths import PathSet

# The pin, the head, and a commit in between that `spec.track.require` selects.
_MAX_COMMITS_PER_BUILD = 4
# Unused pins stay, so that a revert gets the same content, until the list is longer than this.
_MAX_PINS_WITH_UNUSED = 100
# An aborted render may have occupied a worker for the whole timeout, so it is not repeated at once.
_ABORTED_RENDER_TTL_SECONDS = 60.0


class RenderSummary(NamedTuple):
    """The digests of one render. None of them depends on the commit that child builds inherit."""

    objects_digest: str
    child_digests: dict[NamespacedName, str]
    """The manifests of the builds that inherit the commit."""
    input_digests: dict[ObjectRef, str]
    """The ConfigMaps and Secrets, which may be inputs of other builds."""
    pins: list[Pin]
    """The value of `spec.source.pins` that the render needs."""
    read_paths: PathSet


@dataclass
class _BuildEntry:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    inputs_version: object = None
    results: dict[str, RenderSummary | KustodianError] = field(default_factory=dict)
    """By commit, least recently used first."""
    latest: tuple[str, RenderSummary] | None = None
    """The last commit that was added successfully. Builds on one branch share it, and so share a diff."""
    computed_at: float = 0.0
    """The monotonic time at which the last result was computed."""


class SummaryCache:
    """Holds the summaries of the last few commits of each build, while its other inputs are unchanged."""

    def __init__(self, inputs: InputTracker) -> None:
        self._inputs = inputs
        self._digest_key = os.urandom(32)
        self._entries: defaultdict[NamespacedName, _BuildEntry] = defaultdict(_BuildEntry)

    async def get_summary(
        self, build: KustomizeBuild, commit: str, history: RepositoryHistory
    ) -> RenderSummary:
        """Return the summary of `build` at `commit`, whose repository has `history`, or raise the error."""
        await self._inputs.watch_inputs(build)
        entry = self._entries[build.key]
        async with entry.lock:
            if entry.inputs_version != (inputs_version := self._get_inputs_version(build)):
                entry.inputs_version, entry.results, entry.latest = inputs_version, {}, None
            result = entry.results.pop(commit, None)
            is_expired = time.monotonic() - entry.computed_at > _ABORTED_RENDER_TTL_SECONDS
            if result is None or (isinstance(result, RenderAbortedError) and is_expired):
                result = await self._compute_result(build, commit, entry.latest, history)
                entry.computed_at = time.monotonic()
                entry.latest = (commit, result) if isinstance(result, RenderSummary) else entry.latest
            entry.results[commit] = result
            if len(entry.results) > _MAX_COMMITS_PER_BUILD:
                del entry.results[next(iter(entry.results))]
        if isinstance(result, KustodianError):
            raise result.with_traceback(None)
        return result

    def evict(self, key: NamespacedName) -> None:
        """Release the summaries of the build `key`."""
        self._entries.pop(key, None)

    def _get_inputs_version(self, build: KustomizeBuild) -> object:
        annotations = build.metadata.annotations
        return (
            build.spec.model_dump_json(exclude={"source": {"commit"}, "track": True, "suspend": True}),
            build.spec.track is None,
            annotations.get(names.PARENT_PINS),
            annotations.get(names.REQUESTED_AT),
            self._inputs.get_inputs_version(build),
            self._inputs.capabilities.get_cached(build.key),
        )

    async def _compute_result(
        self,
        build: KustomizeBuild,
        commit: str,
        latest: tuple[str, RenderSummary] | None,
        history: RepositoryHistory,
    ) -> RenderSummary | KustodianError:
        """Return the summary at `commit`, or an error to cache. Raise any other error."""
        if latest and not await history.may_change_paths(latest[0], commit, latest[1].read_paths):
            return latest[1]
        try:
            pins = _merge_parent_pins(build)
            source = build.spec.source.model_copy(update={"commit": commit, "pins": pins})
            spec = build.spec.model_copy(update={"source": source})
            result = await self._inputs.render_spec(build, spec, pins_new_inputs=build.spec.track is not None)
            hasher = KeyedHasher(self._digest_key, build.key)
            return await asyncio.to_thread(_summarize_render, build, result, pins, hasher)
        except KustodianError as error:
            if isinstance(error, FetchError) and not error.permanent:
                raise
            return error.with_traceback(None)


def _merge_parent_pins(build: KustomizeBuild) -> list[Pin]:
    """Return the pins of `build`, of which those in its parent's manifest take precedence."""
    if not (encoded_pins := build.metadata.annotations.get(names.PARENT_PINS)):
        return build.spec.source.pins
    try:
        parent_pins = TypeAdapter(list[Pin]).validate_python(json.loads(encoded_pins))
    except ValueError, RecursionError:
        raise BuildError(
            "spec.source.pins is invalid in the parent's manifest: each entry needs a url, "
            "and either a full commit or a sha256"
        ) from None
    return list({(pin.url, pin.ref or ""): pin for pin in (*build.spec.source.pins, *parent_pins)}.values())


def _summarize_render(
    build: KustomizeBuild, result: RenderResult, pins: list[Pin], hasher: KeyedHasher
) -> RenderSummary:
    children = list(filter(inherits_commit, result.objects))
    for child in children:
        del child["spec"]["source"]["commit"], child["metadata"]["annotations"][names.PARENT_COMMIT]
    try:
        desired = build_desired_state(
            result.objects,
            build.key,
            hasher,
            {},
            {},
            result.secrets,
            default_namespace=build.default_namespace,
        )
        used_pins = list(map(convert_to_api_pin, result.used_pins))
    except BuildError as error:
        raise redact_error(error, result.secrets) from None
    child_refs = {ObjectRef.from_object(child) for child in children} - {ObjectRef.from_build_key(build.key)}
    pinned_inputs = {(pin.url, pin.ref or None) for pin in pins}
    new_pins = [pin for pin in used_pins if (pin.url, pin.ref) not in pinned_inputs]
    return RenderSummary(
        desired.digest,
        {
            NamespacedName(ref.namespace, ref.name): item.digest
            for ref, item in desired.objects.items()
            if ref in child_refs
        },
        {ref: item.digest for ref, item in desired.objects.items() if ref.kind in ("ConfigMap", "Secret")},
        used_pins if new_pins and len(pins) + len(new_pins) > _MAX_PINS_WITH_UNUSED else pins + new_pins,
        result.read_paths,
    )
