"""The gate that every deletion passes: a prune, a recreation, a rollback, and the deletion of a build.

It decides whether an object may be deleted at all. `deletion_delay.py` decides when.
"""

from collections.abc import Collection

from kustodian.api.inventory import RETAINED
from kustodian.delivery.model.desired import DesiredObject, DesiredState
from kustodian.delivery.model.inventory import Inventory
from kustodian.delivery.model.live_metadata import LiveMetadata
from kustodian.delivery.model.observation import Observation
from kustodian.delivery.model.policy import DeliveryPolicy
from kustodian.delivery.planning.prune_policy import OVERRIDE_HINT, get_retention_reason, is_operator_object
from kustodian.delivery.planning.revisions import is_reverting
from kustodian.kube.object_ref import CRD, JOB, NAMESPACE, POD, ObjectRef


class DeletionGate:
    """Judges the deletions that take `inventory` to `desired`, under `policy` and given `observation`.

    Each method returns why an object must not be deleted, or an empty string if it may be.
    """

    def __init__(
        self, policy: DeliveryPolicy, desired: DesiredState, inventory: Inventory, observation: Observation
    ) -> None:
        self._policy = policy
        self._desired = desired
        self._inventory = inventory
        self._observation = observation
        self._hook_refs = {hook.ref for hook in desired.unsupported_hooks}
        self._is_reverting = is_reverting(desired, inventory.record)

    def get_prune_blocker(self, ref: ObjectRef, live: LiveMetadata) -> str:
        """Judge the stale object `ref`, which has the metadata `live`."""
        entry = self._inventory.entries[ref]
        if live.uid != entry.uid and not entry.pending_digest:
            return (
                "it is a copy with a different UID than the object that the build applied; delete it manually"
            )
        if ref in self._hook_refs or (entry.is_skipped_hook and self._policy.is_build_deleted):
            return "it is still rendered, as a hook that is not applied"
        if entry.is_adopted and (self._is_reverting or entry.state == RETAINED):
            return "it existed before the commit that was rolled back; delete it manually"
        if ref in self._observation.suspended_refs:
            return "it is suspended"
        return self._get_blocker(ref, live, False if entry.prune_disabled else live.directives.prune)

    def get_recreation_blocker(self, item: DesiredObject, live: LiveMetadata) -> str:
        """Judge the deletion of the object with metadata `live`, which is then created again as `item`."""
        entry, prune = self._inventory.entries.get(item.ref), item.directives.prune
        # The render overrides the annotation of an earlier render, but not one that a user has set.
        is_disabled_by_user = live.directives.prune is False and not (entry and entry.prune_disabled)
        if prune is None and item.directives.is_hook and item.ref.group_kind in (JOB, POD):
            prune = True
        elif prune is None:
            prune = live.directives.prune
        return self._get_blocker(item.ref, live, False if is_disabled_by_user else prune) or (
            self.get_container_blockers([item.ref], ()).get(item.ref, "")
        )

    def get_container_blockers(
        self, refs: Collection[ObjectRef], retained_refs: Collection[ObjectRef]
    ) -> dict[ObjectRef, str]:
        """Judge each Namespace and CRD in `refs`, which may contain a desired object or `retained_refs`."""
        containers = {ref for ref in refs if ref.group_kind in (NAMESPACE, CRD)}
        if not containers:
            return {}
        blockers: dict[ObjectRef, str] = {}
        observation, desired = self._observation, self._desired
        own_refs = [ObjectRef.from_build_key(self._policy.build_key)] if desired.objects else []
        for ref in (*own_refs, *desired.objects, *retained_refs, *observation.read_failures):
            crd_name = str(observation.resources.get(ref.group_kind))
            for parent in (ObjectRef(*NAMESPACE, "", ref.namespace), ObjectRef(*CRD, "", crd_name)):
                if parent in containers:
                    blockers.setdefault(parent, f"deleting it would also delete {ref}")
        return blockers

    def _get_blocker(self, ref: ObjectRef, live: LiveMetadata, prune: bool | None) -> str:
        """Apply the rules of all deletions. `prune` is the effective value of the object's directive."""
        policy, observation = self._policy, self._observation
        if ref == ObjectRef.from_build_key(policy.build_key):
            return "it is this build"
        if is_operator_object(ref, live, policy.operator_namespace):
            return "it is part of the operator's installation"
        if reason := get_retention_reason(ref, live, policy.prune, prune):
            return reason
        if kind := observation.protected_dependents.get(live.uid):
            return f"deleting it would also delete a protected {kind}"
        if policy.prune == "Safe" and not prune and (kind := observation.data_dependents.get(live.uid)):
            return f"it owns a {kind}; {OVERRIDE_HINT}"
        return ""
