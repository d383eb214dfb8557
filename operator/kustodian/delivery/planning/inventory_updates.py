"""Every state transition of an `Inventory`. No other module changes its entries or its record.

The intent to write an object is recorded and saved before the write, so that a crash orphans no object and
an approval remains valid for later waves.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import TypedDict, Unpack

from kustodian.api.inventory import (
    OWNED,
    PENDING_DELETION,
    PENDING_TRANSFER,
    RETAINED,
    InventoryEntry,
    JobResult,
    RenderedCapabilities,
    Revision,
    Rollback,
)
from kustodian.delivery.model.desired import DesiredObject, DesiredState
from kustodian.delivery.model.inventory import Inventory
from kustodian.delivery.model.live_metadata import LiveMetadata
from kustodian.delivery.model.observation import Observation
from kustodian.delivery.model.plan import ApplyStep, Plan
from kustodian.delivery.model.policy import DeliveryPolicy
from kustodian.delivery.model.secret_digests import MAX_SECRET_DIGESTS
from kustodian.delivery.planning.approval import has_recorded_intent
from kustodian.delivery.planning.job_history import merge_job_results
from kustodian.delivery.planning.revisions import get_operator_version
from kustodian.kube.object_ref import ObjectRef


class _EntryUpdate(TypedDict, total=False):
    """The mutable fields of `InventoryEntry`. A flag is None when it is unset, so that it is not stored."""

    version: str
    state: str
    uid: str | None
    digest: str | None
    field_fingerprint: str | None
    pending_digest: str | None
    job_digest: str | None
    is_released: bool | None
    prune_disabled: bool | None
    is_bound: bool | None
    is_generated: bool | None
    is_adopted: bool | None
    is_skipped_hook: bool | None


class _RecordUpdate(TypedDict, total=False):
    """The fields of `InventoryRecord`."""

    secret_digests: list[str] | None
    sequence_number: int
    key_id: str
    ignore_digest: str | None
    approval_count: int
    current_revision: Revision | None
    operator_version: str
    capabilities: RenderedCapabilities | None
    hook_event: str | None
    is_fully_applied: bool
    applied_commit: str
    healthy_revision: Revision
    rollback: Rollback | None
    job_results: list[JobResult]
    is_job_history_lost: bool | None


# Observing and planning


def record_observation(inventory: Inventory, desired: DesiredState, observation: Observation) -> None:
    """Record the finished Jobs and bound PersistentVolumeClaims of `observation`. Call before planning."""
    if observation.job_results:
        _add_job_results(inventory, observation.job_results, desired.objects.values())
    for ref in observation.bound_pvc_refs:
        if ref in inventory.entries:
            _update_entry(inventory, ref, is_bound=True)


def record_unchanged_and_untracked(inventory: Inventory, plan: Plan) -> None:
    """Record the parts of `plan` that need no write, and that therefore apply even if it is blocked."""
    record_deleted_objects(inventory, plan.untracked_refs)
    for step in plan.unchanged_steps:
        assert step.dry_run.live
        _record_adoption(inventory, step)
        record_applied_object(inventory, step.desired, step.dry_run.live)


def record_blocked_plan(inventory: Inventory, plan: Plan, desired: DesiredState, *, release: bool) -> None:
    """Record the objects that the blocked `plan` requests from other builds, so that they are not pruned.

    With `release`, other builds may take the objects that are not in `desired`. Two builds could not swap
    objects otherwise.
    """
    foreign_refs = [
        step.ref for step in plan.rollout_steps if step.dry_run.live and step.dry_run.live.is_foreign
    ]
    for ref in (*plan.conflicts, *foreign_refs):
        version = desired.objects[ref].version
        _update_entry(
            inventory,
            ref,
            version=version,
            state=PENDING_TRANSFER,
            pending_digest=None,
            digest=None,
            uid=None,
        )
    for ref, entry in list(inventory.entries.items()):
        is_stale = desired.is_complete and ref not in desired.objects
        if is_stale and entry.state == PENDING_TRANSFER and not entry.pending_digest:
            _remove_entry(inventory, ref)
        else:
            _update_entry(inventory, ref, is_released=(release and is_stale) or None)


def record_intent(
    inventory: Inventory, plan: Plan, desired: DesiredState, observation: Observation, revision: Revision
) -> None:
    """Record that `plan`, which rolls out `revision`, is approved or needs no approval, and is starting."""
    for step in plan.rollout_steps:
        if not has_recorded_intent(step, inventory):
            _record_step_intent(inventory, step)
    record_stale_objects(inventory, plan)
    for ref in (*observation.skipped, *plan.skipped):
        live = observation.live_objects.get(ref)
        if ref in desired.objects and (ref in inventory.entries or (live and live.has_owner_annotation)):
            _record_skipped_object(inventory, desired.objects[ref], live)
    for ref, entry in inventory.entries.items():
        if entry.is_released:
            _update_entry(inventory, ref, is_released=None)
    if plan.approval_reasons:
        _update_record(inventory, approval_count=inventory.record.approval_count + 1)
    if inventory.record.is_job_history_lost:
        _update_record(inventory, is_job_history_lost=None)
    if inventory.record.current_revision != revision:
        _start_revision(inventory, desired, revision)


def _start_revision(inventory: Inventory, desired: DesiredState, revision: Revision) -> None:
    hook_refs = {hook.ref for hook in desired.unsupported_hooks}
    for ref in inventory.entries:
        _update_entry(inventory, ref, is_skipped_hook=ref in hook_refs or None)
        if item := desired.objects.get(ref):
            _update_entry(inventory, ref, is_generated=bool(item.base_name) or None)
    _update_record(
        inventory, current_revision=revision, operator_version=get_operator_version(), is_fully_applied=False
    )


def record_stale_objects(inventory: Inventory, plan: Plan) -> None:
    """Record which objects `plan` deletes and which it retains."""
    for ref in plan.deletions:
        _update_entry(inventory, ref, state=PENDING_DELETION)
    for ref in plan.retained:
        _update_entry(inventory, ref, state=RETAINED)


def _record_adoption(inventory: Inventory, step: ApplyStep) -> None:
    """Mark the object of `step` if it exists, and the build did not manage it."""
    entry = inventory.entries.get(step.ref)
    if step.dry_run.live and (not entry or entry.state in (RETAINED, PENDING_TRANSFER)):
        _update_entry(inventory, step.ref, version=step.desired.version, is_adopted=True)


def _record_step_intent(inventory: Inventory, step: ApplyStep) -> None:
    _record_adoption(inventory, step)
    live, entry = step.dry_run.live, inventory.entries.get(step.ref)
    # The transfer stays pending until the object is applied, or the previous owner would prune it.
    state = PENDING_TRANSFER if live and live.is_foreign and not step.is_drift_correction else OWNED
    version = entry.version if entry else step.desired.version
    _update_entry(inventory, step.ref, version=version, state=state, pending_digest=step.desired.digest)
    inventory.has_unsaved_intent = True
    if step.desired.directives.prune is False:
        _update_entry(inventory, step.ref, prune_disabled=True)
    if not live or step.dry_run.needs_recreation:
        _update_entry(inventory, step.ref, is_bound=None)


def _record_skipped_object(inventory: Inventory, item: DesiredObject, live: LiveMetadata | None) -> None:
    _update_entry(inventory, item.ref, version=item.version, state=OWNED, pending_digest=None)
    if live and live.has_owner_annotation:
        _update_entry(inventory, item.ref, uid=live.uid)
    if item.directives.apply == "paused" or item.directives.prune is False:
        # These directives may never reach the live object. Without a fingerprint, the object is compared
        # with the render again when they are removed.
        _update_entry(inventory, item.ref, prune_disabled=True, field_fingerprint=None)
    else:
        _update_entry(inventory, item.ref, prune_disabled=None)
    if inventory.entries[item.ref].job_digest not in (None, item.job_digest):
        # The Job that was applied last has another spec, and `migrate_digests` must not take it for `item`.
        _update_entry(inventory, item.ref, digest=None)


# Applying and pruning


def record_recreation_intents(inventory: Inventory, steps: Iterable[ApplyStep]) -> None:
    """Record the intent of each drift correction in `steps` that creates an object.

    The object gets a new UID. After a crash, it would otherwise look like a copy made by another client.
    """
    for step in steps:
        if step.is_drift_correction and (step.dry_run.needs_recreation or not step.dry_run.live):
            _record_step_intent(inventory, step)


def record_applied_object(inventory: Inventory, item: DesiredObject, live: LiveMetadata) -> None:
    """Record that the object with metadata `live` has the content of `item`."""
    _update_entry(
        inventory,
        item.ref,
        version=item.version,
        state=OWNED,
        uid=live.uid,
        digest=item.digest,
        field_fingerprint=live.fingerprint,
        pending_digest=None,
        job_digest=item.job_digest or None,
        prune_disabled=item.directives.prune is False or None,
    )


def record_deleted_objects(inventory: Inventory, refs: Iterable[ObjectRef]) -> None:
    """Remove the entries of `refs`."""
    for ref in refs:
        _remove_entry(inventory, ref)


def invalidate_fingerprints(inventory: Inventory) -> None:
    """Force a dry run of every owned object in the next observation."""
    for ref in inventory.owned_refs:
        _update_entry(inventory, ref, field_fingerprint=None)


def record_ignore_rules(inventory: Inventory, policy: DeliveryPolicy) -> None:
    """Record the ignore rules of `policy`, and invalidate the fingerprints if the rules have changed."""
    digest = (
        policy.hasher.hash_value([rule.to_api_dict() for rule in policy.ignore]) if policy.ignore else None
    )
    if digest != inventory.record.ignore_digest:
        invalidate_fingerprints(inventory)
        _update_record(inventory, ignore_digest=digest)


# Revisions


def record_chart_context(
    inventory: Inventory, hook_event: str | None, capabilities_digest: str | None
) -> None:
    """Record the `hook_event` of the current revision, and the `capabilities_digest` that its charts saw."""
    capabilities = None
    if capabilities_digest:
        capabilities = RenderedCapabilities(
            digest=capabilities_digest, operator_version=get_operator_version()
        )
    if (hook_event, capabilities) != (inventory.record.hook_event, inventory.record.capabilities):
        _update_record(inventory, hook_event=hook_event, capabilities=capabilities)


def record_fully_applied(inventory: Inventory, commit: str) -> None:
    """Record that every object of the current revision, which is of `commit`, is applied."""
    _update_record(inventory, is_fully_applied=True, applied_commit=commit)


def record_healthy_revision(inventory: Inventory, revision: Revision) -> None:
    """Record `revision` as the target of a future rollback, which may then prune adopted objects."""
    for ref, entry in inventory.entries.items():
        if entry.is_adopted and entry.state != RETAINED:
            _update_entry(inventory, ref, is_adopted=None)
    _update_record(inventory, healthy_revision=revision)


def record_secret_digests(inventory: Inventory, digests: Sequence[str]) -> None:
    """Add `digests`, those of the current revision's secrets. Beyond the limit, the oldest are dropped."""
    current = set(digests)
    retired = [digest for digest in inventory.record.secret_digests or () if digest not in current]
    _update_record(inventory, secret_digests=[*retired, *digests][-MAX_SECRET_DIGESTS:] or None)


