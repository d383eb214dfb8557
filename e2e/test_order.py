"""The apply order: kinds, waves and dependencies between builds."""

import pytest

from devcluster.manifests import (
    add_directives,
    make_config_map,
    make_crd,
    make_deployment,
    make_namespace,
    make_object,
    make_service,
    merge_metadata,
)
from devcluster.polling import assert_remains_true, wait_until


def make_unavailable_webhook(name, target_namespace):
    """Return a webhook that rejects ConfigMaps in `target_namespace`, because its Service is missing."""
    webhook = {
        "name": "webhook.example.com",
        "clientConfig": {"service": {"namespace": target_namespace, "name": "nonexistent"}},
        "rules": [
            {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["*"]}
        ],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": target_namespace}},
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
    }
    return make_object(
        "admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", name, webhooks=[webhook]
    )


def test_crds_and_namespaces_are_applied_first_and_webhooks_last(admin_tenant, repo, operator):
    group, new_namespace = f"{admin_tenant.name}.example.com", f"{admin_tenant.name}-new"
    namespaced_manifests = [make_config_map("settings"), make_object(f"{group}/v1", "Widget", "w")]
    namespaced_manifests = [
        merge_metadata(manifest, namespace=new_namespace) for manifest in namespaced_manifests
    ]
    repo.commit(
        {
            "all.yaml": [
                make_unavailable_webhook(new_namespace, new_namespace),
                *namespaced_manifests,
                make_crd(group),
                make_namespace(new_namespace),
            ]
        }
    )
    audit = operator.start_audit()

    build = admin_tenant.deploy(repo).wait_until_ready()

    order = [
        request.resource for request in sorted(audit.get_managed_writes(), key=lambda request: request.time)
    ]
    assert set(order[:2]) == {"namespaces", "customresourcedefinitions"}
    assert set(order[2:4]) == {"configmaps", "widgets"}
    assert order[4:] == ["validatingwebhookconfigurations"]
    assert not build.list_events("ApplyFailed")


def test_wave_reads_only_the_pods_of_unhealthy_workloads_until_lower_waves_are_healthy(
    tenant, repo, kubelet, operator
):
    waves = [
        add_directives(make_config_map("last"), wave="10"),
        add_directives(make_deployment("db", "db:slow"), wave="9"),
        add_directives(make_config_map("first"), wave="-1"),
    ]
    repo.commit({"all.yaml": waves})

    build = tenant.deploy(repo)
    build.wait_for_reason("Progressing", "db")
    wait_until(lambda: tenant.list("Pod") and tenant.get("Deployment", "db")["status"].get("replicas"))
    # The first reads of Pods show that the operator has processed the Deployment's status changes.
    audit = operator.start_audit(tenant.name)
    wait_until(lambda: [request.resource for request in audit.get_requests()].count("pods") >= 2)
    audit = operator.start_audit(tenant.name)
    wait_until(lambda: [request.resource for request in audit.get_requests()].count("pods") >= 2)
    polled_resources = {request.resource for request in audit.get_requests()}
    assert polled_resources.isdisjoint({"configmaps", "deployments"})
    assert tenant.list_names("ConfigMap") == {"first"}

    kubelet.release("db:slow")
    build.wait_until_ready()
    assert tenant.list_names("ConfigMap") == {"first", "last"}


def test_non_integer_wave_is_rejected(tenant, repo):
    repo.commit({"a.yaml": add_directives(make_config_map("misordered"), wave="early")})

    message = tenant.deploy(repo).wait_for_failure()

    assert "misordered" in message and "wave" in message
    assert not tenant.list_names("ConfigMap")


def test_build_waits_without_polling_for_its_dependencies(tenant, new_tenant, repo, kubelet, operator):
    repo.commit({"db/a.yaml": make_deployment("db", "db:slow"), "web/a.yaml": make_config_map("web")})
    other_tenant = new_tenant()

    web_build = other_tenant.deploy(
        repo, "web", path="web", dependsOn=[{"name": "db", "namespace": tenant.name}]
    )
    web_build.wait_for_reason("DependencyNotReady", "db")
    tenant.deploy(repo, "db", path="db").wait_for_reason("Progressing", "db")
    web_build.reconcile().wait_for_reason("DependencyNotReady", "db")
    operator.wait_until_idle(other_tenant.name)
    audit = operator.start_audit(other_tenant.name)
    assert_remains_true(lambda: not audit.get_requests(), "no polling", duration_seconds=4)
    assert not other_tenant.list_names("ConfigMap")

    kubelet.release("db:slow")
    web_build.wait_until_ready()
    assert other_tenant.list_names("ConfigMap") == {"web"}


