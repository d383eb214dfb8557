"""An object removed from the render is pruned last, by inventory, unless it may hold data."""

import pytest

from devcluster import ROOT
from devcluster.api_proxy import ApiProxy
from devcluster.manifests import (
    add_directives,
    add_owner_reference,
    make_config_map,
    make_crd,
    make_deployment,
    make_namespace,
    make_object,
    make_persistent_volume,
    make_pvc,
    make_service,
    merge_metadata,
)
from devcluster.operator_process import NAMESPACE
from devcluster.polling import assert_remains_true, wait_until

# Longer than the grace period in which another build can take over an object.
PAST_GRACE_PERIOD_SECONDS = 6


def test_crash_after_a_write_leaves_no_orphan(unserved_tenant, new_operator, repo):
    def is_persisted_write(method, path):
        return method != "GET" and "/configmaps" in path and "dryRun" not in path

    with ApiProxy(unserved_tenant) as proxy:
        operator = new_operator(unserved_tenant.name, server=proxy.url)
        repo.commit({"a.yaml": make_config_map("a")})
        build = unserved_tenant.deploy(repo).wait_until_ready()
        proxy.drop_response = lambda method, path: 503 if is_persisted_write(method, path) else None
        build.push({"unacknowledged.yaml": make_config_map("unacknowledged")})
        unserved_tenant.wait_until_exists("ConfigMap", "unacknowledged")
        operator.crash()

    build.push({"unacknowledged.yaml": None})
    operator.server = None
    operator.start()

    build.wait_until_ready()
    unserved_tenant.wait_until_deleted("ConfigMap", "unacknowledged")


def test_partially_applied_commit_leaves_no_orphan(tenant, repo):
    repo.commit({"a.yaml": make_config_map("a")})
    build = tenant.deploy(repo).wait_until_ready()
    build.push(
        {
            "partial.yaml": [
                make_deployment("pending", "app:slow"),
                add_directives(make_config_map("next-wave"), wave="1"),
            ]
        }
    )
    tenant.wait_until_exists("Deployment", "pending")

    build.push({"partial.yaml": None}).wait_until_ready()

    wait_until(lambda: build.get_inventory_entries() == {"ConfigMap/a"})
    assert (tenant.list_names("Deployment"), tenant.list_names("ConfigMap")) == (set(), {"a"})


def test_prune_skips_an_annotated_copy_and_an_unmanaged_object_of_the_same_name(tenant, repo):
    repo.commit(
        {
            "a.yaml": make_config_map("a"),
            "old.yaml": [make_config_map("dropped"), make_config_map("replaced")],
        }
    )
    build = tenant.deploy(repo).wait_until_ready().suspend()
    metadata = tenant.get("ConfigMap", "dropped")["metadata"]
    metadata = {key: metadata.get(key, {}) for key in ("labels", "annotations")}
    tenant.apply(merge_metadata(make_config_map("copy"), **metadata), f"kustodian/{tenant.name}/app")
    tenant.delete("ConfigMap", "replaced")
    tenant.create(make_config_map("replaced", by="another user"))

    build.push({"old.yaml": None}).update(suspend=False).wait_until_ready()

    wait_until(lambda: build.get_inventory_entries() == {"ConfigMap/a"})
    assert tenant.list_names("ConfigMap") == {"a", "copy", "replaced"}


def test_object_stays_in_the_inventory_until_its_finalizer_is_removed(tenant, repo):
    repo.commit({"a.yaml": make_config_map("a"), "terminating.yaml": make_config_map("terminating")})
    build = tenant.deploy(repo).wait_until_ready()
    tenant.patch(
        "ConfigMap",
        "terminating",
        {"metadata": {"finalizers": ["example.com/hold"]}},
        manager="finalizer-controller",
    )

    build.push({"terminating.yaml": None})
    wait_until(lambda: not tenant.is_intact("ConfigMap", "terminating"))
    build.reconcile()
    assert_remains_true(lambda: "ConfigMap/terminating" in build.get_inventory_entries())

    tenant.patch(
        "ConfigMap", "terminating", {"metadata": {"finalizers": None}}, manager="finalizer-controller"
    )
    wait_until(lambda: build.get_inventory_entries() == {"ConfigMap/a"})


