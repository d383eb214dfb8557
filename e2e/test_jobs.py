"""A Job runs once for each distinct spec."""

from devcluster.manifests import add_directives, make_config_map, make_deployment, make_job
from devcluster.polling import wait_until


def test_completed_and_deleted_job_does_not_rerun(tenant, repo, kubelet, operator):
    repo.commit({"job.yaml": make_job("migrate", ttlSecondsAfterFinished=0), "a.yaml": make_config_map("a")})
    build = tenant.deploy(repo).wait_until_ready()
    tenant.wait_until_deleted("Job", "migrate")
    audit = operator.start_audit(tenant.name)

    build.reconcile().wait_until_ready()
    operator.restart()
    build.push({"a.yaml": make_config_map("a", key="new")}).wait_until_ready()

    operator.wait_until_idle(tenant.name)
    assert {request.name for request in audit.get_managed_writes()} == {"a"}
    assert kubelet.count_started_pods("task:1") == 1
    assert not build.get_status_entries("drifted")

    build.push({"job.yaml": make_job("migrate", "task:2", ttlSecondsAfterFinished=0)}).wait_until_ready()
    assert kubelet.count_started_pods("task:2") == 1


def test_job_completed_and_deleted_while_the_operator_was_down_does_not_rerun(
    tenant, repo, kubelet, operator
):
    repo.commit({"job.yaml": make_job("migrate", "task:slow", ttlSecondsAfterFinished=0)})
    build = tenant.deploy(repo)
    build.wait_for_reason("Progressing", "migrate")
    wait_until(lambda: tenant.list("Pod"))

    operator.stop()
    kubelet.release("task:slow")
    wait_until(lambda: not tenant.is_intact("Job", "migrate"))
    operator.start()

    build.wait_until_ready()
    assert kubelet.count_started_pods("task:slow") == 1


def test_failed_and_deleted_job_keeps_the_build_unhealthy(tenant, repo, kubelet):
    repo.commit({"job.yaml": make_job("migrate", "task:broken", ttlSecondsAfterFinished=1)})
    build = tenant.deploy(repo)
    build.wait_for_reason("Unhealthy", "migrate")

    tenant.wait_until_deleted("Job", "migrate")

    build.push({"a.yaml": make_config_map("a")}).wait_for_reason("Unhealthy", "migrate")
    assert kubelet.count_started_pods("task:broken") == 1


def test_rollback_does_not_rerun_the_previous_job(tenant, repo, kubelet):
    def make_revision(version, image):
        migration = add_directives(make_job("migrate", f"task:{version}"), recreate="enabled", wave="-1")
        return {"all.yaml": [migration, make_deployment("web", image, progressDeadlineSeconds=3)]}

    repo.commit(make_revision(1, "app:1"))
    build = tenant.deploy(repo).wait_until_ready()

    build.update(rollback=True).push(make_revision(2, "app:broken")).wait_for_reason("RolledBack")

    wait_until(lambda: tenant.get_deployment_image("web") == "app:1")
    assert (kubelet.count_started_pods("task:1"), kubelet.count_started_pods("task:2")) == (1, 1)
