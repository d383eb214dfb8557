"""The reasons of the Kubernetes Events that the operator records for a build."""

from enum import StrEnum


class EventReason(StrEnum):
    """The reason of an Event. A change of the Ready condition is recorded under its `status.Reason`."""

    APPLIED = "Applied"
    RECOVERED = "Recovered"
    PRUNED = "Pruned"
    RETAINED = "Retained"
    ORPHANED = "Orphaned"
    DRIFT_CORRECTED = "DriftCorrected"
    DRIFT_CORRECTION_THROTTLED = "DriftCorrectionThrottled"
    API_WARNING = "ApiWarning"
    DUPLICATE_ENTRY = "DuplicateEntry"
    UNSTABLE_RENDER = "UnstableRender"
    JOBS_NOT_RERUN = "JobsNotRerun"
