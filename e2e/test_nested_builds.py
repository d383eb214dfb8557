"""Builds that deploy builds: one root can manage a whole cluster, and a user can still suspend a child."""

from devcluster.build import BUILD_KIND
from devcluster.manifests import make_config_map, make_deployment
from devcluster.polling import assert_remains_true, wait_until


def commit_child(tenant, repo, objects, **spec):
    """Commit the child's `objects`, then a child manifest with `spec` that pins them. Return the SHA."""
    repo.commit({"child/all.yaml": objects})
    child = tenant.make_build_manifest(repo, "child", "child", **spec)
    return repo.commit({"root/child.yaml": child, "root/own.yaml": make_config_map("own")})


def test_build_that_renders_itself_never_writes_its_own_source(tenant, repo):
    repo.commit({"a.yaml": make_config_map("a")})
    repo.commit({"self.yaml": tenant.make_build_manifest(repo, "root", source={"commit": "0" * 40})})
    root = tenant.deploy(repo, "root").wait_until_ready()

    root.push(
        {"self.yaml": tenant.make_build_manifest(repo, "root", timeout="7m", source={"path": "elsewhere"})}
    )

    wait_until(lambda: root.get()["spec"]["timeout"] == "7m")
    assert root.wait_until_ready().get()["spec"]["source"] == {
        "url": repo.url,
        "commit": repo.head,
        "path": ".",
    }
    assert root.status["appliedCommit"] == repo.head

    root.push({"self.yaml": None, "a.yaml": None, "b.yaml": make_config_map("b")}).approve_until_ready()
    tenant.wait_until_deleted("ConfigMap", "a")
    assert_remains_true(lambda: tenant.is_intact(BUILD_KIND, "root"))


def test_root_is_ready_only_when_its_children_are(tenant, repo, kubelet):
    commit_child(tenant, repo, make_deployment("web", "app:slow"))

    root = tenant.deploy(repo, "root", "root")
    root.wait_for_reason("Progressing", "child")
    kubelet.release("app:slow")
    root.wait_until_ready()

    root.delete()
    assert not tenant.list_names(BUILD_KIND) and not tenant.list_names("Deployment")


def test_child_counts_as_all_of_its_objects_in_the_deletion_budget(tenant, repo):
    commit_child(tenant, repo, [make_config_map(f"item-{index}") for index in range(12)])
    root = tenant.deploy(repo, "root", "root").wait_until_ready()

    root.push({"root/child.yaml": None}).wait_for_reason("AwaitingApproval")
    assert root.get_status_entries("plan.delete") == {f"{BUILD_KIND}/child"}
    assert len(tenant.list_names("ConfigMap")) == 13

    root.approve()
    wait_until(lambda: tenant.list_names("ConfigMap") == {"own"})


def test_renamed_child_takes_over_its_objects_before_the_old_child_is_pruned(tenant, repo):
    commit_child(tenant, repo, make_config_map("a"))
    root = tenant.deploy(repo, "root", "root").wait_until_ready()
    uid = tenant.get_uid("ConfigMap", "a")

    root.push({"root/child.yaml": tenant.make_build_manifest(repo, "renamed", "child")}).wait_until_ready()

    tenant.wait_until_deleted(BUILD_KIND, "child")
    assert tenant.get_build("renamed").wait_until_ready().get_inventory_entries() == {"ConfigMap/a"}
    assert tenant.get_uid("ConfigMap", "a") == uid


def test_parent_does_not_update_a_suspended_child(tenant, repo):
    commit_child(tenant, repo, make_config_map("a"), suspend=False)
    root = tenant.deploy(repo, "root", "root").wait_until_ready()
    child = tenant.get_build("child").suspend()
    suspended_spec = child.get()["spec"]

    root.pin(commit_child(tenant, repo, make_config_map("a", key="new"), suspend=False))
    wait_until(lambda: root.status["appliedCommit"] == repo.head)
    assert_remains_true(
        lambda: child.get()["spec"] == suspended_spec and tenant.get_config_map_data("a") == {"key": "value"}
    )

    child.update(suspend=False)
    wait_until(lambda: tenant.get_config_map_data("a") == {"key": "new"})


def test_parent_does_not_prune_a_suspended_child(tenant, repo):
    commit_child(tenant, repo, make_config_map("a"))
    root = tenant.deploy(repo, "root", "root").wait_until_ready()
    tenant.get_build("child").suspend()

    root.push({"root/child.yaml": None, "root/own.yaml": make_config_map("renamed")}).approve_until_ready()

    tenant.wait_until_deleted("ConfigMap", "own")
    assert_remains_true(lambda: tenant.is_intact(BUILD_KIND, "child"))


def test_parent_preserves_the_control_annotations_of_a_child(tenant, repo):
    commit_child(tenant, repo, make_config_map("a"), approval="Manual")
    root = tenant.deploy(repo, "root", "root")
    tenant.wait_until_exists(BUILD_KIND, "child")
    child = tenant.get_build("child").approve().wait_until_ready().reconcile()
    annotations = child.get()["metadata"]["annotations"]

    root.wait_until_ready().pin(
        commit_child(tenant, repo, make_config_map("a"), approval="Manual", timeout="7m")
    ).wait_until_ready()

    assert child.get()["spec"]["timeout"] == "7m"
    assert child.get()["metadata"]["annotations"] == annotations