def test_dependency_must_be_ready_at_its_current_generation(tenant, repo, kubelet):
    repo.commit({"db/a.yaml": make_deployment("db"), "web/a.yaml": make_config_map("web")})
    db_build = tenant.deploy(repo, "db", path="db")
    web_build = tenant.deploy(repo, "web", path="web", dependsOn=[{"name": "db"}]).wait_until_ready()

    commit = repo.commit(
        {"db/a.yaml": make_deployment("db", "db:slow"), "web/a.yaml": make_config_map("web", key="new")}
    )
    db_build.pin(commit)
    web_build.pin(commit).wait_for_reason("DependencyNotReady", "db")
    assert tenant.get("ConfigMap", "web")["data"] == {"key": "value"}

    kubelet.release("db:slow")
    web_build.wait_until_ready()


def test_dependency_cycle_is_reported_until_it_is_removed(tenant, repo):
    cycle = {"alpha": "beta", "beta": "gamma", "gamma": "alpha"}
    repo.commit({f"{name}/a.yaml": make_config_map(name) for name in cycle})
    builds = [tenant.deploy(repo, name, path=name, dependsOn=[{"name": cycle[name]}]) for name in cycle]

    for build in builds:
        message = build.wait_for_reason("DependencyNotReady", "cycle")
        assert all(name in message for name in cycle)

    builds[0].update(dependsOn=None)
    for build in builds:
        build.wait_until_ready()


def test_unavailable_webhook_blocks_only_the_objects_that_it_matches(tenant, repo):
    repo.commit({"blocked/a.yaml": make_config_map("a"), "unaffected/a.yaml": make_service("a")})
    tenant.apply(make_unavailable_webhook(tenant.name, tenant.name))
    probe_arguments = ("create", "configmap", "probe", "--dry-run=server")
    wait_until(
        lambda: tenant.run_kubectl(*probe_arguments, check=False).returncode, "the webhook to take effect"
    )

    blocked_build = tenant.deploy(repo, "blocked", path="blocked")
    tenant.deploy(repo, "unaffected", path="unaffected").wait_until_ready()
    blocked_build.wait_for_reason("ApplyFailed", "webhook.example.com")

    tenant.delete("ValidatingWebhookConfiguration", tenant.name)
    blocked_build.wait_until_ready()


@pytest.mark.own_cluster
def test_unavailable_aggregated_api_blocks_only_its_objects_which_stay_in_the_inventory(
    admin_tenant, repo, operator
):
    group = "flaky.example.com"
    widget = make_object(f"{group}/v1", "Widget", "w")
    admin_tenant.apply(make_crd(group))
    repo.commit(
        {
            "dependent/w.yaml": widget,
            "dependent/a.yaml": make_config_map("a"),
            "unaffected/b.yaml": make_config_map("b"),
        }
    )
    dependent_build = admin_tenant.deploy(repo, "dependent", path="dependent").wait_until_ready()
    assert admin_tenant.find(f"Widget.{group}", "w")
    operator.stop()
    # Without this label, the API server no longer resets the APIService to serve the group's CRDs.
    unmanaged_metadata = {"labels": {"kube-aggregator.kubernetes.io/automanaged": None}}
    unavailable_spec = {
        "service": {"namespace": admin_tenant.name, "name": "nonexistent"},
        "insecureSkipTLSVerify": True,
    }
    admin_tenant.patch(
        "APIService", f"v1.{group}", {"metadata": unmanaged_metadata, "spec": unavailable_spec}
    )
    wait_until(lambda: admin_tenant.run_kubectl("get", "--raw", f"/apis/{group}/v1", check=False).returncode)
    operator.start()

    admin_tenant.deploy(repo, "unaffected", path="unaffected").wait_until_ready()
    dependent_build.push({"dependent/w.yaml": None, "dependent/a.yaml": make_config_map("a", key="new")})
    wait_until(lambda: admin_tenant.get("ConfigMap", "a")["data"] == {"key": "new"})
    assert_remains_true(
        lambda: "Widget/w" in dependent_build.get_inventory_entries(),
        "the widget to be tracked",
        duration_seconds=6,
    )

    admin_tenant.patch("APIService", f"v1.{group}", {"spec": dict.fromkeys(unavailable_spec)})
    wait_until(lambda: "Widget/w" not in dependent_build.get_inventory_entries())
    assert not admin_tenant.find(f"Widget.{group}", "w")
