"""Pre- and post-deployment hooks become waves. Delete, rollback, test and failure hooks are never applied."""

import pytest

from devcluster.manifests import add_annotations, add_directives, make_config_map, make_deployment, make_job
from devcluster.polling import assert_remains_true

HELM_HOOK, ARGO_HOOK = "helm.sh/hook", "argocd.argoproj.io/hook"


def test_delete_rollback_test_and_failure_hooks_are_listed_and_never_applied(tenant, repo, operator):
    skipped_hooks = {
        HELM_HOOK: ["pre-delete", "post-delete", "pre-rollback", "post-rollback", "test", "test-success"],
        ARGO_HOOK: ["PreDelete", "PostDelete", "SyncFail", "Skip"],
    }
    hooks = [
        add_annotations(make_job(hook.lower()), {annotation: hook})
        for annotation in skipped_hooks
        for hook in skipped_hooks[annotation]
    ]
    repo.commit({"all.yaml": [make_config_map("a"), *hooks]})
    audit = operator.start_audit(tenant.name)

    build = tenant.deploy(repo).wait_until_ready()
    assert build.get_status_entries("skipped") == {
        f"Job/{manifest['metadata']['name']}" for manifest in hooks
    }
    build.delete()

    assert {request.resource for request in audit.get_managed_writes()} == {"configmaps"}


@pytest.mark.parametrize(
    ("annotation", "pre_hook", "post_hook"),
    [(HELM_HOOK, "pre-install,pre-upgrade", "post-install,post-upgrade"), (ARGO_HOOK, "PreSync", "PostSync")],
    ids=["helm", "argo"],
)
def test_migration_hook_completes_before_the_deployment_rolls_out(
    tenant, repo, kubelet, annotation, pre_hook, post_hook
):
    def make_revision(tag):
        hooks = [
            add_annotations(make_job("migrate", f"migrate:{tag}"), {annotation: pre_hook}),
            add_annotations(make_job("announce", f"announce:{tag}"), {annotation: post_hook}),
        ]
        return {"all.yaml": [add_directives(make_deployment("web", f"web:{tag}"), wave="-9"), *hooks]}

    repo.commit(make_revision("1"))
    build = tenant.deploy(repo).wait_until_ready()

    build.push(make_revision("slow")).wait_for_reason("Progressing", "migrate")
    assert_remains_true(lambda: tenant.get_deployment_image("web") == "web:1")
    kubelet.release("migrate:slow")
    build.wait_for_reason("Progressing", "web")
    kubelet.release("announce:slow")
    kubelet.release("web:slow")
    build.wait_until_ready().push({"a.yaml": make_config_map("unrelated")}).wait_until_ready()

    started_images = [pod["spec"]["containers"][0]["image"] for pod in kubelet.started_pods]
    assert started_images == [
        f"{name}:{tag}" for tag in ("1", "slow") for name in ("migrate", "web", "announce")
    ]


def test_failed_migration_hook_keeps_the_old_deployment(tenant, repo, kubelet):
    repo.commit({"web.yaml": make_deployment("web")})
    build = tenant.deploy(repo).wait_until_ready()
    migration = add_annotations(make_job("migrate", "migrate:broken"), {HELM_HOOK: "pre-upgrade"})

    build.push({"web.yaml": [make_deployment("web", "app:2"), migration]}).wait_for_reason(
        "Unhealthy", "migrate"
    )

    assert tenant.get_deployment_image("web") == "app:1"


def test_hook_with_a_generated_name_runs_once(tenant, repo, kubelet):
    hook = make_job("") | {"metadata": {"generateName": "migrate-", "annotations": {ARGO_HOOK: "PreSync"}}}
    repo.commit({"all.yaml": [make_config_map("a"), hook]})

    tenant.deploy(repo).wait_until_ready().push({"b.yaml": make_config_map("b")}).wait_until_ready()

    assert kubelet.count_started_pods("task:1") == 1
