"""The lifecycle of a build: `kubectl apply`, Ready, a new commit and `kubectl delete`."""

import json

import pytest

from devcluster.cluster import ApiError
from devcluster.manifests import (
    get_main_container,
    make_config_map,
    make_deployment,
    make_namespace,
    make_service,
    merge_metadata,
)
from devcluster.polling import assert_remains_true, wait_until


def test_kubectl_apply_deploys_the_pinned_commit_and_not_the_branch(tenant, repo):
    pinned_commit = repo.commit(
        {"settings.yaml": make_config_map("settings", colour="blue"), "web.yaml": make_service("web")}
    )
    manifest = tenant.make_build_manifest(repo)
    repo.commit({"settings.yaml": make_config_map("settings", colour="red")})

    tenant.run_kubectl("apply", "-f", "-", input=json.dumps(manifest))
    tenant.run_kubectl("wait", "--for=condition=Ready", "kb/app", "--timeout=90s")

    assert tenant.get("ConfigMap", "settings")["data"] == {"colour": "blue"}
    build = tenant.get_build("app")
    status = build.status
    assert status["attemptedCommit"] == status["appliedCommit"] == status["healthyCommit"] == pinned_commit
    assert (status["objects"], status["observedGeneration"]) == (2, 1)
    assert "True" not in (
        build.get_condition("Stalled").get("status"),
        build.get_condition("Reconciling").get("status"),
    )
    header, row = tenant.run_kubectl("get", "kb").stdout.splitlines()
    assert header.split() == ["NAME", "READY", "REASON", "COMMIT", "OBJECTS", "AGE"]
    assert row.split()[:5] == ["app", "True", "Succeeded", pinned_commit, "2"]


def test_new_commit_writes_only_changed_objects_and_prunes_removed_ones(tenant, repo, operator):
    first_commit = repo.commit(
        {f"{name}.yaml": make_config_map(name) for name in ("same", "changed", "dropped")}
    )
    build = tenant.deploy(repo).wait_until_ready()
    audit = operator.start_audit(tenant.name)

    build.push(
        {
            "changed.yaml": make_config_map("changed", key="new"),
            "dropped.yaml": None,
            "added.yaml": make_config_map("added"),
        }
    ).wait_until_ready()

    tenant.wait_until_deleted("ConfigMap", "dropped")
    assert tenant.list_names("ConfigMap") == {"same", "changed", "added"}
    assert tenant.get("ConfigMap", "changed")["data"] == {"key": "new"}
    assert "same" not in {request.name for request in audit.get_writes()}
    assert [entry["commit"] for entry in build.status["history"]] == [repo.head, first_commit]
    assert "dropped" in wait_until(lambda: build.list_events("Pruned"))[0]["message"]


def test_objects_are_applied_as_the_service_account_with_one_field_manager_per_build(tenant, repo, operator):
    repo.commit(
        {"one/a.yaml": [make_config_map("a"), make_config_map("b")], "two/c.yaml": make_config_map("c")}
    )
    audit = operator.start_audit(tenant.name)
    for name in ("one", "two"):
        tenant.deploy(repo, name, path=name).wait_until_ready()

    managers = {}
    for name in "abc":
        (entry,) = tenant.get("ConfigMap", name)["metadata"]["managedFields"]
        assert entry["operation"] == "Apply"
        managers[name] = entry["manager"]
    assert managers["a"] == managers["b"] != managers["c"]
    users = {
        request.impersonated_user
        for request in audit.get_requests()
        if request.resource == "configmaps" and request.name
    }
    assert users == {f"system:serviceaccount:{tenant.name}:deployer"}


def test_overlay_is_applied_to_the_source_path(admin_tenant, repo):
    target_namespace = f"{admin_tenant.name}-prod"
    admin_tenant.apply(make_namespace(target_namespace))
    repo.commit(
        {"web/kustomization.yaml": {"resources": ["web.yaml"]}, "web/web.yaml": make_deployment("web")}
    )

    overlay = {"namespace": target_namespace, "images": [{"name": "app", "newTag": "2"}]}
    build = admin_tenant.deploy(repo, path="web", overlay=overlay, wait=False).wait_until_ready()
    assert get_main_container(admin_tenant.get("Deployment", "web", target_namespace))["image"] == "app:2"

    build.update(overlay={"images": [{"name": "app", "newTag": "3"}]}).wait_until_ready()
    assert get_main_container(admin_tenant.get("Deployment", "web", target_namespace))["image"] == "app:3"


def test_duplicate_environment_variable_keeps_its_last_value(tenant, repo):
    duplicate_variables = [
        {"name": "POD", "value": "first"},
        {"name": "OTHER", "value": "x"},
        {"name": "POD", "value": "last"},
    ]
    repo.commit({"web.yaml": make_deployment("web", container={"env": duplicate_variables})})

    build = tenant.deploy(repo, wait=False).wait_until_ready()

    variables = get_main_container(tenant.get("Deployment", "web"))["env"]
    assert sorted((variable["name"], variable["value"]) for variable in variables) == [
        ("OTHER", "x"),
        ("POD", "last"),
    ]
    (event,) = wait_until(lambda: build.list_events("DuplicateEntry"))
    assert "POD" in event["message"] and "web" in event["message"]


