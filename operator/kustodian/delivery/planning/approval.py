"""Determines whether a plan requires approval, and computes the id that the approval must name."""

from collections.abc import Iterator

from kustodian.api.inventory import OWNED, PENDING_DELETION, PENDING_TRANSFER, InventoryEntry
from kustodian.delivery.model.desired import DesiredState
from kustodian.delivery.model.inventory import Inventory
from kustodian.delivery.model.live_metadata import LiveMetadata
from kustodian.delivery.model.observation import Observation
from kustodian.delivery.model.plan import Action, ApplyStep, Plan
from kustodian.delivery.model.policy import DeliveryPolicy
from kustodian.delivery.planning.deletion_budget import find_budget_violation
from kustodian.kube.object_ref import PERSISTENT_VOLUME_CLAIM, ObjectRef


def find_approval_reasons(
    plan: Plan,
    policy: DeliveryPolicy,
    desired: DesiredState,
    inventory: Inventory,
    observation: Observation,
    *,
    is_preapproved: bool,
    is_upgrade: bool,
) -> list[str]:
    """Return the reasons why `plan` requires approval. Changes that `inventory` has as pending need none.

    `is_preapproved` and `is_upgrade` are as for `create_plan`.
    """
    steps = [step for step in plan.rollout_steps if not has_recorded_intent(step, inventory)]
    has_changes = any(step.is_visible for step in steps) or any(
        inventory.entries[ref].state != PENDING_DELETION for ref in plan.deletions
    )
    reasons = list(_find_unsafe_steps(steps, inventory, observation))
    if is_upgrade and has_changes:
        reasons.append("the operator was upgraded, and renders the same spec and inputs differently")
    if is_preapproved:
        return reasons
    if reason := find_budget_violation(plan, desired, inventory, observation):
        reasons.append(reason)
    if policy.requires_approval and has_changes:
        reasons.append("spec.approval is Manual")
    return reasons


def compute_plan_id(plan: Plan, policy: DeliveryPolicy, approval_count: int) -> str:
    """Return a digest of the changes in `plan`. Including `approval_count` makes an approval single-use."""
    writes = sorted(
        (step.ref, step.action, step.desired.digest, step.changed_fields) for step in plan.rollout_steps
    )
    deletions = sorted((ref, live.uid) for ref, live in plan.deletions.items())
    return policy.hasher.hash_value((approval_count, writes, deletions, sorted(plan.retained)))


def has_recorded_intent(step: ApplyStep, inventory: Inventory) -> bool:
    """Return whether `inventory` has `step` as pending, so that its plan has passed the approval gate."""
    entry = inventory.entries.get(step.ref)
    return (
        entry is not None
        and entry.pending_digest == step.desired.digest
        and entry.state in (OWNED, PENDING_TRANSFER)
    )


def is_adoption(
    ref: ObjectRef, entry: InventoryEntry | None, live: LiveMetadata, observation: Observation
) -> bool:
    """Return whether the existing object `ref` belongs neither to the build nor to a previous build."""
    if entry and (
        entry.digest or (entry.state == PENDING_TRANSFER and not entry.pending_digest and live.other_owners)
    ):
        return False
    return not live.has_owner_annotation and ref not in observation.released_refs


def _find_unsafe_steps(
    steps: list[ApplyStep], inventory: Inventory, observation: Observation
) -> Iterator[str]:
    """Describe each of `steps` that modifies an adopted object, recreates a PVC, or may rerun a Job."""
    # Annotated objects without an inventory indicate a restore, where a missing PVC may have been bound.
    is_restored = not inventory.record.current_revision and any(
        live.has_owner_annotation for live in observation.live_objects.values()
    )
    for step in steps:
        ref, entry, live = step.ref, inventory.entries.get(step.ref), step.dry_run.live
        if live and step.dry_run.modifies_live_values and is_adoption(ref, entry, live, observation):
            yield f"adopting {ref} would change {', '.join(step.changed_fields[:5])}"
        elif (
            not live
            and ref.group_kind == PERSISTENT_VOLUME_CLAIM
            and (is_restored or (entry and entry.is_bound))
        ):
            yield f"{ref} no longer exists, and would be recreated without its data"
        elif (
            step.desired.job_digest
            and step.action in (Action.CREATE, Action.RECREATE)
            and (is_restored or inventory.record.is_job_history_lost)
        ):
            yield f"{ref} may have run already: the digest key or the inventory was lost"
