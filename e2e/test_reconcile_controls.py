"""The controls of a reconcile: spec.suspend, kustodian.dev/requested-at and kustodian.dev/apply."""

from devcluster.manifests import add_directives, make_config_map, make_deployment
from devcluster.polling import assert_remains_true, wait_until


def test_suspended_build_does_not_apply_correct_drift_or_prune_until_resumed(tenant, repo, operator):
    repo.commit({f"{name}.yaml": make_config_map(name) for name in ("edited", "dropped")})
    build = tenant.deploy(repo).wait_until_ready().suspend()
    audit = operator.start_audit(tenant.name)

    tenant.patch("ConfigMap", "edited", {"data": {"key": "hotfix"}})
    build.annotate("requested-at", "now")
    build.push({"dropped.yaml": None, "added.yaml": make_config_map("added")}).wait_until_observed()
    assert_remains_true(lambda: not audit.get_managed_writes(), duration_seconds=3)

    build.update(suspend=False).wait_until_ready()
    wait_until(lambda: tenant.list_names("ConfigMap") == {"edited", "added"})
    assert tenant.get_config_map_data("edited") == {"key": "value"}


def test_suspend_stops_a_rollout_between_waves(tenant, repo, kubelet):
    repo.commit(
        {"all.yaml": [make_deployment("db", "db:slow"), add_directives(make_config_map("later"), wave="1")]}
    )
    build = tenant.deploy(repo)
    build.wait_for_reason("Progressing", "db")

    build.suspend()
    kubelet.release("db:slow")

    wait_until(lambda: tenant.get("Deployment", "db")["status"].get("availableReplicas"))
    # A suspended build handles no reconcile request, so a new generation proves that a reconcile ran.
    build.update(timeout="10m").wait_until_observed()
    assert_remains_true(lambda: not tenant.list_names("ConfigMap"))


def test_reconcile_request_checks_every_object_and_rewrites_none(tenant, repo, operator):
    repo.commit({"all.yaml": [make_config_map("a"), make_config_map("b")]})
    build = tenant.deploy(repo).wait_until_ready()
    original_objects = tenant.list("ConfigMap")
    operator.wait_until_idle(tenant.name)
    audit = operator.start_audit(tenant.name)

    build.reconcile().wait_until_ready()

    wait_until(lambda: {"a", "b"} <= {request.name for request in audit.get_requests()})
    assert all(item in tenant.list("ConfigMap") for item in original_objects)


def test_apply_once_object_is_created_and_never_updated(tenant, repo):
    repo.commit({"seed.yaml": add_directives(make_config_map("seed"), apply="once")})
    build = tenant.deploy(repo).wait_until_ready()

    tenant.patch("ConfigMap", "seed", {"data": {"key": "edited"}})
    build.push(
        {"seed.yaml": add_directives(make_config_map("seed", key="new"), apply="once")}
    ).wait_until_ready()
    assert tenant.get_config_map_data("seed") == {"key": "edited"}

    tenant.delete("ConfigMap", "seed")
    wait_until(lambda: tenant.get_config_map_data("seed") == {"key": "new"})


def test_object_paused_in_git_is_not_applied(tenant, repo):
    repo.commit({"a.yaml": make_config_map("a")})
    build = tenant.deploy(repo).wait_until_ready()

    paused_manifests = [
        add_directives(make_config_map(name, key="new"), apply="paused") for name in ("a", "b")
    ]
    build.push({"a.yaml": paused_manifests}).wait_until_ready()

    assert tenant.list_names("ConfigMap") == {"a"}
    assert tenant.get_config_map_data("a") == {"key": "value"}


def test_object_paused_in_the_cluster_keeps_its_edit_until_the_annotation_is_removed(tenant, repo):
    repo.commit({"a.yaml": make_config_map("a")})
    build = tenant.deploy(repo).wait_until_ready()

    tenant.run_kubectl("annotate", "configmap", "a", "kustodian.dev/apply=paused")
    tenant.patch("ConfigMap", "a", {"data": {"key": "hotfix"}})
    build.push({"a.yaml": make_config_map("a", key="new")}).wait_until_ready()
    assert_remains_true(lambda: tenant.get_config_map_data("a") == {"key": "hotfix"})

    tenant.run_kubectl("annotate", "configmap", "a", "kustodian.dev/apply-")
    wait_until(lambda: tenant.get_config_map_data("a") == {"key": "new"})