def test_idle_operator_writes_nothing_and_fetches_nothing(tenant, repo, git_server, operator, kubelet):
    repo.commit({"all.yaml": [make_deployment("web"), make_service("web"), make_config_map("settings")]})
    build = tenant.deploy(repo).wait_until_ready()
    wait_until(lambda: build.list_events("Applied"))
    operator.wait_until_idle(tenant.name)
    audit, request_count = operator.start_audit(tenant.name), len(git_server.requests)

    assert_remains_true(
        lambda: not audit.get_requests() and len(git_server.requests) == request_count, duration_seconds=5
    )


def test_restart_reconciles_missed_changes_and_rewrites_nothing_else(tenant, repo, operator):
    repo.commit(
        {f"{name}/a.yaml": make_config_map(name) for name in ("unchanged", "moved", "edited", "deleted")}
    )
    builds = {
        name: tenant.deploy(repo, name, path=name).wait_until_ready()
        for name in ("unchanged", "moved", "edited", "deleted")
    }

    assert operator.stop() == 0
    builds["moved"].push({"moved/a.yaml": make_config_map("moved", key="new")})
    tenant.patch("ConfigMap", "edited", {"data": {"key": "tampered"}})
    tenant.delete("KustomizeBuild", "deleted")
    audit = operator.start_audit(tenant.name)
    operator.start()

    builds["moved"].wait_until_ready()
    tenant.wait_until_deleted("KustomizeBuild", "deleted")
    wait_until(lambda: tenant.get("ConfigMap", "edited")["data"] == {"key": "value"})
    builds["unchanged"].reconcile().wait_until_ready()
    operator.wait_until_idle(tenant.name)
    assert tenant.list_names("ConfigMap") == {"unchanged", "moved", "edited"}
    assert {request.name for request in audit.get_managed_writes()} == {"moved", "edited", "deleted"}


def test_inventory_grows_and_shrinks_with_the_build(tenant, repo):
    config_maps = [make_config_map(f"item-{index}") for index in range(520)]
    repo.commit({"many.yaml": config_maps})
    build = tenant.deploy(repo).wait_until_ready()
    assert build.status["objects"] == 520
    assert len(build.list_inventories()) > 1

    build.push({"many.yaml": config_maps[40:]}).wait_until_ready()

    expected = {manifest["metadata"]["name"] for manifest in config_maps[40:]}
    wait_until(lambda: tenant.list_names("ConfigMap") == expected)
    wait_until(lambda: build.get_inventory_entries() == {f"ConfigMap/{name}" for name in expected})


def test_tenant_can_read_but_not_write_the_inventory(tenant, repo):
    repo.commit({"a.yaml": make_config_map("a")})
    (inventory,) = tenant.deploy(repo).wait_until_ready().list_inventories()
    path = tenant.build_path("KustomizeInventory", inventory["metadata"]["name"])
    impersonation_headers = {"Impersonate-User": f"system:serviceaccount:{tenant.name}:deployer"}

    assert tenant.request("GET", path, headers=impersonation_headers)["objects"][0]["name"] == "a"
    with pytest.raises(ApiError, match="403"):
        tenant.request("PUT", path, merge_metadata(inventory, labels={}), headers=impersonation_headers)


def test_operator_serves_metrics_and_probes(tenant, repo, operator):
    repo.commit({"a.yaml": make_config_map("a")})
    tenant.deploy(repo).wait_until_ready()

    assert operator.http_get("/healthz").status == operator.http_get("/readyz").status == 200
    build_samples = wait_until(
        lambda: [sample for sample in operator.scrape_metrics() if tenant.name in sample.labels.values()]
    )
    assert all(sample.name.startswith("kustodian_") for sample in build_samples)


def test_kubectl_explain_describes_the_spec(cluster):
    output = wait_until(lambda: cluster.run_kubectl("explain", "kb.spec.source", check=False).stdout)
    assert "commit" in output and "hex digits" in output
    assert "<no description>" not in output


def test_default_namespace_applies_only_to_objects_that_name_none(admin_tenant, new_tenant, repo):
    target, explicit = new_tenant(), merge_metadata(make_config_map("explicit"), namespace=admin_tenant.name)
    repo.commit({"implicit.yaml": make_config_map("implicit"), "explicit.yaml": explicit})

    admin_tenant.deploy(repo, defaultNamespace=target.name).wait_until_ready()

    assert target.list_names("ConfigMap") == {"implicit"}
    assert admin_tenant.list_names("ConfigMap") == {"explicit"}