def record_rollback(inventory: Inventory, rollback: Rollback) -> None:
    """Record that the build stays on its healthy revision because of `rollback`."""
    _update_record(inventory, rollback=rollback)


def clear_rollback(inventory: Inventory) -> None:
    """End the rollback, so that the build deploys its spec again."""
    _update_record(inventory, rollback=None)


def migrate_digests(inventory: Inventory, desired: DesiredState, revision: Revision, key_id: str) -> None:
    """Replace digests that were computed with a key other than `key_id`, which is no longer available.

    If `revision` has the spec that was fully applied, `desired` is assumed to be the applied content, and
    its Jobs keep their results. Otherwise all Job results are discarded.
    """
    record = inventory.record
    if record.key_id == key_id:
        return
    job_results = []
    if record.is_fully_applied and record.current_revision and record.current_revision.spec == revision.spec:
        failures = {result.job_digest: result.failure for result in record.job_results}
        for ref in inventory.owned_refs:
            entry = inventory.entries[ref]
            if (item := desired.objects.get(ref)) and entry.digest:
                _update_entry(inventory, ref, digest=item.digest, job_digest=item.job_digest or None)
                if item.job_digest and entry.job_digest in failures:
                    job_results.append(
                        JobResult(job_digest=item.job_digest, failure=failures[entry.job_digest])
                    )
        _update_record(inventory, current_revision=revision)
    _update_record(inventory, key_id=key_id, job_results=job_results)


