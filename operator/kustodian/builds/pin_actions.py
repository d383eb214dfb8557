"""Rolls builds back, resumes them and requests reconciles, with only permissions on KustomizeBuilds."""

import json
import re
from datetime import UTC, datetime

from kustodian.api import names
from kustodian.api.build import KustomizeBuild
from kustodian.api.commit_ownership import LAST_APPLIED_ANNOTATION, parse_last_applied
from kustodian.api.status import HistoryEntry, Reason
from kustodian.api.tracking import is_pinned_manually
from kustodian.builds.actions import CLI_FIELD_MANAGER
from kustodian.errors import KustodianError
from kustodian.kube.api_resource import BUILDS
from kustodian.kube.client import Client
from kustodian.manifest.paths import lookup
from kustodian.manifest.values import JsonObject
from kustodian.source.reference import is_commit_sha


def find_rollback_target(build: KustomizeBuild) -> HistoryEntry | None:
    """Return the latest commit, other than the pinned one, with which `build` was Ready."""
    status, pinned_commit = build.status, build.spec.source.commit
    entries = [entry for entry in status.history or () if entry.commit != pinned_commit]
    is_healthy_listed = any(entry.commit == status.healthy_commit for entry in entries)
    if status.healthy_commit and status.healthy_commit != pinned_commit and not is_healthy_listed:
        return HistoryEntry(commit=status.healthy_commit, reason=Reason.SUCCEEDED, time="")
    return next(
        (
            entry
            for entry in entries
            if entry.reason == Reason.SUCCEEDED or entry.commit == status.healthy_commit
        ),
        None,
    )


async def roll_back_build(client: Client, build: KustomizeBuild, commit: str = "") -> str:
    """Pin `build` to `commit`, by default the previous healthy one, and return its full SHA.

    The pin holds against the tracker and a parent build. If the history has the commit, so do its pins.
    """
    target = _find_requested_target(build, commit.lower()) if commit else find_rollback_target(build)
    if not target:
        raise KustodianError(f"{build.key} has no earlier healthy commit in its history; pass --to COMMIT")
    source: JsonObject = {"commit": target.commit}
    if target.pins:
        source["pins"] = target.pins
    await _patch_build(client, build, {names.ROLLBACK_COMMIT: target.commit}, {"source": source})
    return target.commit


async def resume_build(client: Client, build: KustomizeBuild) -> None:
    """Clear `spec.suspend` of `build`, and return a manual pin to the tracker or the parent."""
    spec: JsonObject = {"suspend": False}
    annotations: JsonObject = {}
    if is_pinned_manually(build):
        annotations[names.ROLLBACK_COMMIT] = None
        if parent_commit := build.metadata.annotations.get(names.PARENT_COMMIT):
            spec["source"] = {"commit": parent_commit}
        elif build.spec.track:
            spec["source"] = {"commit": None}
            annotations |= _remove_last_applied_commit(build)
    await _patch_build(client, build, annotations, spec)


async def request_reconcile(client: Client, build: KustomizeBuild) -> KustomizeBuild:
    """Ask the operator to poll and reconcile `build` now, and return the updated build."""
    return await _patch_build(client, build, {names.REQUESTED_AT: datetime.now(UTC).isoformat()}, {})


def _find_requested_target(build: KustomizeBuild, commit: str) -> HistoryEntry:
    """Return the history entry of `commit`, which may be abbreviated only if it has one."""
    entries = [entry for entry in build.status.history or () if entry.commit.startswith(commit)]
    if re.fullmatch("[0-9a-f]{7,}", commit) and len({entry.commit for entry in entries}) == 1:
        return next((entry for entry in entries if entry.pins), entries[0])
    if not is_commit_sha(commit):
        raise KustodianError(
            f"--to must be a full commit SHA, or 7 or more digits of one in the history of {build.key}, "
            f'not "{commit}"'
        )
    return HistoryEntry(commit=commit, reason="", time="")


def _remove_last_applied_commit(build: KustomizeBuild) -> JsonObject:
    """Return kubectl's annotation without the commit, which would otherwise stay a manual pin."""
    manifest = parse_last_applied(build.metadata.annotations)
    if lookup(manifest, ("spec", "source", "commit")) is None:
        return {}
    del manifest["spec"]["source"]["commit"]
    return {LAST_APPLIED_ANNOTATION: json.dumps(manifest)}


async def _patch_build(
    client: Client, build: KustomizeBuild, annotations: JsonObject, spec: JsonObject
) -> KustomizeBuild:
    patch = {"metadata": {"annotations": annotations}, "spec": spec}
    return KustomizeBuild.parse(await client.patch(BUILDS, *build.key, patch, manager=CLI_FIELD_MANAGER))
