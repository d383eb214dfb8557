"""Ready means healthy by the rules of kstatus, and a terminal failure is reported immediately."""

from devcluster.manifests import (
    make_config_map,
    make_crd,
    make_deployment,
    make_job,
    make_late_binding_storage_class,
    make_object,
    make_pvc,
    make_service,
)
from devcluster.polling import assert_remains_true, wait_until


def test_build_is_ready_only_when_its_rollout_is_complete(tenant, repo, kubelet):
    repo.commit({"web.yaml": make_deployment("web", "app:slow", replicas=2)})

    build = tenant.deploy(repo)
    build.wait_for_reason("Progressing", "web")
    assert build.get_condition("Reconciling")["status"] == "True"
    assert (build.status["appliedCommit"], build.status.get("healthyCommit")) == (repo.head, None)

    kubelet.release("app:slow")
    assert build.wait_until_ready().status["healthyCommit"] == repo.head
    assert tenant.get("Deployment", "web")["status"]["availableReplicas"] == 2


def test_job_must_complete_and_its_failure_is_reported_before_the_timeout(tenant, repo, kubelet):
    repo.commit({"job.yaml": make_job("first", "task:slow")})
    build = tenant.deploy(repo, timeout="1h")
    build.wait_for_reason("Progressing", "first")
    kubelet.release("task:slow")
    build.wait_until_ready()

    message = build.push({"job.yaml": make_job("second", "task:broken")}).wait_for_reason("Unhealthy")

    assert "second" in message and "BackoffLimitExceeded" in message


def test_exceeded_progress_deadline_is_reported_before_the_timeout(tenant, repo, kubelet):
    repo.commit({"web.yaml": make_deployment("web", "app:broken", progressDeadlineSeconds=1)})

    message = tenant.deploy(repo, timeout="1h").wait_for_reason("Unhealthy")

    assert "web" in message and "ProgressDeadlineExceeded" in message


def test_revert_ignores_the_progress_deadline_that_the_previous_commit_exceeded(tenant, repo, kubelet):
    healthy_commit = repo.commit({"web.yaml": make_deployment("web", progressDeadlineSeconds=600)})
    build = tenant.deploy(repo).wait_until_ready()
    build.push({"web.yaml": make_deployment("web", "app:broken", progressDeadlineSeconds=1)}).wait_for_reason(
        "Unhealthy"
    )

    build.pin(healthy_commit).wait_until_ready()

    wait_until(lambda: len(build.list_events("Applied")) == 3)
    assert len(build.list_events("Unhealthy")) == 1


def test_timed_out_build_is_unhealthy_until_its_objects_recover(tenant, repo, kubelet):
    repo.commit({"web.yaml": make_deployment("web", "app:slow")})
    build = tenant.deploy(repo, timeout="1s")
    build.wait_for_reason("Unhealthy", "web")

    kubelet.release("app:slow")

    build.wait_until_ready()


def test_new_spec_interrupts_the_health_wait(tenant, repo, kubelet):
    repo.commit({"web.yaml": make_deployment("web", "app:slow")})
    build = tenant.deploy(repo, timeout="1h")
    build.wait_for_reason("Progressing", "web")

    build.push({"web.yaml": make_deployment("web", "app:2")}).wait_until_ready()

    assert tenant.get_deployment_image("web") == "app:2"


def test_pending_pvc_blocks_readiness_unless_it_waits_for_its_first_consumer(tenant, repo):
    tenant.apply(make_late_binding_storage_class(tenant.name))
    repo.commit({"late-binding.yaml": make_pvc("late-binding", storageClassName=tenant.name)})

    build = tenant.deploy(repo).wait_until_ready()
    assert tenant.get("PersistentVolumeClaim", "late-binding")["status"]["phase"] == "Pending"

    build.push({"immediate.yaml": make_pvc("immediate", storageClassName="none")}).wait_for_reason(
        "Progressing", "immediate"
    )


def test_custom_resource_health_follows_its_conditions_and_observed_generation(admin_tenant, repo):
    group = f"{admin_tenant.name}.example.com"
    admin_tenant.apply(make_crd(group, size="integer"))

    def set_widget_status(generation, **conditions):
        entries = [{"type": kind, "status": "True", "reason": reason} for kind, reason in conditions.items()]
        status = {"status": {"observedGeneration": generation, "conditions": entries}}
        admin_tenant.patch(f"Widget.{group}", "gizmo", status, manager="widgets", subresource="status")

    repo.commit({"w.yaml": make_object(f"{group}/v1", "Widget", "gizmo", spec={"size": 1})})
    build = admin_tenant.deploy(repo).wait_until_ready()
    set_widget_status(1, Ready="Done")

    build.push({"w.yaml": make_object(f"{group}/v1", "Widget", "gizmo", spec={"size": 2})})
    build.wait_for_reason("Progressing", "gizmo")
    set_widget_status(2, Stalled="TooLarge")
    build.wait_for_reason("Unhealthy", "TooLarge")
    set_widget_status(2, Ready="Done")
    build.wait_until_ready()


def test_unhealthy_commit_prunes_no_service(tenant, repo, kubelet):
    repo.commit({"old.yaml": make_service("old"), "kept.yaml": make_config_map("kept")})
    build = tenant.deploy(repo).wait_until_ready()

    build.push({"old.yaml": None, "job.yaml": make_job("migrate", "task:broken")}).wait_for_reason(
        "Unhealthy"
    )

    assert_remains_true(lambda: tenant.find("Service", "old"), duration_seconds=6)
    build.push({"job.yaml": make_job("migrate-again")}).wait_until_ready()
    wait_until(lambda: build.get_inventory_entries() == {"ConfigMap/kept", "Job/migrate-again"})
