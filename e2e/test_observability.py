"""The operator's metrics, logs and events."""

import json

from devcluster.kubelet import Kubelet
from devcluster.manifests import make_config_map, make_deployment
from devcluster.polling import wait_until


def test_build_metrics_track_its_state_and_are_removed_with_it(tenant, repo, operator):
    def get_build_metric(name, **list_label_values):
        return operator.get_metric_value(
            f"kustodian_{name}", build_namespace=tenant.name, build="app", **list_label_values
        )

    first_commit = repo.commit({"a.yaml": make_config_map("a"), "b.yaml": make_config_map("b")})
    build = tenant.deploy(repo).wait_until_ready()
    wait_until(lambda: get_build_metric("build_ready", reason="Succeeded") == 1)
    assert get_build_metric("build_objects") == 2

    tenant.delete("ConfigMap", "a")
    wait_until(lambda: get_build_metric("drift_corrections_total") == 1)

    build.push({"a.yaml": "{"}).wait_for_reason("BuildFailed")
    wait_until(lambda: get_build_metric("build_ready", reason="BuildFailed") == 0)
    assert (
        get_build_metric("build_info", commit=repo.head, applied_commit=first_commit)
        == get_build_metric("build_stalled")
        == 1
    )

    build.delete()
    wait_until(
        lambda: not [sample for sample in operator.scrape_metrics() if tenant.name in sample.labels.values()]
    )


def test_metrics_report_phases_api_requests_and_cache_lookups(tenant, repo, operator):
    repo.commit({"a.yaml": make_config_map("a"), "b.yaml": make_deployment("b")})
    build = tenant.deploy(repo)
    build.wait_for_reason("Progressing", "Waiting for Deployment")
    with Kubelet(tenant, tenant.name):
        build.wait_until_ready().push(
            {"a.yaml": make_config_map("a", key="new"), "b.yaml": None}
        ).wait_until_ready()

    def list_label_values(name, label):
        return {
            sample.labels[label]
            for sample in operator.scrape_metrics()
            if sample.name == name and sample.value
        }

    wait_until(
        lambda: list_label_values("kustodian_objects_total", "action") >= {"created", "changed", "deleted"}
    )
    phases = list_label_values("kustodian_phase_duration_seconds_count", "phase")
    assert phases >= {"fetch", "render", "plan", "apply", "health"}
    assert list_label_values("kustodian_api_requests_total", "method") >= {"GET", "WATCH", "PATCH", "DELETE"}
    assert list_label_values("kustodian_cache_requests_total", "cache")
    assert operator.get_metric_value("kustodian_leader") == 1
    for name in ("kustodian_queue_depth", "kustodian_active_reconciles", "process_resident_memory_bytes"):
        assert operator.get_metric_value(name) is not None
    assert all(sample.name.startswith(("kustodian_", "process_")) for sample in operator.scrape_metrics())


def test_log_lines_are_json_and_name_the_build_and_commit(tenant, repo, operator):
    first_commit = repo.commit({"a.yaml": make_config_map("a")})
    tenant.deploy(repo).wait_until_ready().push({"a.yaml": "{"}).wait_for_reason("BuildFailed")

    def list_levels_and_commits():
        lines = map(json.loads, operator.read_log().splitlines())
        return {
            (line["level"], line["commit"]) for line in lines if line.get("build") == f"{tenant.name}/app"
        }

    wait_until(lambda: list_levels_and_commits() == {("info", first_commit), ("warning", repo.head)})


def test_event_is_recorded_once_across_retries_and_a_restart(tenant, repo, git_server, operator):
    def wait_for_retries():
        initial_count = operator.get_metric_value("kustodian_reconcile_duration_seconds_count")
        wait_until(
            lambda: (
                operator.get_metric_value("kustodian_reconcile_duration_seconds_count") >= initial_count + 2
            )
        )

    repo.commit({"a.yaml": make_config_map("a")})
    git_server.stop()
    build = tenant.deploy(repo)
    build.wait_for_reason("FetchFailed")
    wait_for_retries()
    operator.restart()
    wait_for_retries()
    git_server.start()
    build.wait_until_ready()

    wait_until(lambda: build.list_events("Applied"))
    event_counts = [(event["reason"], event["count"]) for event in build.list_events()]
    assert len(event_counts) == len(set(event_counts))
    assert ("FetchFailed", 1) in event_counts
