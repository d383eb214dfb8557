"""A field removed from git is removed from the object. An immutable field fails, or recreates the object."""

import json

from devcluster.manifests import (
    add_directives,
    decode_secret_data,
    get_main_container,
    make_config_map,
    make_deployment,
    make_immutable_config_map,
    make_pvc,
    make_secret,
    make_service,
    merge_metadata,
)
from devcluster.polling import assert_remains_true, wait_until


def test_fields_removed_from_git_are_removed_from_the_object(tenant, repo):
    variables = [{"name": "KEPT", "value": "1"}, {"name": "DROPPED", "value": "1"}]
    repo.commit(
        {
            "web.yaml": merge_metadata(
                make_deployment("web", container={"env": variables}), labels={"old": "yes"}
            ),
            "settings.yaml": make_config_map("settings", kept="1", dropped="1"),
            "login.yaml": make_secret("login", {"kept": "1", "dropped": "1"}),
        }
    )
    build = tenant.deploy(repo, wait=False).wait_until_ready()

    build.push(
        {
            "web.yaml": make_deployment("web", container={"env": variables[:1]}),
            "settings.yaml": make_config_map("settings", kept="1"),
            "login.yaml": make_secret("login", {"kept": "1"}),
        }
    ).wait_until_ready()

    web = tenant.get("Deployment", "web")
    assert get_main_container(web)["env"] == variables[:1]
    assert "old" not in web["metadata"].get("labels", {})
    assert tenant.get("ConfigMap", "settings")["data"] == {"kept": "1"}
    assert decode_secret_data(tenant.get("Secret", "login")) == {"kept": "1"}


def test_manifest_exported_from_a_cluster_is_applied_and_not_rewritten(tenant, repo, operator):
    exported = tenant.create(make_deployment("web"))
    tenant.delete("Deployment", "web")
    repo.commit({"web.yaml": exported})
    build = tenant.deploy(repo, wait=False).wait_until_ready()
    audit = operator.start_audit(tenant.name)

    build.reconcile().wait_until_ready()

    assert (
        tenant.get_uid("Deployment", "web") != exported["metadata"]["uid"] and not audit.get_managed_writes()
    )


def test_strategy_switches_to_recreate_and_back(tenant, repo):
    repo.commit({"web.yaml": make_deployment("web")})
    build = tenant.deploy(repo, wait=False).wait_until_ready()
    uid = tenant.get_uid("Deployment", "web")

    build.push({"web.yaml": make_deployment("web", strategy={"type": "Recreate"})}).wait_until_ready()
    assert tenant.get("Deployment", "web")["spec"]["strategy"] == {"type": "Recreate"}

    build.push({"web.yaml": make_deployment("web")}).wait_until_ready()
    assert tenant.get("Deployment", "web")["spec"]["strategy"]["type"] == "RollingUpdate"
    assert tenant.get_uid("Deployment", "web") == uid


def test_strategy_change_in_an_invalid_commit_is_not_applied(tenant, repo):
    repo.commit({"web.yaml": make_deployment("web")})
    build = tenant.deploy(repo, wait=False).wait_until_ready()

    build.push({"web.yaml": make_deployment("web", strategy={"type": "Recreate"}, replicas=-1)})

    build.wait_for_reason("ApplyFailed", "replicas")
    assert tenant.get("Deployment", "web")["spec"]["strategy"]["type"] == "RollingUpdate"


def test_immutable_field_is_reported_and_the_recreate_annotation_replaces_the_object(tenant, repo):
    repo.commit({"web.yaml": make_deployment("web")})
    build = tenant.deploy(repo, wait=False).wait_until_ready()
    uid = tenant.get_uid("Deployment", "web")
    relabelled = make_deployment("web-v2") | {"metadata": {"name": "web"}}

    message = build.push({"web.yaml": relabelled}).wait_for_reason("ApplyFailed")
    assert "spec.selector" in message and "kustodian.dev/recreate" in message
    assert tenant.get_uid("Deployment", "web") == uid

    build.push({"web.yaml": add_directives(relabelled, recreate="enabled")}).wait_until_ready()
    assert tenant.get_uid("Deployment", "web") != uid
    assert tenant.get("Deployment", "web")["spec"]["selector"] == {"matchLabels": {"app": "web-v2"}}


def test_recreate_annotation_has_no_effect_on_a_mutable_field(tenant, repo):
    repo.commit({"a.yaml": add_directives(make_config_map("a"), recreate="enabled")})
    build = tenant.deploy(repo).wait_until_ready()
    uid = tenant.get_uid("ConfigMap", "a")

    build.push(
        {"a.yaml": add_directives(make_config_map("a", key="new"), recreate="enabled")}
    ).wait_until_ready()

    assert tenant.get_uid("ConfigMap", "a") == uid