def test_object_of_a_deleted_kind_is_removed_from_the_inventory(admin_tenant, repo):
    group = f"{admin_tenant.name}.example.com"
    admin_tenant.apply(make_crd(group))
    repo.commit({"a.yaml": make_config_map("a"), "w.yaml": make_object(f"{group}/v1", "Widget", "w")})
    build = admin_tenant.deploy(repo).wait_until_ready()
    admin_tenant.delete("CustomResourceDefinition", f"widgets.{group}")
    admin_tenant.wait_until_deleted("CustomResourceDefinition", f"widgets.{group}")

    build.push({"w.yaml": None}).wait_until_ready()

    wait_until(lambda: build.get_inventory_entries() == {"ConfigMap/a"})


def test_hashed_config_map_is_kept_until_the_new_pods_are_healthy(tenant, repo, kubelet):
    def make_revision(image):
        generator = {"name": "settings", "literals": [f"FOR={image}"]}
        return {
            "kustomization.yaml": {"resources": ["web.yaml"], "configMapGenerator": [generator]},
            "web.yaml": make_deployment("web", image, {"envFrom": [{"configMapRef": {"name": "settings"}}]}),
        }

    repo.commit(make_revision("app:1"))
    build = tenant.deploy(repo).wait_until_ready()
    (old_name,) = tenant.list_names("ConfigMap")

    build.push(make_revision("app:slow")).wait_for_reason("Progressing", "web")
    assert_remains_true(
        lambda: tenant.find("ConfigMap", old_name), duration_seconds=PAST_GRACE_PERIOD_SECONDS
    )

    kubelet.release("app:slow")
    build.wait_until_ready()
    tenant.wait_until_deleted("ConfigMap", old_name)


def test_api_version_change_deletes_nothing(admin_tenant, repo):
    group = f"{admin_tenant.name}.example.com"
    admin_tenant.apply(make_crd(group, versions=("v1", "v2")))
    repo.commit({"w.yaml": make_object(f"{group}/v1", "Widget", "w"), "b.yaml": make_config_map("b")})
    build = admin_tenant.deploy(repo).wait_until_ready()
    uid = admin_tenant.get_uid(f"Widget.{group}", "w")

    build.push({"w.yaml": make_object(f"{group}/v2", "Widget", "w"), "b.yaml": None}).wait_until_ready()

    wait_until(lambda: build.get_inventory_entries() == {"Widget/w"})
    assert admin_tenant.get_uid(f"Widget.{group}", "w") == uid


def test_failure_names_the_prune_candidate_that_blocks_its_replacement(tenant, repo):
    ports = [{"port": 80, "nodePort": tenant.node_port}]
    repo.commit({"web.yaml": make_service("old-name", type="NodePort", ports=ports)})
    build = tenant.deploy(repo).wait_until_ready()

    message = build.push(
        {"web.yaml": make_service("new-name", type="NodePort", ports=ports)}
    ).wait_for_reason("ApplyFailed")

    assert "old-name" in message and "new-name" in message
    assert tenant.list_names("Service") == {"old-name"}


def make_stateful_manifests(name):
    """Return one manifest of each kind that `prune: Safe` retains, with names derived from `name`."""
    # Without its own storage class, the PersistentVolume could bind to another test's PVC.
    storage = [make_persistent_volume(name, storageClassName=name), make_pvc("data", storageClassName=name)]
    return [make_namespace(f"{name}-new"), make_crd(f"kept.{name}.example.com"), *storage]


def format_entries(objects):
    return {f"{manifest['kind']}/{manifest['metadata']['name']}" for manifest in objects}


def test_safe_prune_retains_and_lists_stateful_objects(admin_tenant, repo):
    group = f"{admin_tenant.name}.example.com"
    admin_tenant.apply(make_crd(group, "Database"))
    retained = [
        *make_stateful_manifests(admin_tenant.name),
        make_object(f"{group}/v1", "Database", "with-claim"),
    ]
    pruned = [make_config_map("dropped"), make_object(f"{group}/v1", "Database", "without-claim")]
    repo.commit({"a.yaml": make_config_map("a"), "old.yaml": retained + pruned})
    build = admin_tenant.deploy(repo, wait=False).wait_until_ready()
    admin_tenant.create(
        add_owner_reference(make_pvc("with-claim-0"), admin_tenant.get(f"Database.{group}", "with-claim"))
    )

    build.push({"old.yaml": None}).wait_until_ready()

    wait_until(lambda: build.get_inventory_entries().isdisjoint(format_entries(pruned)))
    wait_until(lambda: build.get_status_entries("retained") == format_entries(retained))
    assert admin_tenant.list_names(f"Database.{group}") == {"with-claim"}
    assert all(admin_tenant.is_intact(*entry.split("/")) for entry in format_entries(retained[:-1]))

    admin_tenant.delete("PersistentVolume", admin_tenant.name)
    admin_tenant.delete("PersistentVolumeClaim", "data")
    build.push({"old.yaml": retained[:1]}).wait_until_ready()
    wait_until(lambda: build.get_status_entries("retained") == format_entries([retained[1], retained[-1]]))


