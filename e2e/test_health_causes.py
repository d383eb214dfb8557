"""The causes that Pods show, CEL health checks, and `kustodian status`, which shows the same."""

import pytest
import yaml

from devcluster.cli_runner import CliRunner
from devcluster.cluster import ApiError
from devcluster.manifests import (
    make_config_map,
    make_crd,
    make_deployment,
    make_job,
    make_object,
    make_role,
    make_role_binding,
    make_service_account,
)
from devcluster.polling import wait_until


@pytest.fixture
def cli(tenant, tmp_path):
    return CliRunner(tmp_path / "home", tenant.write_deployer_kubeconfig(tmp_path))


def test_pod_failure_is_named_and_a_crash_loop_fails_before_the_timeout(tenant, repo, kubelet, cli):
    repo.commit({"web.yaml": make_deployment("web", "app:missing")})
    build = tenant.deploy(repo, timeout="1h")
    message = build.wait_for_reason("Progressing", "ImagePullBackOff")
    (pod,) = tenant.list("Pod")
    cause = (
        f"Pod {pod['metadata']['name']}: container {pod['spec']['containers'][0]['name']}: ImagePullBackOff"
    )
    assert cause in message
    assert (
        cause
        in yaml.safe_load(cli.run_kustodian("status", "app", "-o", "yaml").stdout)["objects"][0]["message"]
    )

    build.push({"web.yaml": make_deployment("web", "app:oom")})
    build.wait_for_reason("Unhealthy", "CrashLoopBackOff: OOMKilled (exit code 137)")

    # The crashing Pod still exists, but it has the previous template.
    build.push({"web.yaml": make_deployment("web", "app:slow", strategy={"rollingUpdate": {"maxSurge": 3}})})
    wait_until(lambda: any("slow" in pod["spec"]["containers"][0]["image"] for pod in tenant.list("Pod")))
    wait_until(lambda: "observed" not in build.wait_for_reason("Progressing", "web"))
    assert (
        cli.run_kustodian("status", "app", "-o", "json").parse_json()["objects"][0]["state"] == "Progressing"
    )


def test_missing_permission_to_list_pods_is_named(tenant, repo, kubelet):
    rule = {"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["*"]}
    tenant.apply(make_service_account("narrow"))
    tenant.apply(make_role("narrow") | {"rules": [rule]})
    tenant.apply(make_role_binding("narrow", "narrow", "narrow", tenant.name))
    repo.commit({"web.yaml": make_deployment("web", "app:crashloop")})

    build = tenant.deploy(repo, serviceAccountName="narrow", timeout="1h")

    build.wait_for_reason("Progressing", "needs permission to list Pods and ReplicaSets")


def test_quota_that_refuses_the_pod_of_a_job_is_named(tenant, repo):
    tenant.apply(make_object("v1", "ResourceQuota", "none", spec={"hard": {"pods": "0"}}))
    wait_until(lambda: tenant.get("ResourceQuota", "none")["status"].get("used"))
    repo.commit({"job.yaml": make_job("migrate")})

    tenant.deploy(repo, timeout="1h").wait_for_reason("Progressing", "exceeded quota: none")


def test_suspended_job_is_healthy_and_still_runs_when_resumed(tenant, repo, kubelet):
    repo.commit({"job.yaml": make_job("restore", "task:broken", suspend=True)})
    build = tenant.deploy(repo).wait_until_ready()

    build.push({"job.yaml": make_job("restore", "task:broken", suspend=False)})

    build.wait_for_reason("Unhealthy", "exit code 1")


def test_printer_columns_cluster_defaults_and_own_checks_take_precedence_in_turn(
    admin_tenant, cluster, repo, cli
):
    group = f"{admin_tenant.name}.example.com"
    crd = make_crd(group)
    crd["spec"]["versions"][0]["additionalPrinterColumns"] = [
        {"name": "Phase", "type": "string", "jsonPath": ".status.phase"}
    ]
    admin_tenant.apply(crd)
    check = {"apiVersion": f"{group}/v1", "kind": "Widget"}
    repo.commit({"w.yaml": make_object(f"{group}/v1", "Widget", "gizmo", spec={})})
    build = admin_tenant.deploy(repo, timeout="1h")
    build.wait_for_reason("Progressing", "has not reported status.phase")

    checks = yaml.safe_dump([check | {"failed": "!has(status.phase)", "current": "false"}])
    defaults = make_config_map("kustodian-health-checks", **{admin_tenant.name: checks})
    defaults["metadata"]["namespace"] = "kustodian-system"
    cluster.apply(defaults)
    build.wait_for_reason("Unhealthy", "its health check reports a failure")
    assert cli.run_kustodian("status", "app", "-o", "json").parse_json()["objects"][0]["state"] == "Failed"

    build.update(healthChecks=[check | {"current": "metadata.name == 'gizmo'"}]).wait_until_ready()
    build.update(healthChecks=[check | {"current": "metadata.name =="}])
    build.wait_for_reason("BuildFailed", "spec.healthChecks[0].current")
    with pytest.raises(ApiError, match="cannot read a Secret"):
        build.update(healthChecks=[{"apiVersion": "v1", "kind": "Secret", "current": "true"}])


def test_status_lists_several_contexts_although_one_fails(tenant, repo, cli, tmp_path):
    repo.commit({"a.yaml": make_config_map("a")})
    tenant.deploy(repo).wait_until_ready()
    kubeconfig = yaml.safe_load(tenant.write_deployer_kubeconfig(tmp_path).read_text())
    kubeconfig["contexts"] = [kubeconfig["contexts"][0] | {"name": name} for name in ("eu", "us")]
    (tmp_path / "fleet").write_text(yaml.safe_dump(kubeconfig))
    flags = f"--kubeconfig={tmp_path}/fleet", "--context=eu", "--context=us"

    table = cli.run_kustodian("status", *flags, "--context=typo", "-o", "wide")
    details = cli.run_kustodian("status", "app", *flags, "--watch", "-o", "yaml")

    assert [line.split()[:2] for line in table.stdout.splitlines()] == [
        ["CONTEXT", "NAME"],
        ["eu", "app"],
        ["us", "app"],
    ]
    assert repo.url in table.stdout
    assert table.exit_code == 1 and 'context "typo"' in table.stderr
    items = yaml.safe_load(details.stdout)["items"]
    assert [(item["context"], item["objects"][0]["name"]) for item in items] == [("eu", "a"), ("us", "a")]