# Jobs


def assume_jobs_completed(inventory: Inventory, jobs: Collection[DesiredObject]) -> None:
    """Record `jobs` as completed, so that they do not run."""
    _add_job_results(inventory, [JobResult(job_digest=job.job_digest) for job in jobs], jobs)


def record_lost_job_history(inventory: Inventory) -> None:
    """Record that Jobs may have run without a usable result, until the next plan starts."""
    _update_record(inventory, is_job_history_lost=True)


def clear_failed_jobs(inventory: Inventory) -> None:
    """Discard the results of failed Jobs, so that they run again once they are deleted."""
    results = inventory.record.job_results
    failed_digests = {result.job_digest for result in results if result.failure}
    _update_record(inventory, job_results=[result for result in results if not result.failure])
    for ref, entry in inventory.entries.items():
        if entry.job_digest in failed_digests:
            _update_entry(inventory, ref, job_digest=None, digest=None)


def _add_job_results(
    inventory: Inventory, results: Sequence[JobResult], items: Iterable[DesiredObject]
) -> None:
    """Add `results` to the record. The results of the Jobs among `items` never expire."""
    digests = {item.job_digest for item in items if item.job_digest}
    _update_record(inventory, job_results=merge_job_results(inventory.record.job_results, results, digests))


# Storage


