"""The status of a KustomizeBuild. `alias` keeps the stored name of a renamed attribute.

The status is for users and for tools such as `kubectl wait`. A tenant may have permission to write it, so
decisions about objects are based on the inventory instead.
"""

from enum import StrEnum
from typing import Annotated

from pydantic import Field

from kustodian.api.model import Model

MAX_STATUS_ENTRIES = 100
"""The maximum length of a list in the status. The matching `omitted_…count` attribute counts the rest."""


class Reason(StrEnum):
    """The reason of the Ready condition."""

    SUCCEEDED = "Succeeded"
    PROGRESSING = "Progressing"
    FETCH_FAILED = "FetchFailed"
    BUILD_FAILED = "BuildFailed"
    APPLY_FAILED = "ApplyFailed"
    OWNERSHIP_CONFLICT = "OwnershipConflict"
    AWAITING_APPROVAL = "AwaitingApproval"
    DEPENDENCY_NOT_READY = "DependencyNotReady"
    UNHEALTHY = "Unhealthy"
    ROLLED_BACK = "RolledBack"


class Condition(Model):
    """One aspect of the build's state."""

    type: str
    """Ready, UpToDate, Reconciling or Stalled. The last two are present only while they are true."""
    status: str
    """True or False."""
    reason: str = ""
    """A CamelCase identifier for the cause of the condition."""
    message: str = ""
    """The affected file or object, the cause, and the remedy."""
    observed_generation: int = 0
    """The generation of the spec that the condition describes."""
    last_transition_time: str | None = None
    """The time at which `status` last changed."""


class ObjectStatusEntry(Model):
    """A reference to an object, with details about it."""

    kind: str
    """The kind of the object."""
    namespace: str | None = None
    """The namespace of the object. Omitted if it is cluster-scoped."""
    name: str
    """The name of the object."""
    fields: list[str] | None = None
    """The paths of the affected fields. Their values are never shown."""
    manager: str | None = None
    """The name of the conflicting field manager."""
    reason: str | None = None
    """The reason that the object is listed."""

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"


class PendingPlan(Model):
    """The changes that are awaiting approval."""

    id: str
    """The plan ID. Set the annotation kustodian.dev/approve to this value to apply exactly this plan."""
    create: list[ObjectStatusEntry] | None = None
    """The objects to create."""
    change: list[ObjectStatusEntry] | None = None
    """The objects to update, adopt or recreate."""
    delete: list[ObjectStatusEntry] | None = None
    """The objects to delete."""
    omitted_count: Annotated[int | None, Field(alias="more")] = None
    """The number of objects in the plan that are omitted from these lists."""


class UsedPlugin(Model):
    """A plugin that the render used."""

    name: str
    """The name of the plugin."""
    version: str | None = None
    """The version of the plugin's package."""
    digest: str | None = None
    """The digest of the plugin's files."""


class HistoryEntry(Model):
    """The result of deploying one commit."""

    commit: str
    """The commit."""
    reason: str
    """The last reason of the Ready condition for the commit, or Superseded if it was still in progress."""
    time: str
    """The time at which that reason was set."""
    pins: list[dict[str, str]] | None = None
    """The pins of the commit, which `kustodian rollback` restores. Omitted if there are more than 100."""


class BuildStatus(Model):
    """The state of the build as the operator last observed it."""

    observed_generation: int = -1
    """The generation of the spec that the status describes."""
    conditions: list[Condition] = []
    """The Ready condition, UpToDate with `spec.track`, and the kstatus conditions Reconciling and Stalled."""
    attempted_commit: str | None = None
    """The last commit that the operator attempted to deploy."""
    applied_commit: str | None = None
    """The last commit that was fully applied."""
    healthy_commit: str | None = None
    """The last commit with which the build was Ready."""
    last_handled_request: Annotated[str | None, Field(alias="handledRequest")] = None
    """The last value of the annotation kustodian.dev/requested-at that the operator handled."""
    last_polled_request: Annotated[str | None, Field(alias="polledRequest")] = None
    """The last value of that annotation after which `spec.track` polled the repository."""
    object_count: Annotated[int | None, Field(alias="objects")] = None
    """The number of objects that the build manages."""
    plan: PendingPlan | None = None
    """The changes that are awaiting approval."""
    pending_deletions: list[ObjectStatusEntry] | None = None
    """Objects that were removed from the render and are not deleted yet, each with what it waits for."""
    omitted_pending_deletion_count: Annotated[int | None, Field(alias="morePendingDeletions")] = None
    """The number of objects that are omitted from `pendingDeletions`."""
    retained: list[ObjectStatusEntry] | None = None
    """Objects that were removed from the render and were not pruned."""
    omitted_retained_count: Annotated[int | None, Field(alias="moreRetained")] = None
    """The number of objects that are omitted from `retained`."""
    drifted: list[ObjectStatusEntry] | None = None
    """Objects that differ from the render, or that another deployment tool still writes to."""
    omitted_drifted_count: Annotated[int | None, Field(alias="moreDrifted")] = None
    """The number of objects that are omitted from `drifted`."""
    skipped: list[ObjectStatusEntry] | None = None
    """Rendered objects that are not applied: hooks, paused objects, and nondeterministic values."""
    omitted_skipped_count: Annotated[int | None, Field(alias="moreSkipped")] = None
    """The number of objects that are omitted from `skipped`."""
    plugins: list[UsedPlugin] | None = None
    """The plugins that the render used, excluding builtins."""
    history: list[HistoryEntry] | None = None
    """The last ten attempted commits, newest first."""

    @property
    def drifted_count(self) -> int:
        """The number of drifted objects, including those omitted from `drifted`."""
        return len(self.drifted or ()) + (self.omitted_drifted_count or 0)

    def get_condition(self, condition_type: str) -> Condition | None:
        """Return the condition of type `condition_type`, or None."""
        return next((condition for condition in self.conditions if condition.type == condition_type), None)
