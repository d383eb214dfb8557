"""Collects the `Observation` of a build. An object whose metadata matches the inventory costs no request."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from kustodian.api.inventory import (
    KNOWN_STATES,
    OWNED,
    PENDING_DELETION,
    RETAINED,
    InventoryEntry,
    InventoryRecord,
    Revision,
)
from kustodian.concurrency.tasks import run_concurrently
from kustodian.delivery.clients.ownership import Ownership
from kustodian.delivery.clients.target import TargetClient
from kustodian.delivery.model.api_failure import API_ERRORS, ApiFailure
from kustodian.delivery.model.desired import AUTOSCALER_KINDS, DesiredObject, DesiredState
from kustodian.delivery.model.dry_run_result import DryRunResult
from kustodian.delivery.model.health import DELETING, HEALTHY, Health, HealthStatus
from kustodian.delivery.model.inventory import Inventory, get_entry_api_version
from kustodian.delivery.model.live_metadata import LiveMetadata
from kustodian.delivery.model.observation import Observation
from kustodian.delivery.model.paths import get_node_ports
from kustodian.delivery.model.policy import DeliveryPolicy
from kustodian.delivery.observe.cascades import find_cascades
from kustodian.delivery.observe.dry_run import dry_run_object
from kustodian.delivery.observe.dry_run_cache import DryRunCache
from kustodian.delivery.observe.health_cache import HealthCache
from kustodian.delivery.observe.visibility import find_inaccessible_refs
from kustodian.delivery.planning.deletion_gate import DeletionGate
from kustodian.delivery.planning.hook_events import get_hook_event, has_release, list_helm_hooks
from kustodian.delivery.planning.job_history import get_job_result
from kustodian.delivery.planning.revisions import should_trust_any_scaler
from kustodian.delivery.ssa.preserved_fields import is_suspended_externally
from kustodian.kube.errors import ApiError, DiscoveryError, UnknownKindError
from kustodian.kube.object_ref import BUILD, JOB, PERSISTENT_VOLUME_CLAIM, SERVICE, ObjectRef


@dataclass(frozen=True)
class ObservationCache:
    """The results that successive observations of the same desired state reuse."""

    dry_runs: DryRunCache = field(default_factory=DryRunCache)
    health: HealthCache = field(default_factory=HealthCache)


async def observe_objects(
    target: TargetClient,
    policy: DeliveryPolicy,
    desired: DesiredState,
    inventory: Inventory,
    cache: ObservationCache,
    *,
    may_skip_dry_run: bool = False,
) -> Observation:
    """Read the live state of the objects of `desired` and `inventory`. Only `cache` is updated.

    With `may_skip_dry_run`, a first install that affects no existing object gets no dry run.
    """
    target.ownership_resolver.clear_cache()
    stale_states = KNOWN_STATES if desired.is_complete else (PENDING_DELETION, RETAINED)
    stale_entries = {
        ref: entry
        for ref, entry in inventory.entries.items()
        if ref not in desired.objects and entry.state in stale_states
    }
    observation = await _read_metadata(
        target, desired, ((ref, get_entry_api_version(entry)) for ref, entry in stale_entries.items())
    )
    for ref in await find_inaccessible_refs(target, policy, observation, inventory, cache.dry_runs):
        del observation.live_objects[ref]
    observation.stale_refs = list(stale_entries)
    skip_dry_run = may_skip_dry_run and not inventory.entries and not observation.live_objects

    observer = _Observer(target, policy, desired, inventory, observation)
    observer.find_pending_objects()
    await observer.find_released_replicas(cache.dry_runs)
    await observer.check_health(cache.health)
    observer.skip_finished_jobs()
    await observer.dry_run_pending_objects(cache.dry_runs, skip_dry_run=skip_dry_run)
    await observer.resolve_ownership()
    await observer.inspect_stale_objects()
    await observer.find_cascades()
    return observation


async def select_foreign_objects(target: TargetClient, desired: DesiredState) -> DesiredState:
    """Return the subset of `desired` whose live metadata declares other builds as owners."""
    live_objects = (await _read_metadata(target, desired)).live_objects
    objects = {ref: desired.objects[ref] for ref, live in live_objects.items() if live.is_foreign}
    return replace(desired, objects=objects, is_complete=False)


async def resolve_hook_event(
    target: TargetClient, desired: DesiredState, revision: Revision, record: InventoryRecord
) -> str | None:
    """Return `get_hook_event` for `revision`. A first rollout reads which objects of `desired` exist."""
    is_installed = False
    if not record.current_revision and list_helm_hooks(desired):
        is_installed = has_release(desired, (await _read_metadata(target, desired)).live_objects)
    return get_hook_event(revision, record, is_installed=is_installed)


async def _read_metadata(
    target: TargetClient, desired: DesiredState, stale_objects: Iterable[tuple[ObjectRef, str]] = ()
) -> Observation:
    """Read the metadata of the objects of `desired`, and of `stale_objects` (refs with their apiVersion)."""
    observation = Observation()
    refs_by_kind: dict[tuple[str, str], list[ObjectRef]] = defaultdict(list)
    for ref, item in desired.objects.items():
        refs_by_kind[item.api_version, ref.kind].append(ref)
    for ref, api_version in stale_objects:
        refs_by_kind[api_version, ref.kind].append(ref)

    async def read_kind(kind: tuple[str, str], is_retry: bool = False) -> None:
        refs = refs_by_kind[kind]
        try:
            resource = await target.discovery.resolve_any_version(*kind)
            observation.live_objects.update(await target.metadata_reader.get_metadata(resource, refs))
            observation.resources[refs[0].group_kind] = resource
        except UnknownKindError:
            pass
        except (ApiError, DiscoveryError) as error:
            if isinstance(error, ApiError) and error.is_not_found and not is_retry:
                target.discovery.invalidate()
                await read_kind(kind, is_retry=True)
            else:
                observation.read_failures.update(dict.fromkeys(refs, ApiFailure.from_error(error)))

    await run_concurrently(refs_by_kind, read_kind)
    return observation


class _Observer:
    """The phases of `observe_objects`. Each adds to `observation`, which starts with the live metadata."""

    def __init__(
        self,
        target: TargetClient,
        policy: DeliveryPolicy,
        desired: DesiredState,
        inventory: Inventory,
        observation: Observation,
    ) -> None:
        self._target = target
        self._policy = policy
        self._desired = desired
        self._inventory = inventory
        self._observation = observation
        self._trusts_any_scaler = should_trust_any_scaler(inventory.record)
        self._pending: dict[ObjectRef, DesiredObject] = {}
        """The desired objects that may need a write."""

    def find_pending_objects(self) -> None:
        """Classify each desired object as skipped, terminating, up to date or pending."""
        observation, entries = self._observation, self._inventory.entries
        for ref, item in self._desired.objects.items():
            live = observation.live_objects.get(ref)
            if item.directives.apply == "paused" or (live and live.directives.apply == "paused"):
                observation.skipped[ref] = "it is paused"
            elif item.directives.inactive_reason:
                observation.skipped[ref] = item.directives.inactive_reason
            elif live and live.is_deleting:
                observation.unhealthy[ref] = DELETING
            elif live and live.has_owner_annotation and item.directives.apply == "once":
                observation.skipped[ref] = ""
            elif ref not in observation.read_failures and not _is_up_to_date(item, entries.get(ref), live):
                self._pending[ref] = item

    async def find_released_replicas(self, cache: DryRunCache) -> None:
        """Make each object pending that may have kept the replica count of an autoscaler that is gone.

        The object itself does not change then. Its result in `cache` is evicted if it assumed an autoscaler.
        """
        observation, desired = self._observation, self._desired
        changed_namespaces = {
            ref.namespace
            for ref in (*observation.stale_refs, *self._pending)
            if ref.group_kind in AUTOSCALER_KINDS
        }
        for ref, item in desired.objects.items():
            live = observation.live_objects.get(ref)
            if not live or live.is_deleting or ref in observation.skipped:
                continue
            # A custom resource may have its replica count at another path.
            is_affected = (item.has_replicas and ref.namespace in changed_namespaces) or (
                live.is_scaled and (item.has_replicas or ref.is_custom)
            )
            if not is_affected or (live.is_scaled and self._trusts_any_scaler):
                continue
            try:
                if await self._target.autoscalers.is_autoscaled(desired, ref, is_scaled=live.is_scaled):
                    continue
            except API_ERRORS as error:
                observation.read_failures[ref] = ApiFailure.from_error(error)
                self._pending.pop(ref, None)
                continue
            self._pending[ref] = item
            if (result := cache.get(ref)) and result.update_options.is_autoscaled:
                cache.invalidate(ref)

    async def check_health(self, cache: HealthCache) -> None:
        """Check the objects that the rollout waits for, and all Jobs and PersistentVolumeClaims."""
        observation, objects = self._observation, self._desired.objects
        last_pending_wave = max((item.wave for item in self._pending.values()), default=None)
        own_ref = ObjectRef.from_build_key(self._policy.build_key)

        def is_awaited(ref: ObjectRef) -> bool:
            if ref == own_ref or observation.skipped.get(ref):
                return False
            return self._policy.wait or (
                last_pending_wave is not None and objects[ref].wave < last_pending_wave
            )

        checked_objects = {
            ref: observation.live_objects[ref]
            for ref in objects
            if self._target.health_evaluator.has_check(ref)
            and ref in observation.live_objects
            and (ref.group_kind in (JOB, PERSISTENT_VOLUME_CLAIM) or is_awaited(ref))
        }
        health_by_ref = await cache.refresh_health(self._target, checked_objects, observation.resources)
        observation.health_checked_refs = set(checked_objects)
        for ref, health in health_by_ref.items():
            if health.status is not HealthStatus.HEALTHY and is_awaited(ref):
                observation.unhealthy[ref] = health
            # A PVC that waits for its first consumer has the same status, but is not equal to HEALTHY.
            elif health == HEALTHY and ref.group_kind == PERSISTENT_VOLUME_CLAIM:
                observation.bound_pvc_refs.append(ref)
        self._collect_job_results(health_by_ref)

    def _collect_job_results(self, health_by_ref: dict[ObjectRef, Health]) -> None:
        observation = self._observation
        for ref, item in self._desired.objects.items():
            if not item.job_digest or ref in observation.read_failures:
                continue
            entry, live = self._inventory.entries.get(ref), observation.live_objects.get(ref)
            if entry and (not live or live.uid == entry.uid):
                tombstone = (
                    live if live and live.is_deleting else self._target.metadata_reader.get_tombstone(ref)
                )
                if result := get_job_result(item, entry, health_by_ref.get(ref), tombstone):
                    observation.job_results.append(result)

    def skip_finished_jobs(self) -> None:
        """Skip each pending Job whose spec has already run, unless the live Job is the one of that run."""
        observation = self._observation
        # A stored result takes precedence over an observed one.
        results = (*observation.job_results, *self._inventory.record.job_results)
        failure_by_digest = {result.job_digest: result.failure for result in results}
        for job in [item for item in self._pending.values() if item.job_digest in failure_by_digest]:
            entry = self._inventory.entries.get(job.ref)
            if job.ref not in observation.live_objects or (
                entry and entry.job_digest not in (None, job.job_digest)
            ):
                del self._pending[job.ref]
                observation.skipped[job.ref] = ""
                # A live Job has another spec, so its health says nothing about the rendered one.
                observation.unhealthy.pop(job.ref, None)
                if failure := failure_by_digest[job.job_digest]:
                    observation.unhealthy[job.ref] = Health(HealthStatus.FAILED, failure)
                elif job.ref in observation.live_objects:
                    observation.skipped[job.ref] = "it has already run, and the live Job has another spec"

    async def dry_run_pending_objects(self, cache: DryRunCache, *, skip_dry_run: bool) -> None:
        """Dry-run each pending object that has no valid result in `cache`.

        With `skip_dry_run`, assume that the creation of each object of a known kind succeeds.
        """
        observation = self._observation
        unhealthy_wave = min((self._desired.objects[ref].wave for ref in observation.unhealthy), default=None)
        cache.evict_stale(self._pending, observation.live_objects, unhealthy_wave)
        results, uncached_items = {}, []
        for ref, item in self._pending.items():
            if result := cache.get(ref):
                results[ref] = result
            elif skip_dry_run and ref.group_kind in observation.resources:
                results[ref] = cache.store(item, DryRunResult(None))
            else:
                uncached_items.append(item)

        async def dry_run_item(item: DesiredObject) -> None:
            entry, is_observed = self._inventory.entries.get(item.ref), item.ref in observation.live_objects
            result = await dry_run_object(
                self._target,
                self._policy,
                self._desired,
                item,
                entry,
                is_observed=is_observed,
                trusts_any_scaler=self._trusts_any_scaler,
            )
            results[item.ref] = cache.store(item, result)

        await run_concurrently(uncached_items, dry_run_item)
        observation.dry_runs = {ref: results[ref] for ref in self._pending}

    async def resolve_ownership(self) -> None:
        """Determine whether the other builds that a pending object declares as owners still own it."""
        observation = self._observation
        for ref, result in observation.dry_runs.items():
            live, entry = result.live, self._inventory.entries.get(ref)
            if not live or (
                entry and live.has_owner_annotation and live.uid == entry.uid and not entry.is_released
            ):
                continue
            for owner in live.other_owners:
                ownership = await self._target.ownership_resolver.get_ownership(owner, ref)
                if ownership is Ownership.OWNED:
                    observation.conflicting_owners.setdefault(ref, owner)
                elif ownership is Ownership.RELEASED:
                    observation.released_refs.add(ref)

    async def find_cascades(self) -> None:
        """Find what each deletion and recreation that passes the gate so far would cascade to."""
        observation, objects = self._observation, self._desired.objects
        gate = DeletionGate(self._policy, self._desired, self._inventory, observation)
        # An object may stay retained for years, and must not cost list requests in every reconcile.
        refs = {
            ref: live
            for ref in observation.stale_refs
            if (live := observation.live_objects.get(ref)) and not gate.get_prune_blocker(ref, live)
        }
        refs |= {
            ref: result.live
            for ref, result in observation.dry_runs.items()
            if result.needs_recreation
            and result.live
            and not gate.get_recreation_blocker(objects[ref], result.live)
        }
        if not refs:
            return
        remaining = {ref: live for ref, live in observation.live_objects.items() if ref not in refs}
        try:
            cascades = await find_cascades(self._target, refs, remaining)
            observation.protected_dependents, observation.data_dependents = cascades
        except (ApiError, DiscoveryError) as error:
            failure = ApiFailure.from_error(error)
            message = f"cannot determine what would be deleted with it: {failure.message}"
            observation.read_failures |= dict.fromkeys(refs, replace(failure, message=message))
            observation.dry_runs = {
                ref: result
                for ref, result in observation.dry_runs.items()
                if ref not in observation.read_failures
            }

    async def inspect_stale_objects(self) -> None:
        """Read the inputs of the deletion budget, and the stale builds and Services that affect the plan."""
        target, policy, observation, entries = (
            self._target,
            self._policy,
            self._observation,
            self._inventory.entries,
        )
        stale_refs = [ref for ref in observation.stale_refs if ref in observation.live_objects]
        if any(entries[ref].state != PENDING_DELETION for ref in stale_refs):
            own_ref = ObjectRef.from_build_key(policy.build_key)
            for ref in entries:
                if ref.group_kind == BUILD and ref != own_ref:
                    count = await target.ownership_resolver.count_objects(ref, (policy.build_key,))
                    observation.child_object_counts[ref] = count
        has_port_conflict = any(
            result.failure and result.failure.is_already_allocated for result in observation.dry_runs.values()
        )
        for ref in stale_refs:
            if ref.group_kind != BUILD and not (ref.group_kind == SERVICE and has_port_conflict):
                continue
            try:
                live = await target.read_object(observation.resources[ref.group_kind], ref)
            except ApiError as error:
                observation.read_failures[ref] = ApiFailure.from_error(error)
                continue
            if live and ref.group_kind == SERVICE:
                observation.node_ports |= dict.fromkeys(get_node_ports(live.document).values(), ref)
            elif live and is_suspended_externally(live.document, policy.field_manager):
                observation.suspended_refs.add(ref)


def _is_up_to_date(item: DesiredObject, entry: InventoryEntry | None, live: LiveMetadata | None) -> bool:
    """Return whether `entry` records that `item` was applied, and `live` shows no change since."""
    if not entry or not live or entry.state != OWNED or entry.pending_digest:
        return False
    return (
        entry.digest == item.digest and entry.uid == live.uid and entry.field_fingerprint == live.fingerprint
    )
