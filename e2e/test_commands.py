"""The commands `status`, `approve`, `suspend` and `resume`, with only a tenant's permissions."""

import pytest

from devcluster.cli_runner import CliRunner
from devcluster.manifests import make_config_map, make_deployment, make_pvc


@pytest.fixture
def cli(tenant, tmp_path):
    return CliRunner(tmp_path / "home", tenant.write_deployer_kubeconfig(tmp_path))


def test_status_lists_builds_with_the_reason_for_each_failure(cli, tenant, repo):
    repo.commit({"good/a.yaml": make_config_map("a"), "bad/a.yaml": "kind: [\n"})
    tenant.deploy(repo, "shop", "good").wait_until_ready()
    tenant.deploy(repo, "blog", "bad").wait_for_reason("BuildFailed")

    _, blog_row, shop_row = cli.run_kustodian("status").stdout.splitlines()

    assert shop_row.split()[:5] == ["shop", "True", "Succeeded", repo.head[:10], "1"]
    assert blog_row.split()[:3] == ["blog", "False", "BuildFailed"] and "bad/a.yaml" in blog_row
    assert 'did you mean "shop"' in cli.run_kustodian("status", "shpo").stderr
    assert cli.run_kustodian("__complete", "status", "s").stdout.split() == ["shop", ":4"]
    forbidden_result = cli.run_kustodian("status", "-A")
    assert forbidden_result.exit_code == 1 and "forbidden" in forbidden_result.stderr


def test_status_of_one_build_shows_health_drift_and_history(cli, tenant, repo):
    config_maps = [make_config_map(f"c{index}") for index in range(9)]
    first_commit = repo.commit(
        {"maps.yaml": config_maps, "web.yaml": make_deployment("web"), "data.yaml": make_pvc("data")}
    )
    build = tenant.deploy(repo, wait=False, drift="Report").wait_until_ready()
    build.push({"data.yaml": None}).wait_until_ready()
    tenant.patch("ConfigMap", "c1", {"data": {"key": "edited"}})
    tenant.delete("ConfigMap", "c2")
    build.reconcile()

    objects = {
        entry["name"]: entry
        for entry in cli.run_kustodian("status", "app", "-o", "json").parse_json()["objects"]
    }
    text = cli.run_kustodian("status", "app").stdout

    states = [objects[name]["state"] for name in ("c0", "c2", "web", "data")]
    assert states == ["Healthy", "Missing", "Progressing", "Retained"]
    assert (objects["c0"]["drifted"], objects["c1"]["drifted"]) == (False, True)
    assert f"ConfigMap {tenant.name}/c1: data.key" in text and first_commit[:10] in text
    assert "\x1b" not in text


def test_status_watch_follows_the_current_generation_and_exits_with_its_result(cli, tenant, repo, kubelet):
    repo.commit({"web.yaml": make_deployment("web", "slow:slow")})
    build = tenant.deploy(repo)
    watch_process = cli.start_command("kustodian", "status", "app", "--watch")
    while "Progressing" not in (line := watch_process.stdout.readline()):
        assert line, watch_process.stderr.read()
    assert cli.run_kustodian("status", "--watch", "--timeout=100ms").exit_code == 1

    kubelet.release("slow:slow")
    assert cli.wait_for_exit(watch_process).exit_code == 0

    build.push({"web.yaml": "kind: [\n"})
    failed_result = cli.run_kustodian("status", "app", "--watch", "-o", "json")
    assert (failed_result.exit_code, failed_result.parse_json()["reason"]) == (1, "BuildFailed")


def test_approve_applies_only_the_displayed_plan(cli, tenant, repo):
    repo.commit({"a.yaml": make_config_map("a")})
    build = tenant.deploy(repo, approval="Manual")

    declined_result = cli.run_kustodian("approve", "app", input="n\n")
    assert declined_result.exit_code == 1 and f"create  ConfigMap {tenant.name}/a" in declined_result.stdout

    stale_plan_id = build.status["plan"]["id"]
    approve_process = cli.start_command("kustodian", "approve", "app")
    while stale_plan_id not in (line := approve_process.stdout.readline()):
        assert line, approve_process.stderr.read()
    build.push({"b.yaml": make_config_map("b")}).wait_for_reason("AwaitingApproval")
    assert "changed after it was shown" in cli.wait_for_exit(approve_process, "y\n").stderr
    assert cli.run_kustodian("approve", "app", "--yes", "--plan", stale_plan_id).exit_code == 1
    assert tenant.list_names("ConfigMap") == set()

    assert cli.run_kustodian("approve", "app", input="y\n").exit_code == 0
    assert cli.run_kustodian("status", "app", "--watch").exit_code == 0
    assert tenant.list_names("ConfigMap") == {"a", "b"}
    assert "no plan awaiting approval" in cli.run_kustodian("approve", "app", "--yes").stderr


def test_suspended_build_applies_nothing_until_resumed(cli, tenant, repo):
    repo.commit({"a.yaml": make_config_map("a")})
    build = tenant.deploy(repo).wait_until_ready()

    assert cli.run_kustodian("suspend", "app").stdout == f"{tenant.name}/app suspended\n"
    build.push({"a.yaml": make_config_map("a", key="new")}).wait_until_observed()
    suspended_result = cli.run_kustodian("status", "app", "--watch")
    assert suspended_result.exit_code == 1 and "Suspended" in suspended_result.stdout
    assert tenant.get_config_map_data("a") == {"key": "value"}

    assert cli.run_shell("kubectl kustodian resume --all && kustodian status --watch").exit_code == 0
    assert tenant.get_config_map_data("a") == {"key": "new"}
