"""The files that `kustodian init` writes are deployed by the steps that it prints."""

import json
import os
import re
import secrets
import subprocess

import pytest

from devcluster.build import BuildHandle
from devcluster.cluster import ClusterClient
from devcluster.encryption import AgeKey
from devcluster.kubelet import Kubelet
from devcluster.manifests import decode_secret_data, make_config_map
from devcluster.operator_process import KUSTODIAN_EXECUTABLE, SHARD_LABEL
from devcluster.polling import wait_until


@pytest.fixture
def name():
    return f"shop-{secrets.token_hex(3)}"


@pytest.fixture
def run_shell(cluster, repo, tmp_path):
    """Return a function that runs a command in `repo` as an administrator without decryption keys."""

    def run_command(command, **extra_environment):
        path = f"{KUSTODIAN_EXECUTABLE.parent}{os.pathsep}{os.environ['PATH']}"
        environment = {
            "PATH": path,
            "HOME": str(tmp_path),
            "KUBECONFIG": str(cluster.kubeconfig),
            **extra_environment,
        }
        result = subprocess.run(command, shell=True, cwd=repo.path, env=environment, capture_output=True)
        assert result.returncode == 0, (result.stdout + result.stderr).decode()
        assert b"Warning" not in result.stderr
        return result.stdout.decode()

    return run_command


@pytest.fixture
def init_project(run_shell, repo, name, operator, shard):
    """Return a function that scaffolds builds for this test's shard, and follows the printed steps."""
    repo.run_git("remote", "add", "origin", repo.url)

    def run_init(arguments, **environment):
        output = json.loads(run_shell(f"kustodian init --name={name} -o json {arguments}", **environment))
        for file in (repo.path / path for path in output["files"] if path.endswith("/build.yaml")):
            labels = f'metadata:\n  labels: {{{SHARD_LABEL}: "{shard}"}}\n'
            content = file.read_text().replace("track: {}", "track: {interval: 1s}")
            file.write_text(content.replace("metadata:\n", labels))
        repo.commit()
        for step in output["nextSteps"]:
            if command := re.search(": ((?:kubectl|kustodian) .*)", step):
                run_shell(command[1])
        return repo.commit()

    yield run_init
    # A tracked build would keep polling the repository of this test.
    for file in sorted(repo.path.glob("cluster/*/build.yaml"), key=lambda file: file.parent.name != name):
        run_shell(f"""kubectl patch -f {file} --type=merge --patch='{{"spec": {{"suspend": true}}}}'""")


def test_app_pattern_deploys_each_environment_with_its_secret(init_project, cluster, operator, name):
    key = AgeKey()
    (operator.keys_dir / f"{name}-production.agekey").write_text(key.identity)
    production_client = ClusterClient(cluster.kubeconfig, f"{name}-production")

    init_project("--pattern=app", SOPS_AGE_KEY=key.identity)

    with Kubelet(production_client, production_client.namespace) as kubelet:
        BuildHandle(production_client, name).wait_until_ready()
    assert len(decode_secret_data(production_client.get("Secret", name))["API_TOKEN"]) > 32
    assert {"secretRef": {"name": name}} in kubelet.started_pods[0]["spec"]["containers"][0]["envFrom"]
    BuildHandle(ClusterClient(cluster.kubeconfig, f"{name}-staging"), name).wait_for_reason(
        "BuildFailed", key.recipient
    )


def test_addon_pattern_follows_its_channel_with_least_privilege(init_project, run_shell, cluster, repo, name):
    init_project("--pattern=addon")
    system_client = ClusterClient(cluster.kubeconfig, f"{name}-system")
    build = BuildHandle(system_client, name, repo)

    with Kubelet(system_client, system_client.namespace):
        build.wait_until_ready()
        run_shell(
            f"cd addons/{name} && cp -r versions/0.1.0 versions/0.2.0 && "
            "sed -i.old s/0.1.0/0.2.0/ versions/0.2.0/kustomization.yaml channels/stable/kustomization.yaml"
        )
        build.wait_for_commit(repo.commit())
    assert system_client.get("Deployment", name)["metadata"]["labels"]["app.kubernetes.io/version"] == "0.2.0"
    assert (
        system_client.get("ClusterRoleBinding", f"{name}-addon")["subjects"][0]["namespace"]
        == system_client.namespace
    )
    build.delete()
    assert not system_client.find("ClusterRole", f"{name}-addon")
    (repo.path / f"cluster/{name}-system/build.yaml").unlink()


def test_cluster_pattern_deploys_merges_to_staging_and_keeps_the_production_pin(
    init_project, run_shell, cluster, repo, git_server, name
):
    def get_build(namespace, build_name):
        client = ClusterClient(cluster.kubeconfig, namespace)
        wait_until(lambda: client.find("KustomizeBuild", build_name), f"the build in {namespace}")
        return BuildHandle(client, build_name)

    def list_changed_builds():
        command = f"kustodian diff -f cluster/{name}/build.yaml --to . -o json || test $? = 1"
        return [item["namespace"] for item in json.loads(run_shell(command))["items"] if item["objects"]]

    team_repository = git_server.create_repository("team")
    team_commit = team_repository.commit({"a.yaml": make_config_map("a")})
    with Kubelet(cluster, excluded_namespaces=f"(?!{name}-).*"):
        promotion = init_project(f"--pattern=cluster,app --set=root_namespace={name}")
        root = get_build(name, "root").wait_for_commit(promotion)
        staging, production = (get_build(f"{name}-{suffix}", name) for suffix in ("staging", "production"))
        production_commit = production.pinned_commit
        assert list_changed_builds() == []

        run_shell(f"sed -i.old s/LOG_LEVEL=info/LOG_LEVEL=debug/ apps/{name}/base/kustomization.yaml")
        assert list_changed_builds() == [f"{name}-staging"]
        staging.wait_for_commit(repo.commit())

        init_project(f"--name={name}-blog")
        init_project(f"--pattern=tenant --name={name}-team --set=repository={team_repository.url}")
        get_build(f"{name}-team", f"{name}-team").wait_for_commit(team_commit)
        get_build(f"{name}-blog-production", f"{name}-blog").wait_until_ready()
        root.wait_until_ready()

    assert production.pinned_commit == production_commit
    assert production_commit in (repo.path / f"cluster/{name}-production/build.yaml").read_text()


def test_plugin_pattern_installs_as_a_package(run_shell, tmp_path):
    run_shell(
        f"kustodian init --pattern=plugin --name=team-label && pip install --quiet --target={tmp_path}/site ."
    )

    run_shell("kustodian build example | grep 'team: payments'", PYTHONPATH=str(tmp_path / "site"))