def test_invalid_replacement_deletes_nothing(tenant, repo):
    repo.commit({"a.yaml": make_immutable_config_map("a")})
    build = tenant.deploy(repo).wait_until_ready()
    original = tenant.get("ConfigMap", "a")

    build.push(
        {"a.yaml": add_directives(make_immutable_config_map("a", **{"no spaces": "x"}), recreate="enabled")}
    )

    build.wait_for_reason("ApplyFailed", "no spaces")
    assert tenant.get("ConfigMap", "a") == original


def test_replacement_can_reuse_the_node_port_of_the_replaced_service(tenant, repo):
    ports = [{"port": 80, "nodePort": tenant.node_port}]
    repo.commit({"web.yaml": make_service("web", type="NodePort", ports=ports)})
    build = tenant.deploy(repo).wait_until_ready()
    cluster_ip = f"10.96.0.{tenant.node_port % 80 + 2}"

    changed_service = make_service("web", type="NodePort", ports=ports, clusterIP=cluster_ip)
    build.push({"web.yaml": add_directives(changed_service, recreate="enabled")}).wait_until_ready()

    assert tenant.get("Service", "web")["spec"]["clusterIP"] == cluster_ip


def test_recreate_skips_objects_protected_from_pruning(tenant, repo):
    repo.commit(
        {
            "data.yaml": make_pvc("data", storageClassName="slow"),
            "a.yaml": make_immutable_config_map("pinned"),
        }
    )
    build = tenant.deploy(repo, wait=False).wait_until_ready()
    uids = tenant.get_uid("PersistentVolumeClaim", "data"), tenant.get_uid("ConfigMap", "pinned")

    message = build.push(
        {
            "data.yaml": add_directives(make_pvc("data", storageClassName="fast"), recreate="enabled"),
            "a.yaml": add_directives(
                make_immutable_config_map("pinned", key="new"), recreate="enabled", prune="disabled"
            ),
        }
    ).wait_for_reason("ApplyFailed")

    assert "data" in message and "pinned" in message
    assert (tenant.get_uid("PersistentVolumeClaim", "data"), tenant.get_uid("ConfigMap", "pinned")) == uids
    assert "deletionTimestamp" not in tenant.get("PersistentVolumeClaim", "data")["metadata"]


def test_nondeterministic_chart_keeps_its_live_values(tenant, repo, operator):
    template = json.dumps(make_secret("db", {"password": "{{ randAlphaNum 24 }}"}))
    repo.commit(
        {
            "kustomization.yaml": {
                "helmCharts": [{"name": "db", "releaseName": "db"}],
                "resources": ["a.yaml"],
            },
            "charts/db/Chart.yaml": {"apiVersion": "v2", "name": "db", "version": "1.0.0"},
            "charts/db/values.yaml": "{}\n",
            "charts/db/templates/secret.yaml": template,
            "a.yaml": make_config_map("a"),
        }
    )
    build = tenant.deploy(repo).wait_until_ready()
    password = decode_secret_data(tenant.get("Secret", "db"))

    def is_password_unchanged():
        return decode_secret_data(tenant.get("Secret", "db")) == password

    operator.restart()
    build.reconcile().wait_until_ready()
    assert "db" in wait_until(lambda: build.list_events("UnstableRender"))[0]["message"]
    assert_remains_true(is_password_unchanged, "the password after a restart")

    build.push({"a.yaml": make_config_map("a", key="new")}).wait_until_ready()
    assert is_password_unchanged(), "a commit that does not modify the chart changed its password"


def test_recreation_is_not_recommended_for_data_and_a_headless_service_is_not_silently_kept(tenant, repo):
    repo.commit(
        {"all.yaml": [make_pvc("data", storageClassName="slow"), make_service("web", clusterIP="None")]}
    )
    build = tenant.deploy(repo, wait=False).wait_until_ready()

    build.push(
        {"all.yaml": [make_pvc("data", storageClassName="fast"), make_service("web", clusterIP="None")]}
    )
    assert "kustodian.dev/recreate" not in build.wait_for_reason("ApplyFailed", "immutable")

    build.push({"all.yaml": [make_pvc("data", storageClassName="slow"), make_service("web")]})
    assert "kustodian.dev/recreate" in build.wait_for_reason("ApplyFailed", "spec.clusterIP")
