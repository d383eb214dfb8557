"""A build is rendered again when one of its inputs changes, without a new commit or a restart."""

import json

from devcluster.manifests import make_config_map, make_object
from devcluster.polling import wait_until


def install_greeter_plugin(operator, group, greeting):
    executable = operator.plugin_home / group / "v1/greeter/Greeter"
    executable.parent.mkdir(parents=True, exist_ok=True)
    temporary_file = executable.with_name(".temporary")
    temporary_file.write_text(f"#!/bin/sh\necho '{json.dumps(make_config_map('greeting', text=greeting))}'\n")
    temporary_file.chmod(0o755)
    temporary_file.rename(executable)


def test_build_is_rendered_again_when_its_plugin_is_installed_or_changed(tenant, repo, operator):
    group = f"{tenant.name}.example.com"
    repo.commit(
        {
            "kustomization.yaml": "generators: [greeter.yaml]",
            "greeter.yaml": make_object(f"{group}/v1", "Greeter", "greeter"),
        }
    )
    build = tenant.deploy(repo)
    build.wait_for_reason("BuildFailed", "Greeter")

    install_greeter_plugin(operator, group, "hello")
    (first_plugin,) = build.wait_until_ready().status["plugins"]
    install_greeter_plugin(operator, group, "goodbye")
    wait_until(lambda: tenant.get("ConfigMap", "greeting")["data"] == {"text": "goodbye"})
    wait_until(lambda: build.status["plugins"][0]["digest"] != first_plugin["digest"])
    assert operator.get_metric_value("kustodian_plugin_duration_seconds_count", plugin="Greeter")


def test_variables_update_when_their_sources_are_created_or_deleted(tenant, repo):
    def wait_for_region(region):
        wait_until(lambda: tenant.get("ConfigMap", "app")["data"] == {"region": region}, region)

    repo.commit({"app.yaml": make_config_map("app", region="${REGION}")})
    sources = [
        {"kind": "ConfigMap", "name": "settings"},
        {"kind": "Secret", "name": "overrides", "optional": True},
    ]
    build = tenant.deploy(repo, substitute={"from": sources})
    build.wait_for_reason("BuildFailed", "settings")

    tenant.apply(make_config_map("settings", REGION="europe"))
    wait_for_region("europe")
    tenant.apply_secret("overrides", {"REGION": "asia"})
    wait_for_region("asia")
    tenant.delete("Secret", "overrides")
    wait_for_region("europe")


def test_build_cannot_read_a_secret_forbidden_to_its_service_account(tenant, repo):
    repo.commit({"app.yaml": make_config_map("app", password="${PASSWORD}")})
    tenant.apply_secret("private", {"PASSWORD": "hunter2"})
    substitute = {"from": [{"kind": "Secret", "name": "private"}]}
    build = tenant.deploy(repo, serviceAccountName="default", substitute=substitute)
    assert "forbidden" in build.wait_for_reason("FetchFailed", f"Secret {tenant.name}/private")
