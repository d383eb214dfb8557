"""An invalid commit changes nothing, and the dry run never blocks a valid commit."""

from devcluster.manifests import (
    add_directives,
    make_config_map,
    make_crd,
    make_job,
    make_namespace,
    make_object,
    make_pod_spec,
    make_role,
    make_role_binding,
    make_service,
    make_service_account,
    merge_metadata,
)
from devcluster.polling import assert_remains_true


def test_invalid_commit_changes_nothing_and_reports_all_failures(tenant, repo, operator):
    repo.commit({"kept.yaml": make_config_map("kept"), "dropped.yaml": make_config_map("dropped")})
    build = tenant.deploy(repo).wait_until_ready()
    audit = operator.start_audit(tenant.name)

    message = build.push(
        {
            "kept.yaml": make_config_map("kept", key="new"),
            "dropped.yaml": None,
            "added.yaml": [make_service_account("added"), make_config_map("added")],
            "bad.yaml": [
                make_service("bad-port", port=70000),
                make_config_map("bad-key", **{"no spaces": "x"}),
                merge_metadata(make_config_map("bad-namespace"), namespace="kube-system"),
            ],
        }
    ).wait_for_reason("ApplyFailed")

    assert all(name in message for name in ("bad-port", "bad-key", "bad-namespace"))
    assert not audit.get_managed_writes()
    assert tenant.get("ConfigMap", "kept")["data"] == {"key": "value"}


def test_invalid_object_in_a_later_wave_blocks_the_earlier_waves(tenant, repo):
    repo.commit({"a.yaml": make_config_map("a")})
    build = tenant.deploy(repo).wait_until_ready()

    later_wave = add_directives(make_service("bad-port", port=70000), wave="1")
    build.push({"a.yaml": make_config_map("a", key="new"), "late.yaml": later_wave}).wait_for_reason(
        "ApplyFailed", "bad-port"
    )

    assert tenant.get("ConfigMap", "a")["data"] == {"key": "value"}


def test_invalid_first_install_leaves_an_existing_object_unchanged(tenant, repo):
    original = tenant.apply(make_config_map("existing"), "kubectl")
    repo.commit(
        {
            "all.yaml": [
                make_config_map("existing"),
                make_config_map("new"),
                make_service("bad-port", port=70000),
            ]
        }
    )

    tenant.deploy(repo).wait_for_reason("ApplyFailed", "bad-port")

    assert tenant.get("ConfigMap", "existing") == original
    assert not tenant.find("ConfigMap", "new")


def test_pod_and_role_binding_are_applied_with_their_service_account_and_role(tenant, repo):
    repo.commit({"a.yaml": make_config_map("a")})
    build = tenant.deploy(repo, wait=False).wait_until_ready()
    pod = make_object("v1", "Pod", "worker", spec=make_pod_spec() | {"serviceAccountName": "worker"})
    prerequisites = [
        make_role_binding("reader", "reader", "worker", tenant.name),
        make_role("reader", "configmaps"),
    ]

    build.push({"worker.yaml": [pod, *prerequisites, make_service_account("worker")]}).wait_until_ready()

    assert tenant.find("Pod", "worker") and tenant.find("RoleBinding", "reader")
    assert not build.list_events("ApplyFailed")


def test_objects_are_applied_with_their_namespace_crd_and_priority_class(admin_tenant, repo):
    group, new_namespace = f"{admin_tenant.name}.example.com", f"{admin_tenant.name}-new"
    repo.commit({"a.yaml": make_config_map("a")})
    build = admin_tenant.deploy(repo, wait=False).wait_until_ready()
    widget = merge_metadata(
        make_object(f"{group}/v1", "Widget", "w", spec={"size": 1}), namespace=new_namespace
    )
    pod = make_object("v1", "Pod", "urgent", spec=make_pod_spec() | {"priorityClassName": admin_tenant.name})
    priority = make_object("scheduling.k8s.io/v1", "PriorityClass", admin_tenant.name, value=10)

    build.push(
        {"new.yaml": [widget, pod, priority, make_namespace(new_namespace), make_crd(group, size="integer")]}
    ).wait_until_ready()

    assert admin_tenant.get(f"Widget.{group}", "w", new_namespace)["spec"] == {"size": 1}
    assert admin_tenant.get("Pod", "urgent")["spec"]["priority"] == 10
    assert not build.list_events("ApplyFailed")


def test_object_can_use_a_field_added_to_its_crd_in_the_same_commit(admin_tenant, repo):
    group = f"{admin_tenant.name}.example.com"

    def make_files(fields, **spec):
        return {"all.yaml": [make_crd(group, **fields), make_object(f"{group}/v1", "Widget", "w", spec=spec)]}

    repo.commit(make_files({"size": "integer"}, size=1))
    build = admin_tenant.deploy(repo).wait_until_ready()

    build.push(make_files({"size": "integer", "colour": "string"}, size=1, colour="red")).wait_until_ready()

    assert admin_tenant.get(f"Widget.{group}", "w")["spec"] == {"size": 1, "colour": "red"}
    assert not build.list_events("ApplyFailed")


def test_object_is_applied_once_another_client_adds_the_field_to_its_crd(admin_tenant, repo):
    group = f"{admin_tenant.name}.example.com"
    admin_tenant.apply(make_crd(group, size="integer"))
    repo.commit({"w.yaml": make_object(f"{group}/v1", "Widget", "w", spec={"colour": "red"})})
    build = admin_tenant.deploy(repo)
    build.wait_for_reason("ApplyFailed", "colour")

    admin_tenant.apply(make_crd(group, colour="string"))

    build.wait_until_ready()


def test_dry_run_failure_resolved_by_a_crd_update_is_not_reported_during_a_slow_wave(
    admin_tenant, repo, kubelet
):
    group = f"{admin_tenant.name}.example.com"
    widget = make_object(f"{group}/v1", "Widget", "w", spec={"colour": "red"})
    slow_job = add_directives(make_job("migrate", "task:slow"), wave="-1")
    repo.commit({"all.yaml": [make_crd(group, size="integer")]})
    build = admin_tenant.deploy(repo).wait_until_ready()

    build.push({"all.yaml": [make_crd(group, colour="string"), slow_job, widget]}).wait_for_reason(
        "Progressing", "migrate"
    )
    assert_remains_true(lambda: build.reason == "Progressing", duration_seconds=4)
    kubelet.release("task:slow")

    assert not build.wait_until_ready().list_events("ApplyFailed")


def test_write_that_depends_on_a_lower_wave_is_validated_after_that_wave(admin_tenant, repo):
    def make_limit_range(cpu):
        return make_object(
            "v1", "LimitRange", "limits", spec={"limits": [{"type": "Container", "max": {"cpu": cpu}}]}
        )

    repo.commit({"limits.yaml": make_limit_range("1")})
    build = admin_tenant.deploy(repo, wait=False).wait_until_ready()
    large_pod = make_object("v1", "Pod", "big", spec=make_pod_spec(resources={"limits": {"cpu": "2"}}))

    build.push(
        {"limits.yaml": make_limit_range("4"), "pod.yaml": add_directives(large_pod, wave="1")}
    ).wait_until_ready()

    assert admin_tenant.find("Pod", "big")