def test_prune_all_deletes_stateful_objects(admin_tenant, repo):
    repo.commit({"a.yaml": make_config_map("a"), "old.yaml": make_stateful_manifests(admin_tenant.name)})
    build = admin_tenant.deploy(repo, wait=False, prune="All").wait_until_ready()

    build.push({"old.yaml": None}).wait_until_ready()

    for entry in format_entries(make_stateful_manifests(admin_tenant.name)):
        wait_until(
            lambda entry=entry: not admin_tenant.is_intact(*entry.split("/")), f"{entry} to be deleted"
        )


def test_namespace_and_crd_are_retained_while_they_contain_retained_objects(admin_tenant, repo):
    new_namespace, group = f"{admin_tenant.name}-new", f"{admin_tenant.name}.example.com"
    protected = merge_metadata(
        add_directives(make_config_map("protected"), prune="disabled"), namespace=new_namespace
    )
    namespace_and_crd = [make_namespace(new_namespace), make_crd(group)]
    repo.commit(
        {"w.yaml": make_object(f"{group}/v1", "Widget", "w"), "old.yaml": [*namespace_and_crd, protected]}
    )
    build = admin_tenant.deploy(repo, prune="All").wait_until_ready()

    build.push({"old.yaml": None}).wait_until_ready()

    assert build.get_status_entries("retained") == format_entries([*namespace_and_crd, protected])
    admin_tenant.delete("ConfigMap", "protected", new_namespace)
    wait_until(lambda: not admin_tenant.is_intact("Namespace", new_namespace))


@pytest.mark.parametrize(("policy", "pruned"), [("Safe", {"unprotected"}), ("None", set())])
def test_prune_annotation_overrides_the_policy(tenant, repo, policy, pruned):
    objects = [
        make_config_map("unprotected"),
        add_directives(make_config_map("protected"), prune="disabled"),
        make_config_map("protected-live"),
        add_directives(make_pvc("temporary"), prune="enabled"),
    ]
    repo.commit({"a.yaml": make_service("a"), "old.yaml": objects})
    build = tenant.deploy(repo, wait=False, prune=policy).wait_until_ready()
    tenant.run_kubectl("annotate", "configmap", "protected-live", "kustodian.dev/prune=disabled")

    build.push({"old.yaml": None}).wait_until_ready()

    tenant.wait_until_deleted("PersistentVolumeClaim", "temporary")
    retained = {"unprotected", "protected", "protected-live"} - pruned
    wait_until(lambda: build.get_status_entries("retained") == {f"ConfigMap/{name}" for name in retained})
    wait_until(lambda: tenant.list_names("ConfigMap") == retained)


@pytest.mark.own_cluster
def test_prune_never_deletes_the_operator(admin_tenant, repo):
    installation = admin_tenant.run_kubectl("kustomize", ROOT / "deploy").stdout
    repo.commit(
        {"kustodian.yaml": installation, "a.yaml": make_config_map("a"), "b.yaml": make_config_map("b")}
    )
    build = admin_tenant.deploy(repo, wait=False, prune="All").wait_until_ready()

    build.push({"kustodian.yaml": None, "b.yaml": None}).approve_until_ready()
    admin_tenant.wait_until_deleted("ConfigMap", "b")
    build.delete()

    assert not admin_tenant.list_names("ConfigMap")
    for kind, name in (
        ("Namespace", NAMESPACE),
        ("Deployment", "kustodian"),
        ("ServiceAccount", "kustodian"),
        ("ClusterRoleBinding", "kustodian-operator"),
        ("CustomResourceDefinition", "kustomizebuilds.kustodian.dev"),
    ):
        assert admin_tenant.is_intact(kind, name, NAMESPACE), f"{kind} {name}"
    admin_tenant.deploy(repo, "later").wait_until_ready()
