"""`tenant` is served by `operator`, and `unserved_tenant` by the operator of a second shard."""

import subprocess

import pytest

from devcluster.manifests import make_config_map, merge_metadata
from devcluster.operator_process import KUSTODIAN_EXECUTABLE, SHARD_LABEL
from devcluster.polling import wait_until


@pytest.fixture
def second_operator(unserved_tenant, new_operator):
    return new_operator(unserved_tenant.name)


def move_to_shard(build, shard):
    build.cluster.patch("KustomizeBuild", build.name, {"metadata": {"labels": {SHARD_LABEL: shard}}})


def is_serving_build(operator, build):
    return (
        operator.get_metric_value("kustodian_build_ready", build_namespace=build.cluster.namespace)
        is not None
    )


def test_moving_a_build_between_shards_deletes_and_rewrites_nothing(
    tenant, unserved_tenant, repo, operator, second_operator
):
    repo.commit({"a.yaml": make_config_map("a"), "b.yaml": make_config_map("b")})
    build = tenant.deploy(repo).wait_until_ready()
    assert not is_serving_build(second_operator, build)
    first_audit, second_audit = operator.start_audit(tenant.name), second_operator.start_audit(tenant.name)

    move_to_shard(build, unserved_tenant.name)
    wait_until(lambda: is_serving_build(second_operator, build) and not is_serving_build(operator, build))
    # The first reconcile may end before the render is ready, so wait for one that planned.
    wait_until(
        lambda: second_operator.get_metric_value("kustodian_phase_duration_seconds_count", phase="plan")
    )
    second_operator.wait_until_idle(tenant.name)
    assert first_audit.get_managed_writes() == second_audit.get_writes() == []

    build.push({"b.yaml": None}).wait_until_ready()
    tenant.wait_until_deleted("ConfigMap", "b")
    assert not first_audit.get_managed_writes()


def test_ownership_and_dependencies_work_across_shards(tenant, unserved_tenant, git_server, second_operator):
    base, conflicting, app = map(git_server.create_repository, ("base", "conflicting", "app"))
    base.commit({"shared.yaml": make_config_map("shared"), "own.yaml": make_config_map("own")})
    conflicting.commit({"shared.yaml": make_config_map("shared")})
    app.commit({"app.yaml": make_config_map("app")})

    dependent = unserved_tenant.deploy(app, dependsOn=[{"name": "base", "namespace": tenant.name}])
    dependent.wait_for_reason("DependencyNotReady")
    previous_owner = tenant.deploy(base, "base").wait_until_ready()
    dependent.wait_until_ready()

    uid = tenant.get_uid("ConfigMap", "shared")
    tenant.apply(
        merge_metadata(tenant.make_build_manifest(conflicting, "conflicting"), labels=unserved_tenant.labels)
    )
    new_owner = tenant.get_build("conflicting")
    new_owner.wait_for_reason("OwnershipConflict", "base")
    previous_owner.push({"shared.yaml": None}).wait_until_ready()
    new_owner.wait_until_ready()
    assert tenant.get_uid("ConfigMap", "shared") == uid


def test_invalid_shard_selector_stops_the_operator_at_startup(cluster, tmp_path):
    command = [KUSTODIAN_EXECUTABLE, "operator", "--shard-selector=a in (", f"--cache-dir={tmp_path}"]
    result = subprocess.run(
        command, env={"KUBECONFIG": str(cluster.kubeconfig)}, capture_output=True, text=True
    )
    assert result.returncode == 1
    assert "--shard-selector is not a valid label selector" in result.stderr
