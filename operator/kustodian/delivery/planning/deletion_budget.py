"""The deletion budget: how much of a build one plan may remove without approval."""

import re
from collections.abc import Iterable

from kustodian.api.inventory import OWNED, PENDING_DELETION, RETAINED
from kustodian.delivery.model.desired import DesiredState
from kustodian.delivery.model.inventory import Inventory
from kustodian.delivery.model.observation import Observation
from kustodian.delivery.model.plan import Plan
from kustodian.kube.object_ref import JOB, ObjectRef
from kustodian.manifest.identity import strip_hash_suffix

# A plan requires approval to delete more than this count and more than half the objects.
_MAX_UNAPPROVED_DELETIONS = 10
_HASH_SUFFIX_PATTERN = re.compile(r"-[2456789bcdfghkmt]{10}$")


def find_budget_violation(
    plan: Plan, desired: DesiredState, inventory: Inventory, observation: Observation
) -> str:
    """Return how `plan`, which takes `inventory` to `desired`, exceeds the budget, or an empty string."""
    entries = inventory.entries
    removed_refs = [ref for ref in (*plan.deletions, *plan.retained) if entries[ref].state == OWNED]
    deletions = [ref for ref in plan.deletions if entries[ref].state != PENDING_DELETION]
    if not removed_refs and not deletions:
        return ""
    if removed_refs and not desired.objects:
        return "the render is empty"
    replaced_refs = _find_replaced_refs((*plan.deletions, *plan.retained), desired, inventory)
    keeps_object = replaced_refs or any(entries[ref].uid for ref in desired.objects if ref in entries)
    # A build of migration Jobs replaces all of them with each release.
    if not keeps_object and any(ref.group_kind != JOB for ref in removed_refs):
        return "the render keeps none of the build's objects"
    weights = observation.child_object_counts
    deletion_count = sum(weights.get(ref, 1) for ref in deletions if ref not in replaced_refs)
    total_count = sum(
        weights.get(ref, 1)
        for ref, entry in entries.items()
        if entry.state == OWNED or (entry.state == RETAINED and ref in plan.deletions)
    )
    if deletion_count > _MAX_UNAPPROVED_DELETIONS and deletion_count * 2 > total_count:
        return f"it would delete {deletion_count} of {total_count} objects"
    return ""


def _find_replaced_refs(
    refs: Iterable[ObjectRef], desired: DesiredState, inventory: Inventory
) -> set[ObjectRef]:
    """Return the generated objects among `refs` that `desired` has under another hash suffix."""
    base_refs = {ref._replace(name=item.base_name) for ref, item in desired.objects.items() if item.base_name}
    return {
        ref
        for ref in refs
        if ref._replace(name=strip_hash_suffix(ref.name)) in base_refs and _is_generated(ref, inventory)
    }


def _is_generated(ref: ObjectRef, inventory: Inventory) -> bool:
    # The release that stored no operator version did not mark generated objects either.
    if inventory.record.operator_version is None:
        return bool(_HASH_SUFFIX_PATTERN.search(ref.name))
    return bool(inventory.entries[ref].is_generated)
