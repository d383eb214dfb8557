"""The bounded history of finished Jobs."""

from kustodian.api.inventory import JobResult
from kustodian.delivery.planning.job_history import merge_job_results


def test_stored_result_is_never_replaced():
    stored, new = JobResult(job_digest="a", failure="BackoffLimitExceeded"), JobResult(job_digest="b")
    assert merge_job_results([stored], [JobResult(job_digest="a"), new], {"a", "b"}) == [stored, new]


def test_history_keeps_desired_jobs_and_200_most_recent_others():
    stored = [JobResult(job_digest=str(index)) for index in range(203)]
    new = JobResult(job_digest="new")
    assert merge_job_results(stored, [new], {"0", "new"}) == [stored[0], *stored[3:], new]
