"""Determines which Jobs have finished. A Job runs once per spec, even if it is deleted afterwards."""

from collections.abc import Collection, Sequence

from kustodian.api.inventory import InventoryEntry, JobResult
from kustodian.delivery.model.desired import DesiredObject
from kustodian.delivery.model.health import SUSPENDED, Health, HealthStatus
from kustodian.delivery.model.inventory import Inventory
from kustodian.delivery.model.live_metadata import LiveMetadata
from kustodian.delivery.model.paths import has_path
from kustodian.delivery.model.plan import Plan

_MAX_PAST_JOB_RESULTS = 200


def get_job_result(
    job: DesiredObject, entry: InventoryEntry, health: Health | None, tombstone: LiveMetadata | None
) -> JobResult | None:
    """Return the result of the Job that `entry` tracks for `job`, or None if it has not finished.

    `health` is None if the Job no longer exists. `tombstone` is its metadata at deletion, if observed.
    """
    if not entry.job_digest:
        return None
    if health and health != SUSPENDED and health.status is not HealthStatus.PROGRESSING:
        return JobResult(job_digest=entry.job_digest, failure=health.message or None)
    if tombstone and tombstone.uid == entry.uid:
        failure = "it failed and was deleted" if tombstone.job_outcome == "failed" else None
        return JobResult(job_digest=entry.job_digest, failure=failure) if tombstone.job_outcome else None
    # The deletion was not observed. The TTL controller deletes only finished Jobs.
    has_ttl = has_path(job.decode_document(), ("spec", "ttlSecondsAfterFinished"))
    return (
        JobResult(job_digest=entry.job_digest)
        if not health and has_ttl and not entry.pending_digest
        else None
    )


def merge_job_results(
    stored: list[JobResult], observed: Sequence[JobResult], desired_digests: Collection[str]
) -> list[JobResult]:
    """Return `stored` followed by the new results in `observed`. A stored result is never replaced.

    Of the results whose Job is not in `desired_digests`, only the most recent are retained.
    """
    results = {result.job_digest: result for result in stored}
    if all(result.job_digest in results for result in observed):
        return stored
    for result in observed:
        results.setdefault(result.job_digest, result)
    for digest in [digest for digest in results if digest not in desired_digests][:-_MAX_PAST_JOB_RESULTS]:
        del results[digest]
    return list(results.values())


def find_restored_jobs(inventory: Inventory, plan: Plan) -> list[DesiredObject]:
    """Return the Jobs that `plan` would create, but that presumably ran before a restore from a backup.

    Backups omit finished Jobs. If `inventory` has no revision and all other objects match the render, the
    missing Jobs count as completed.
    """
    jobs, other_steps = [], list(plan.unchanged_steps)
    for step in plan.rollout_steps:
        if step.desired.job_digest and not step.dry_run.live:
            jobs.append(step.desired)
        else:
            other_steps.append(step)
    if inventory.record.current_revision or not other_steps or any(step.is_visible for step in other_steps):
        return []
    return jobs
