"""The decisions of a reconcile: what to report, and when to reconcile again."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from kustodian.api import names
from kustodian.api.names import NamespacedName
from kustodian.api.status import Condition, Reason, UsedPlugin
from kustodian.api.tracking import FAILURE_REASONS, TrackingReason
from kustodian.delivery.model.api_failure import ApiFailure
from kustodian.delivery.model.formatting import format_truncated_list, truncate_words
from kustodian.delivery.model.health import Health
from kustodian.delivery.model.plan import Plan
from kustodian.errors import BuildError, FetchError
from kustodian.kube.object_ref import ObjectRef
from kustodian.runtime.requeue import Requeue

_MAX_LISTED_FAILURES = 50
_MAX_HEALTH_MESSAGE_LENGTH = 500


@dataclass(frozen=True)
class ReconcileResult:
    """The return value of each step, and of the whole pipeline."""

    reason: Reason | None = None
    """The reason of the Ready condition. None leaves the condition unchanged."""
    message: str = ""
    is_stalled: bool = False
    """Whether only a changed input can resolve the failure."""
    is_blocked: bool = False
    """Whether the spec was not applied, so that drift is corrected against the previous revision."""
    is_spec_failure: bool = False
    """Whether the spec caused the failure, so that a rollback would resolve it."""
    pending_plan: Plan | None = None
    """The plan that awaits approval."""
    active_plan: Plan | None = None
    """The last plan that the reconcile acted on."""
    plugins: list[UsedPlugin] | None = None
    """The plugins of the render, or None if there is no render."""
    requeue: Requeue = field(default_factory=Requeue)

    def add_requeue(self, requeue: Requeue) -> ReconcileResult:
        """Return a copy that also satisfies `requeue`."""
        return replace(self, requeue=self.requeue | requeue)

    @classmethod
    def from_render_error(cls, error: BuildError | FetchError) -> ReconcileResult:
        """Report the `error` of a fetch or a render."""
        if isinstance(error, FetchError):
            return cls(Reason.FETCH_FAILED, str(error), is_stalled=error.permanent, is_blocked=True)
        return cls(Reason.BUILD_FAILED, str(error), is_stalled=True, is_blocked=True)

    @classmethod
    def from_missing_commit(cls, tracking: Condition | None) -> ReconcileResult:
        """Report that the tracker, whose UpToDate condition is `tracking`, has set no commit yet."""
        if tracking and tracking.reason in FAILURE_REASONS:
            is_stalled = tracking.reason != Reason.FETCH_FAILED
            return cls(Reason(tracking.reason), tracking.message, is_stalled=is_stalled, is_blocked=True)
        is_waiting = tracking and tracking.reason not in (TrackingReason.CURRENT, TrackingReason.PINNED)
        message = tracking.message if tracking and is_waiting else "Waiting for spec.track to set the commit"
        return cls(Reason.PROGRESSING, message, is_blocked=True)

    @classmethod
    def from_conflicts(cls, owners: Mapping[ObjectRef, NamespacedName]) -> ReconcileResult:
        """Report the rendered objects that other builds, the `owners`, manage."""
        conflicts = [f"{ref} belongs to the build {owner}" for ref, owner in owners.items()]
        message = (
            f"{format_truncated_list(conflicts, '; ')}. Remove it from one of the two builds; "
            "ownership is transferred when the owner releases it"
        )
        return cls(Reason.OWNERSHIP_CONFLICT, message, is_stalled=True, is_blocked=True)

    @classmethod
    def from_failures(
        cls, failures: Mapping[ObjectRef, ApiFailure], *, is_blocked: bool = False
    ) -> ReconcileResult:
        """Report the `failures` of requests, which are dry runs if the rollout `is_blocked`."""
        lines = [f"{ref}: {failures[ref].message}" for ref in sorted(failures)]
        is_stalled = all(failure.is_invalid for failure in failures.values())
        return cls(
            Reason.APPLY_FAILED,
            format_truncated_list(lines, "\n", _MAX_LISTED_FAILURES),
            is_stalled=is_stalled,
            is_blocked=is_blocked,
            is_spec_failure=any(map(is_permanent_failure, failures.values())),
            # The validity of a custom resource depends on its CRD, which another build may be updating.
            requeue=Requeue(with_backoff=not is_stalled or all(ref.is_custom for ref in failures)),
        )

    @classmethod
    def from_pending_plan(cls, plan: Plan, key: NamespacedName) -> ReconcileResult:
        """Report that `plan` of the build `key` awaits approval."""
        message = (
            f"Plan {plan.id} needs approval because {format_truncated_list(plan.approval_reasons, '; ')}. "
            f"Review status.plan, then run `kustodian approve -n {key.namespace} {key.name}` "
            f"or set {names.APPROVE}: {plan.id}"
        )
        return cls(Reason.AWAITING_APPROVAL, message, is_stalled=True, is_blocked=True, pending_plan=plan)

    @classmethod
    def from_progressing_objects(cls, unhealthy: Mapping[ObjectRef, Health]) -> ReconcileResult:
        """Report that the rollout waits for the `unhealthy` objects."""
        return cls(Reason.PROGRESSING, f"Waiting for {_format_health(unhealthy)}")

    @classmethod
    def from_failed_objects(cls, unhealthy: Mapping[ObjectRef, Health], prefix: str = "") -> ReconcileResult:
        """Report that the `unhealthy` objects failed the rollout, in a message that starts with `prefix`."""
        message = f"{prefix}{_format_health(unhealthy)}"
        return cls(Reason.UNHEALTHY, message, is_stalled=True, is_spec_failure=True)


def is_permanent_failure(failure: ApiFailure) -> bool:
    """Return whether a retry would end in the same `failure`."""
    return not failure.is_transient and not failure.is_unreachable


def _format_health(unhealthy: Mapping[ObjectRef, Health]) -> str:
    descriptions = [
        f"{ref}: {truncate_words(health.message, _MAX_HEALTH_MESSAGE_LENGTH)}"
        for ref, health in unhealthy.items()
    ]
    return format_truncated_list(descriptions, "; ")
