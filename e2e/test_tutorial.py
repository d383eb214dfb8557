"""Follows docs/tutorial.md on two empty control planes and a real Gitea."""

import json
from contextlib import ExitStack
from datetime import datetime, timedelta
from types import SimpleNamespace

import pytest

from devcluster import ROOT
from devcluster.build import BuildHandle
from devcluster.cli_runner import CliRunner
from devcluster.cluster import ClusterClient
from devcluster.control_plane import ControlPlane
from devcluster.doc_examples import read_examples
from devcluster.gitea import OWNER, Gitea
from devcluster.kubelet import Kubelet
from devcluster.mock_services import MockSlack
from devcluster.operator_process import OperatorProcess
from devcluster.polling import wait_until
from devcluster.process import LOOPBACK, find_free_port

SOAK_SECONDS = 4
STATUS_CONTEXT = "kustodian/staging"
HOOK_TOKEN = "hook-token"
# Staging polls so seldom that only the webhook can explain a deployment.
DURATIONS = {
    "interval: 1m": "interval: 1h",
    "interval: 15s": "interval: 1s",
    "soak: 1m": f"soak: {SOAK_SECONDS}s",
}


def write_merged_kubeconfig(path, clusters):
    """Write a kubeconfig to `path` that has a context for each of `clusters`, which are keyed by name."""
    merged = {"apiVersion": "v1", "kind": "Config", "clusters": [], "users": [], "contexts": []}
    for name, cluster in clusters.items():
        config = json.loads(cluster.kubeconfig.read_text())
        for section in ("clusters", "users"):
            merged[section].append(config[section][0] | {"name": name})
        merged["contexts"].append({"name": name, "context": {"cluster": name, "user": name}})
    path.write_text(json.dumps(merged))
    return path


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def prerequisites(stack, tmp_path):
    """What the tutorial asks for, and a CLI runner with its environment variables."""
    clusters = {
        name: stack.enter_context(ControlPlane(tmp_path / name)).cluster for name in ("staging", "production")
    }
    for cluster in clusters.values():
        stack.enter_context(Kubelet(cluster))
    gitea, slack = stack.enter_context(Gitea(tmp_path / "gitea")), stack.enter_context(MockSlack())
    repository = gitea.create_repository("deploy")
    cli = CliRunner(tmp_path / "home", write_merged_kubeconfig(tmp_path / "kubeconfig", clusters))
    (cli.home / "kustodian").symlink_to(ROOT)
    cli.env |= {
        "REPOSITORY": repository.url,
        "FORGE": "Gitea",
        "FORGE_USER": OWNER,
        "FORGE_TOKEN": gitea.token,
        "SLACK_URL": slack.url,
        "HOOK_TOKEN": HOOK_TOKEN,
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": "http.extraHeader",
        "GIT_CONFIG_VALUE_0": f"Authorization: token {gitea.token}",
    }
    return SimpleNamespace(clusters=clusters, gitea=gitea, slack=slack, repository=repository, cli=cli)


def run_section(cli, heading, directory="deploy"):
    script = "".join(read_examples("docs/tutorial.md", "sh", heading))
    for duration, replacement in DURATIONS.items():
        script = script.replace(duration, replacement)
    result = cli.run_shell(f"cd {directory}\n{script}")
    print(result.stdout)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def test_push_is_promoted_after_the_soak_and_a_broken_commit_reaches_no_cluster(
    prerequisites, stack, tmp_path
):
    cli, repository, slack = prerequisites.cli, prerequisites.repository, prerequisites.slack

    def get_head():
        return cli.run_shell("git -C deploy rev-parse HEAD").stdout.strip()

    def list_messages(title):
        return [request.document for request in slack.accepted if title in request.document["text"]]

    run_section(cli, "Install the operator", ".")
    # The control planes have no nodes, so a process replaces the pods of each operator.
    operators, clients, addresses = [], [], {}
    for name, cluster in prerequisites.clusters.items():
        addresses[name] = f"{LOOPBACK}:{find_free_port()}"
        operator = OperatorProcess(
            cluster, tmp_path / name / "operator", f"--webhook-listen={addresses[name]}"
        )
        operators.append(stack.enter_context(operator))
        clients.append(ClusterClient(cluster.kubeconfig, f"shop-{name}"))
    builds = [BuildHandle(client, "shop") for client in clients]
    production = builds[1]
    run_section(cli, "Create the repository", ".")
    run_section(cli, "Define the builds")
    run_section(cli, "Deploy")
    repository.add_webhook(f"http://{addresses['staging']}/hooks/shop-staging/shop", HOOK_TOKEN)

    assert "+   data.LOG_LEVEL: debug" in run_section(cli, "Push a change")
    promoted = get_head()
    (success_time,) = (
        datetime.fromisoformat(status["created_at"])
        for status in prerequisites.gitea.request("GET", f"/repos/{OWNER}/deploy/statuses/{promoted}")
        if status["status"] == "success"
    )
    (promotion_time,) = (
        datetime.fromisoformat(entry["time"])
        for entry in production.get()["metadata"]["managedFields"]
        if entry["manager"] == "kustodian-tracker" and "subresource" not in entry
    )
    assert promotion_time - success_time >= timedelta(seconds=SOAK_SECONDS)

    assert "servce.yaml" in run_section(cli, "Push a broken commit")
    broken = get_head()
    wait_until(lambda: "failure" in dict(repository.list_statuses(broken, STATUS_CONTEXT)), "a failed status")
    production.wait_for_tracking("AwaitingStatuses", broken[:7])
    wait_until(lambda: "servce.yaml" in str(list_messages("failed")), "the failure message")
    assert [(build.pinned_commit, build.reason) for build in builds] == [(promoted, "Succeeded")] * 2

    run_section(cli, "Recover")
    production.wait_for_tracking("Current")
    wait_until(lambda: list_messages("recovered"), "the recovery message")
    wait_until(
        lambda: (
            not any(client.get("KustomizeNotifier", "chat")["status"]["pendingEvents"] for client in clients)
        ),
        "all events to be sent",
    )
    assert [len(list_messages(title)) for title in ("failed", "recovered")] == [1, 1]
    assert [build.pinned_commit for build in builds] == [promoted] * 2
    assert not any("Traceback" in operator.read_log() for operator in operators)
