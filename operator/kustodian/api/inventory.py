"""The stored format of the inventory, which lists the objects that a build owns.

The format must stay compatible across releases: fields are only added, and `alias` keeps the stored name of a
renamed attribute. For the same reason a state is a plain string, and an entry in an unknown state is
preserved. The digests of rendered content are keyed, so they reveal nothing about that content.
"""

from typing import Annotated

from pydantic import Field

from kustodian.api.model import Metadata, Model
from kustodian.manifest.values import JsonObject

OWNED = "Owned"
PENDING_DELETION = "Leaving"
RETAINED = "Retained"
PENDING_TRANSFER = "Awaited"
KNOWN_STATES = (OWNED, PENDING_DELETION, RETAINED, PENDING_TRANSFER)


class InventoryEntry(Model):
    """One object of a build."""

    group: str | None = None
    """The API group of the object. Omitted for the core group."""
    version: str
    """The API version in which the object was applied."""
    kind: str
    """The kind of the object."""
    namespace: str | None = None
    """The namespace of the object. Omitted if it is cluster-scoped."""
    name: str
    """The name of the object."""
    state: str = OWNED
    """Owned: the object is in the render. Leaving: it was removed from the render, and is pending deletion.
    Retained: it was removed from the render, and is not pruned. Awaited: it is in the render, but another
    build still owns it."""
    uid: str | None = None
    """The UID of the object. Absent until the object exists, because its entry is stored first."""
    digest: str | None = None
    """A keyed digest of the last applied manifest."""
    field_fingerprint: Annotated[str | None, Field(alias="fields")] = None
    """A keyed digest of the fields that the build owned after the last apply. It changes when another field
    manager takes ownership of one."""
    pending_digest: Annotated[str | None, Field(alias="intent")] = None
    """A keyed digest of the manifest that is about to be applied. That change is approved, or requires no
    approval."""
    is_released: Annotated[bool | None, Field(alias="released")] = None
    """Whether the object was removed from the latest render, so that another build may adopt it even though
    the plan has not started."""
    job_digest: Annotated[str | None, Field(alias="run")] = None
    """For a Job, a keyed digest of the last applied name and spec."""
    prune_disabled: Annotated[bool | None, Field(alias="keep")] = None
    """Whether the last render of the object disabled pruning."""
    is_bound: Annotated[bool | None, Field(alias="bound")] = None
    """Whether the object is a PersistentVolumeClaim that was observed bound to a volume."""
    is_generated: Annotated[bool | None, Field(alias="generated")] = None
    """Whether a generator made the object, and appended a content hash to its name."""
    is_adopted: Annotated[bool | None, Field(alias="adopted")] = None
    """Whether the object existed before the build applied it, and has not been in a healthy revision since.
    A rollback does not delete it."""
    is_skipped_hook: Annotated[bool | None, Field(alias="skippedHook")] = None
    """Whether the render has the object as a hook that is not applied. It is not deleted with the build."""


class Revision(Model):
    """One render of one spec."""

    spec: JsonObject
    """The fields of the build's spec on which the render depends."""
    inputs_digest: Annotated[str, Field(alias="inputs")]
    """A keyed digest of those fields, the variables and the plugins."""
    objects_digest: Annotated[str, Field(alias="objects")]
    """A keyed digest of the rendered objects."""

    @property
    def commit(self) -> str:
        """The commit that was rendered."""
        commit: str = self.spec["source"]["commit"]
        return commit


class Rollback(Model):
    """The failure that caused a rollback to the last healthy revision."""

    spec_digest: Annotated[str, Field(alias="spec")]
    """A digest of the spec that failed."""
    message: Annotated[str, Field(alias="cause")]
    """The failure message."""


class JobResult(Model):
    """A Job that has completed or failed."""

    job_digest: Annotated[str, Field(alias="job")]
    """A keyed digest of the Job's name and spec."""
    failure: str | None = None
    """The failure message. Absent if the Job succeeded."""


class RenderedCapabilities(Model):
    """The version and API list of the cluster with which the charts of a revision were last rendered."""

    digest: str
    """A keyed digest of them."""
    operator_version: str
    """The version of the operator that rendered the charts."""


class InventoryRecord(Model):
    """The operator's persistent state for a whole build."""

    sequence_number: Annotated[int, Field(alias="serial")] = 0
    """Incremented each time the record is stored. If several shards contain a record, the one with the
    highest number is current."""
    key_id: Annotated[str | None, Field(alias="key")] = None
    """The ID of the key with which the digests were computed."""
    ignore_digest: Annotated[str | None, Field(alias="ignore")] = None
    """A keyed digest of the `spec.ignore` rules with which the objects were compared to the render."""
    approval_count: Annotated[int, Field(alias="approvals")] = 0
    """The number of approved plans. It is an input of the plan ID, so that an approval is valid only once."""
    current_revision: Annotated[Revision | None, Field(alias="begun")] = None
    """The revision that the operator last started to apply."""
    operator_version: str | None = None
    """The version of the operator that rendered the revision in `begun`."""
    capabilities: RenderedCapabilities | None = None
    """What the charts of the revision in `begun` saw of the cluster."""
    hook_event: str | None = None
    """Whether the revision in `begun` is an install, upgrade, adoption, rollback or refresh, for hooks."""
    is_fully_applied: Annotated[bool, Field(alias="finished")] = False
    """Whether every object of the revision in `begun` has been applied."""
    applied_commit: str | None = None
    """The last commit that was fully applied."""
    healthy_revision: Annotated[Revision | None, Field(alias="healthy")] = None
    """The last revision with which the build was Ready."""
    secret_digests: list[str] | None = None
    """Keyed digests of the secrets of this and earlier revisions, oldest first. With them, a secret that a
    live object still quotes is masked in messages."""
    rollback: Rollback | None = None
    """The failure that caused a rollback to the last healthy revision."""
    job_results: Annotated[list[JobResult], Field(alias="runs")] = []
    """The Jobs that have completed or failed and must not run again, oldest first."""
    is_job_history_lost: Annotated[bool | None, Field(alias="runsLost")] = None
    """Whether the digest key or the inventory was lost, so that the next plan needs approval to run a Job."""


class KustomizeInventory(Model):
    """One shard of the list of objects that a KustomizeBuild owns. Only the operator writes it."""

    metadata: Metadata
    build: str
    """The name of the build, which is in the same namespace."""
    record: InventoryRecord | None = None
    """The operator's persistent state for the whole build."""
    objects: list[InventoryEntry] = []
    """Up to 300 of the build's objects."""
