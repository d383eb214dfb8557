from kustodian.api.build import KustomizeBuild
from kustodian.api.status import MAX_STATUS_ENTRIES, BuildStatus, Reason
from kustodian.controllers.build.result import ReconcileResult
from kustodian.controllers.build.status import StatusUpdate, compute_condition_update, compute_detail_update
from kustodian.delivery.model.inventory import Inventory
from kustodian.delivery.model.plan import Plan
from kustodian.kube.object_ref import ObjectRef


def make_build(generation):
    source = {"url": "https://git.example.com/shop.git", "commit": f"{generation:040}"}
    metadata = {"namespace": "team", "name": "shop", "generation": generation}
    return KustomizeBuild.parse({"metadata": metadata, "spec": {"source": source, "serviceAccountName": "a"}})


def apply_results(*generations_and_results):
    status = BuildStatus()
    for index, (generation, result) in enumerate(generations_and_results):
        update = compute_condition_update(make_build(generation), status, result, f"time-{index}")
        status = status.model_copy(update=update)
    return status


def test_update_keys_are_status_fields():
    tracker_fields = {"last_polled_request"}
    assert StatusUpdate.__optional_keys__ == BuildStatus.model_fields.keys() - tracker_fields


def test_transition_time_changes_only_with_condition_status():
    status = apply_results(
        (1, ReconcileResult(Reason.PROGRESSING)), (1, ReconcileResult(Reason.UNHEALTHY, is_stalled=True))
    )
    conditions = [(condition.type, condition.last_transition_time) for condition in status.conditions]
    assert conditions == [("Ready", "time-0"), ("Stalled", "time-1")]


def test_result_without_reason_only_advances_generation():
    status = apply_results((1, ReconcileResult(Reason.SUCCEEDED)), (2, ReconcileResult()))
    (ready,) = status.conditions
    assert (status.observed_generation, ready.observed_generation, ready.status) == (2, 2, "True")


def test_history_keeps_last_reason_of_ten_newest_commits():
    reasons = Reason.PROGRESSING, Reason.SUCCEEDED
    status = apply_results(*((index, ReconcileResult(reason)) for index in range(12) for reason in reasons))
    assert [(int(entry.commit), entry.reason) for entry in status.history] == [
        (index, "Succeeded") for index in range(11, 1, -1)
    ]


def test_long_object_list_is_truncated_and_counted():
    retained = {
        ObjectRef("", "Secret", "team", f"{index:03}"): "kept" for index in range(MAX_STATUS_ENTRIES + 3)
    }
    result = ReconcileResult(Reason.SUCCEEDED, active_plan=Plan(retained=retained))
    update = compute_detail_update(result, Inventory(make_build(1).key), None)
    assert (len(update["retained"]), update["omitted_retained_count"]) == (MAX_STATUS_ENTRIES, 3)
    assert (update["drifted"], update["omitted_drifted_count"]) == (None, None)


def test_later_commit_supersedes_only_history_entry_in_progress():
    reasons = Reason.UNHEALTHY, Reason.PROGRESSING, Reason.DEPENDENCY_NOT_READY, Reason.PROGRESSING
    status = apply_results(*enumerate(map(ReconcileResult, reasons)))
    assert [entry.reason for entry in status.history] == [
        "Progressing",
        "Superseded",
        "Superseded",
        "Unhealthy",
    ]
