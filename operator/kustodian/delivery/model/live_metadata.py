"""A summary of a live object's metadata, which suffices to determine that the object needs no write."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from kustodian.api.names import ROLLBACK_COMMIT, NamespacedName
from kustodian.delivery.model.digest import KeyedHasher
from kustodian.delivery.model.directives import (
    OWNER_ANNOTATION,
    ObjectDirectives,
    get_declared_owners,
    get_field_manager,
    parse_directives,
)
from kustodian.delivery.model.field_managers import (
    get_apply_entry,
    get_managed_fields,
    is_applied_by,
    is_deployment_tool,
    is_manual_edit,
    is_scaled,
)
from kustodian.kube.managed_fields import has_multiple_list_items
from kustodian.manifest.values import JsonObject

JobOutcome = Literal["completed", "failed"]


class OwnerReference(NamedTuple):
    """An entry of `metadata.ownerReferences`. The garbage collector deletes an object with its owners."""

    api_version: str
    kind: str
    uid: str


@dataclass(frozen=True, slots=True)
class LiveMetadata:
    """The metadata of a live object, relative to one build."""

    uid: str
    resource_version: str
    spec_version: str
    """The generation, which status updates do not change, or the resourceVersion if there is none."""
    has_owner_annotation: bool
    """Whether the owner annotation names this build."""
    other_owners: tuple[NamespacedName, ...]
    is_deleting: bool
    directives: ObjectDirectives
    fingerprint: str
    """A digest that changes when a field of the build is edited, moved or removed, or kubectl adds one."""
    deployment_tools: tuple[str, ...]
    """The field managers of other deployment tools that own fields of the object."""
    is_scaled: bool
    """Whether the replica count was set through the scale subresource."""
    has_operator_label: bool
    job_outcome: JobOutcome | None
    """The outcome, if the object is a finished Job."""
    owner_references: tuple[OwnerReference, ...]

    @classmethod
    def from_metadata(
        cls, metadata: JsonObject, build_key: NamespacedName, hasher: KeyedHasher
    ) -> LiveMetadata:
        """Summarize `metadata` for the build `build_key`. `hasher` computes the fingerprint."""
        manager, entries = get_field_manager(build_key), get_managed_fields(metadata)
        owner = (metadata.get("annotations") or {}).get(OWNER_ANNOTATION)
        fingerprinted_entries = [
            entry for entry in entries if is_applied_by(entry, manager) or _may_cause_unowned_drift(entry)
        ]
        spec_version = str(metadata.get("generation") or metadata.get("resourceVersion", ""))
        # Reordering a list does not change managedFields, so any new version may have done that.
        has_order = has_multiple_list_items(get_apply_entry(metadata, manager).get("fieldsV1") or {})
        # The end of a rollback changes no field of the parent, which must then apply its own commit again.
        rollback_marker = [ROLLBACK_COMMIT] if ROLLBACK_COMMIT in (metadata.get("annotations") or {}) else []
        return cls(
            uid=metadata.get("uid", ""),
            resource_version=metadata.get("resourceVersion", ""),
            spec_version=spec_version,
            has_owner_annotation=owner == str(build_key),
            other_owners=tuple(other for other in get_declared_owners(metadata) if other != build_key),
            is_deleting="deletionTimestamp" in metadata,
            directives=parse_directives(metadata),
            fingerprint=hasher.hash_value(
                (owner, fingerprinted_entries, *([spec_version] if has_order else ()), *rollback_marker)
            ),
            deployment_tools=tuple(entry["manager"] for entry in entries if is_deployment_tool(entry)),
            is_scaled=is_scaled(metadata),
            has_operator_label=(metadata.get("labels") or {}).get("app.kubernetes.io/name") == "kustodian",
            job_outcome=_infer_job_outcome(entries),
            owner_references=get_owner_references(metadata),
        )

    @property
    def is_foreign(self) -> bool:
        """Whether the object declares another build as its owner, and its owner annotation is not ours."""
        return bool(self.other_owners) and not self.has_owner_annotation

    @property
    def preconditions(self) -> JsonObject:
        """The metadata that restricts a write to this version of the object.

        Without the UID, an apply would recreate an object that has just been deleted.
        """
        return {"uid": self.uid, "resourceVersion": self.resource_version}

    @property
    def change_key(self) -> tuple[object, ...]:
        """The fields that affect the plan even when every object is applied and healthy."""
        return (
            self.uid,
            self.fingerprint,
            self.other_owners,
            self.is_deleting,
            self.directives,
            self.deployment_tools,
            self.is_scaled,
        )


def get_owner_references(metadata: JsonObject) -> tuple[OwnerReference, ...]:
    """Return the owners that `metadata`, of a live object, names."""
    return tuple(
        OwnerReference(owner["apiVersion"], owner["kind"], owner["uid"])
        for owner in metadata.get("ownerReferences") or ()
    )


def _may_cause_unowned_drift(entry: JsonObject) -> bool:
    """Return whether the manager of `entry` can cause drift without taking a field from the build."""
    return is_manual_edit(entry) or "f:stringData" in (entry.get("fieldsV1") or ())


def _infer_job_outcome(entries: list[JsonObject]) -> JobOutcome | None:
    """Infer a Job's outcome from its managedFields `entries`: it may be deleted before its status is read."""
    fields = {name for entry in entries for name in (entry.get("fieldsV1") or {}).get("f:status", ())}
    if "f:completionTime" in fields:
        return "completed"
    return "failed" if {"f:conditions", "f:failed"} <= fields else None
