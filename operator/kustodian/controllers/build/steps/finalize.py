"""The finalizer keeps a deleted build until its objects are pruned, but only while pruning can succeed."""

import time
from dataclasses import replace
from datetime import UTC, datetime

from kustodian.api.build import KustomizeBuild
from kustodian.api.events import EventReason
from kustodian.api.names import FIELD_MANAGER, FINALIZER
from kustodian.api.readiness import BuildPhase, summarize_build
from kustodian.api.status import Reason
from kustodian.controllers.build.context import ReconcileContext
from kustodian.controllers.build.result import ReconcileResult, is_permanent_failure
from kustodian.controllers.build.steps.plan import refresh_plan
from kustodian.controllers.build.steps.prune import delete_objects, exclude_requested_objects
from kustodian.controllers.build.timers import PRUNE_GRACE_SECONDS
from kustodian.delivery.model.desired import DesiredState
from kustodian.delivery.model.formatting import format_truncated_list
from kustodian.delivery.model.observation import Observation
from kustodian.delivery.model.plan import Plan
from kustodian.delivery.observe.usage import find_workload_references
from kustodian.delivery.planning import inventory_updates
from kustodian.delivery.planning.deletion_delay import CONFIGURATION_KINDS
from kustodian.kube.api_resource import BUILDS, CRDS, NAMESPACES
from kustodian.kube.client import Client
from kustodian.kube.errors import ApiError
from kustodian.runtime.requeue import Requeue

# Longer than the wait for finalizers in `prune.py`, so that every deletion is requested at least once.
_MIN_PRUNE_SECONDS = 25.0
_MAX_LISTED_OBJECTS = 100


async def add_finalizer(context: ReconcileContext) -> None:
    """Add the finalizer, which must be stored before the build's first object."""
    async with context.builds.get_write_lock(context.build.key):
        build = _get_latest_build(context)
        if FINALIZER not in build.metadata.finalizers:
            await _patch_finalizers(context, build, [*build.metadata.finalizers, FINALIZER])


async def finalize_build(context: ReconcileContext) -> ReconcileResult:
    """Prune the objects of a deleted build, and then delete its inventory and remove the finalizer."""
    spec = context.build.spec
    if FINALIZER not in context.build.metadata.finalizers:
        return ReconcileResult()
    should_prune = (
        spec.deletion_policy == "Prune"
        and not spec.suspend
        and not context.builds.is_orphaning(context.build)
        and not await _is_crd_being_deleted(context.cluster.client)
    )
    if should_prune and (result := await _prune_all_objects(context)):
        return result
    await context.inventories.delete_inventory(context.inventory)
    build = _get_latest_build(context)
    await _patch_finalizers(context, build, [name for name in build.metadata.finalizers if name != FINALIZER])
    return ReconcileResult()


async def _prune_all_objects(context: ReconcileContext) -> ReconcileResult | None:
    """Return what the deletion waits for, or None when the build may be released."""
    context = replace(context, policy=replace(context.policy, is_build_deleted=True))
    plan, observation, _ = await refresh_plan(
        context, DesiredState({}, ""), context.state.rollout_cache, is_preapproved=True
    )
    plan = await _retain_referenced_objects(context, plan, observation)
    inventory_updates.record_stale_objects(context.inventory, plan)
    if plan.deletions:
        timer, now = context.state.deletion_timer, time.monotonic()
        timer.start(now)
        grace_seconds = timer.get_remaining_seconds(PRUNE_GRACE_SECONDS, now)
        # A build that is deleted while another starts may have been renamed.
        if grace_seconds and any(map(_is_starting, context.builds.list_objects())):
            message = "Waiting for other builds to take over its objects"
            return ReconcileResult(Reason.PROGRESSING, message, requeue=Requeue(grace_seconds))

    deletions = await exclude_requested_objects(context, plan.deletions)
    prune_failures, requeue = await delete_objects(context, deletions, observation)
    failures = {**plan.nonblocking_failures, **prune_failures}
    remaining = {ref: "it is still being deleted" for ref in deletions if ref in context.inventory.entries}
    remaining |= {ref: failure.message for ref, failure in failures.items()}
    can_progress = any(ref not in failures or not is_permanent_failure(failures[ref]) for ref in remaining)
    if can_progress and (timeout_seconds := await _get_remaining_timeout(context)) > 0:
        requeue |= Requeue(timeout_seconds, with_backoff=bool(failures))
        return ReconcileResult(
            Reason.PROGRESSING, f"Deleting {format_truncated_list(remaining)}", requeue=requeue
        )

    if remaining:
        orphans = [f"{ref} ({reason})" for ref, reason in remaining.items()]
        message = (
            f"Orphaned {len(orphans)} objects: {format_truncated_list(orphans, limit=_MAX_LISTED_OBJECTS)}"
        )
        context.events.record_warning(EventReason.ORPHANED, message)
    if plan.retained:
        message = f"Retained {format_truncated_list(plan.retained, limit=_MAX_LISTED_OBJECTS)}"
        context.events.record_normal(EventReason.RETAINED, message)
    return None


async def _retain_referenced_objects(context: ReconcileContext, plan: Plan, observation: Observation) -> Plan:
    """Return `plan` with the ConfigMaps and Secrets retained that a retained workload references."""
    refs = [ref for ref in plan.deletions if ref.group_kind in CONFIGURATION_KINDS]
    users = await find_workload_references(context.target, refs, plan.retained, observation.resources)
    retained = {ref: f"{users[ref]} still references it" for ref in refs if ref in users}
    deletions = {ref: live for ref, live in plan.deletions.items() if ref not in retained}
    return replace(plan, deletions=deletions, retained={**plan.retained, **retained})


def _is_starting(build: KustomizeBuild) -> bool:
    if build.metadata.deletion_timestamp or build.status.applied_commit == build.spec.source.commit:
        return False
    return summarize_build(build).phase is BuildPhase.IN_PROGRESS


async def _get_remaining_timeout(context: ReconcileContext) -> float:
    """Return how many more seconds pruning may take. A terminating Namespace does not wait for it."""
    metadata = context.build.metadata
    namespace = (await context.cluster.informers.get_informer(NAMESPACES)).get_metadata(
        None, metadata.namespace
    )
    if not namespace or "deletionTimestamp" in namespace or not metadata.deletion_timestamp:
        return 0
    elapsed = datetime.now(UTC) - datetime.fromisoformat(metadata.deletion_timestamp)
    return max(
        context.build.spec.timeout_seconds - elapsed.total_seconds(),
        context.state.prune_timer.get_remaining_seconds(_MIN_PRUNE_SECONDS, time.monotonic()),
    )


async def _is_crd_being_deleted(client: Client) -> bool:
    """Deleting the CRD deletes every build, and must prune nothing. An informer may show that too late."""
    items = await client.list(CRDS, name=str(BUILDS), metadata_only=True)
    return not items or "deletionTimestamp" in items[0]["metadata"]


def _get_latest_build(context: ReconcileContext) -> KustomizeBuild:
    """Return the cached build, whose resourceVersion includes the status writes of this reconcile."""
    return context.builds.get(context.build.key) or context.build


async def _patch_finalizers(context: ReconcileContext, build: KustomizeBuild, finalizers: list[str]) -> None:
    patch = {"metadata": {"resourceVersion": build.metadata.resource_version, "finalizers": finalizers}}
    try:
        stored = await context.cluster.client.patch(BUILDS, *build.key, patch, manager=FIELD_MANAGER)
        context.builds.record_response(stored)
    except ApiError as error:
        if not error.is_not_found or FINALIZER in finalizers:
            raise
