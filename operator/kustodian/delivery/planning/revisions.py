"""Relates a spec or a render to the revision that the inventory has recorded."""

from dataclasses import replace
from functools import cache
from importlib.metadata import version

from kustodian.api.inventory import OWNED, InventoryRecord, Revision
from kustodian.api.spec import BuildSpec
from kustodian.delivery.model.desired import DesiredState
from kustodian.delivery.model.inventory import Inventory
from kustodian.manifest.values import JsonObject

_RENDER_INPUT_FIELDS = (
    "source",
    "defaultNamespace",
    "overlay",
    "overlayMode",
    "helm",
    "substitute",
    "decryption",
)


def get_render_inputs(spec: BuildSpec) -> JsonObject:
    """Return the fields of `spec` on which its render depends, as `Revision.spec` stores them."""
    fields = spec.to_api_dict()
    return {name: fields[name] for name in _RENDER_INPUT_FIELDS if name in fields}


@cache
def get_operator_version() -> str:
    """Return the version that `InventoryRecord.operator_version` stores for a render of this process."""
    return version("kustodian")


def is_changed_by_upgrade(revision: Revision, record: InventoryRecord) -> bool:
    """Return whether another operator version rendered the inputs of `revision` to other objects.

    `record` has that earlier render.
    """
    current = record.current_revision
    return (
        current is not None
        and current.inputs_digest == revision.inputs_digest
        and current.objects_digest != revision.objects_digest
        and (record.capabilities or record).operator_version != get_operator_version()
    )


def is_reverting(desired: DesiredState, record: InventoryRecord) -> bool:
    """Return whether `desired` is the last healthy revision of `record`, as in a rollback or a revert."""
    healthy = record.healthy_revision
    return healthy is not None and (record.rollback is not None or healthy.objects_digest == desired.digest)


def should_trust_any_scaler(record: InventoryRecord) -> bool:
    """Return whether version 0.1, which kept the replicas of any scaler, applied the revision of `record`.

    The upgrade alone must not scale a workload back to its rendered replica count.
    """
    return record.current_revision is not None and record.operator_version is None


def select_applied_objects(
    desired: DesiredState, inventory: Inventory, *, is_nondeterministic: bool = False
) -> DesiredState:
    """Return the subset of `desired` that `inventory` records as applied.

    If the render `is_nondeterministic`, an object with a different digest counts as applied too.
    """
    objects = {}
    for ref, item in desired.objects.items():
        entry = inventory.entries.get(ref)
        if not entry or entry.state != OWNED:
            continue
        if entry.digest == item.digest or (is_nondeterministic and not entry.digest):
            objects[ref] = item
        elif is_nondeterministic and entry.digest:
            objects[ref] = replace(
                item, digest=entry.digest, job_digest=entry.job_digest or "", is_nondeterministic=True
            )
    return replace(desired, objects=objects, is_complete=False)