def increment_sequence_number(inventory: Inventory) -> None:
    """Make the record supersede its older copies in other shards. Call before it is written."""
    _update_record(inventory, sequence_number=inventory.record.sequence_number + 1)


def record_saved(inventory: Inventory) -> None:
    """Record that all changes are stored."""
    inventory.shards.dirty_indexes.clear()
    inventory.has_unsaved_intent = False


def record_shard_deleted(inventory: Inventory, index: int) -> None:
    """Record that another client deleted shard `index`, so that the next save creates it again."""
    if inventory.shards.resource_versions.pop(index, None):
        inventory.shards.dirty_indexes.add(index)


def _update_entry(inventory: Inventory, ref: ObjectRef, **changes: Unpack[_EntryUpdate]) -> None:
    """Apply `changes` to the entry of `ref`. A missing entry is created, which requires `version`."""
    if (entry := inventory.entries.get(ref)) is None:
        inventory.entries[ref] = InventoryEntry(
            group=ref.group or None, kind=ref.kind, namespace=ref.namespace or None, name=ref.name, **changes
        )
    elif any(getattr(entry, name) != value for name, value in changes.items()):
        inventory.entries[ref] = entry.model_copy(update=changes)
        if ref in inventory.shards.index_by_ref:
            inventory.shards.dirty_indexes.add(inventory.shards.index_by_ref[ref])


def _remove_entry(inventory: Inventory, ref: ObjectRef) -> None:
    inventory.entries.pop(ref, None)
    if ref in inventory.shards.index_by_ref:
        inventory.shards.dirty_indexes.add(inventory.shards.index_by_ref.pop(ref))


def _update_record(inventory: Inventory, **changes: Unpack[_RecordUpdate]) -> None:
    inventory.record = inventory.record.model_copy(update=changes)
