"""The writes and deletions that bring the cluster to the desired state.

The reconciler, the approval gate and `kustodian diff` all read this value.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from kustodian.api.names import NamespacedName
from kustodian.delivery.model.api_failure import ApiFailure
from kustodian.delivery.model.desired import DesiredObject
from kustodian.delivery.model.dry_run_result import DryRunResult
from kustodian.delivery.model.health import Health
from kustodian.delivery.model.live_metadata import LiveMetadata
from kustodian.delivery.model.order import Stage, get_stage
from kustodian.kube.object_ref import ObjectRef
from kustodian.manifest.paths import format_path


class Action(StrEnum):
    """The effect of a step. The values are metric labels and inputs of the plan id."""

    CREATE = "created"
    CHANGE = "changed"
    ADOPT = "adopted"
    RECREATE = "recreated"


@dataclass(frozen=True, slots=True)
class ApplyStep:
    """The write of one object."""

    action: Action
    desired: DesiredObject
    dry_run: DryRunResult
    is_drift_correction: bool
    """Whether the step restores previously applied content. It then waits for no approval and no wave."""

    @property
    def ref(self) -> ObjectRef:
        return self.desired.ref

    @property
    def stage(self) -> Stage:
        return get_stage(self.ref, self.desired.directives)

    @property
    def changed_fields(self) -> list[str]:
        """The changed paths in dotted notation."""
        return [format_path(path) for path in self.dry_run.changed_paths]

    @property
    def is_visible(self) -> bool:
        """False if the step changes only field ownership."""
        return self.action is not Action.CHANGE or bool(self.dry_run.changed_paths or self.dry_run.failure)


class Drift(NamedTuple):
    """A difference between a live object and its applied content."""

    fields: list[str]
    conflicting_manager: str
    reason: str


@dataclass(frozen=True)
class Plan:
    """The result of `create_plan`. No step may be applied while it has conflicts or blocking failures."""

    steps: Sequence[ApplyStep] = ()
    """All writes. A step with a dry-run failure depends on another step, and is validated again after it."""
    ready_steps: Sequence[ApplyStep] = ()
    """The steps that can be applied now."""
    unchanged_steps: Sequence[ApplyStep] = ()
    """The objects whose dry run showed that they need no write."""
    deletions: Mapping[ObjectRef, LiveMetadata] = field(default_factory=dict)
    deletion_delays: Mapping[ObjectRef, str] = field(default_factory=dict)
    """The `deletions` that the reconciler has delayed, each with the reason."""
    retained: Mapping[ObjectRef, str] = field(default_factory=dict)
    """The stale objects that are not pruned, each with the reason."""
    untracked_refs: Sequence[ObjectRef] = ()
    """The inventory entries whose object is deleted or no longer belongs to the build."""
    skipped: Mapping[ObjectRef, str] = field(default_factory=dict)
    """The rendered objects that are not applied, each with the reason."""
    nondeterministic_refs: Sequence[ObjectRef] = ()
    """The objects that differ between renders of the same inputs."""
    drifted: Mapping[ObjectRef, Drift] = field(default_factory=dict)
    """The drift that no ready step corrects."""
    throttled: Mapping[ObjectRef, float] = field(default_factory=dict)
    """The objects in `drifted` whose correction is in backoff, each with the remaining seconds."""
    conflicts: Mapping[ObjectRef, NamespacedName] = field(default_factory=dict)
    """The desired objects that another build owns."""
    blocking_failures: Mapping[ObjectRef, ApiFailure] = field(default_factory=dict)
    nonblocking_failures: Mapping[ObjectRef, ApiFailure] = field(default_factory=dict)
    """The writes and deletions that are not possible now. They block only later waves."""
    unhealthy: Mapping[ObjectRef, Health] = field(default_factory=dict)
    approval_reasons: Sequence[str] = ()
    """The reasons why the plan requires approval. Empty if it does not."""
    id: str = ""
    """The digest that an approval must name. Empty if the plan requires no approval."""

    @property
    def rollout_steps(self) -> list[ApplyStep]:
        """The steps that apply new content, as opposed to drift corrections."""
        return [step for step in self.steps if not step.is_drift_correction]
