"""Runs examples/cluster/README.md: migration from Flux, a promotion, and a restore to a new control plane."""

import os
import re
import shutil
import subprocess

import pytest
import yaml

from devcluster import ROOT, backup
from devcluster import doc_examples as manual
from devcluster.build import BUILD_KIND, BuildHandle
from devcluster.cluster import ClusterClient
from devcluster.control_plane import ControlPlane
from devcluster.encryption import AgeKey
from devcluster.kubelet import Kubelet
from devcluster.manifests import decode_secret_data, merge_metadata
from devcluster.operator_process import KUSTODIAN_EXECUTABLE, OperatorProcess
from devcluster.polling import wait_until
from devcluster.repository import build_git_environment

README = "examples/cluster/README.md"
BUILD_NAMES = ("root", "infrastructure", "shop", "billing")
VARIABLES = {"REGION": "eu-west", "SHOP_REPLICAS": "2", "CURRENCY": "EUR"}
APPLICATION_KINDS = ("ConfigMap", "Secret", "PersistentVolumeClaim", "Service", "Deployment", "Database")
# Like Velero, the backup excludes finished Jobs.
BACKUP_KINDS = (
    *("Namespace", "CustomResourceDefinition", "StorageClass", "ServiceAccount"),
    *("ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"),
    *APPLICATION_KINDS,
    *("KustomizeInventory", BUILD_KIND),
)


def run_shell(script, repo, **variables):
    environment = (
        build_git_environment() | {"PATH": f"{KUSTODIAN_EXECUTABLE.parent}:{os.environ['PATH']}"} | variables
    )
    environment["HOME"] = str(repo.path.parent)
    command = ["bash", "-euo", "pipefail", "-c", script]
    return subprocess.check_output(command, cwd=repo.path, env=environment, text=True)


def commit_example(repo, key):
    shutil.copytree(ROOT / "examples/cluster", repo.path, dirs_exist_ok=True)
    for file in repo.path.glob("clusters/production/*.yaml"):
        file.write_text(file.read_text().replace("https://git.example.com/platform/cluster.git", repo.url))
    (encrypt_script,) = manual.read_examples(README, "sh", "Setup")
    run_shell(encrypt_script, repo, PASSWORD="hunter2", RECIPIENT=key.recipient)
    repo.commit()


def apply_as_flux(cluster, repo, key):
    login = run_shell("sops decrypt apps/shop/login.sops.yaml", repo, SOPS_AGE_KEY=key.identity)
    for path in ("infrastructure", "apps/shop", "apps/billing"):
        rendered = run_shell(f"kustomize build {path}", repo)
        labels = {"name": path.rpartition("/")[2], "namespace": "flux-system"}
        labels = {f"kustomize.toolkit.fluxcd.io/{name}": value for name, value in labels.items()}
        for manifest in yaml.safe_load_all(
            re.sub(r"\$\{(\w+).*?\}", lambda name: VARIABLES[name[1]], rendered)
        ):
            if manifest.pop("sops", None):
                manifest["data"] = yaml.safe_load(login)["data"]
            cluster.apply(merge_metadata(manifest, labels=labels), "kustomize-controller")


def deploy_head(cluster, repo, key):
    pin_children_script, apply_root_script = manual.read_examples(README, "sh", "Deploy a commit")
    run_shell(pin_children_script, repo, SOPS_AGE_KEY=key.identity)
    repo.commit(message="Pin the children")
    run_shell(apply_root_script, repo, KUBECONFIG=str(cluster.kubeconfig))


def wait_until_builds_ready(cluster):
    for name in BUILD_NAMES:
        BuildHandle(ClusterClient(cluster.kubeconfig, "platform"), name).wait_until_ready()


def snapshot_objects(cluster, kinds=APPLICATION_KINDS):
    """Map the kind, name and UID of each application object of `kinds` to its pod template."""
    return {
        (item["kind"], item["metadata"]["name"], item["metadata"]["uid"]): item.get("spec", {}).get(
            "template"
        )
        for namespace in ("shop", "billing")
        for item in backup.back_up_objects(cluster, kinds, namespace)
        if item["metadata"]["name"] != "kube-root-ca.crt"
    }


def list_started_images(kubelet):
    return [pod["spec"]["containers"][0]["image"].rpartition("/")[2] for pod in kubelet.started_pods]


@pytest.mark.own_cluster
def test_cluster_migrates_from_flux_upgrades_and_is_restored_to_a_new_control_plane(
    control_plane, cluster, operator, repo, tmp_path
):
    key = AgeKey()
    (operator.keys_dir / "platform.agekey").write_text(key.identity)
    commit_example(repo, key)
    all_kinds = (*APPLICATION_KINDS, "Job", "Pod")

    with Kubelet(cluster) as kubelet:
        apply_as_flux(cluster, repo, key)
        wait_until(lambda: len(kubelet.started_pods) == 4)
        flux_snapshot = snapshot_objects(cluster, all_kinds)

        deploy_head(cluster, repo, key)
        wait_until_builds_ready(cluster)
        assert snapshot_objects(cluster, all_kinds) == flux_snapshot

        name = "apps/shop/kustomization.yaml"
        repo.commit({name: (repo.path / name).read_text().replace("1.0.0", "1.1.0")})
        deploy_head(cluster, repo, key)
        wait_until_builds_ready(cluster)
        assert list_started_images(kubelet)[4:] == ["shop-migrations:1.1.0", "shop:1.1.0", "shop:1.1.0"]

    operator.wait_until_idle()
    backup_objects = backup.back_up_objects(cluster, BACKUP_KINDS, "")
    operator.kill()
    control_plane.stop()

    with (
        ControlPlane(tmp_path / "second") as second_control_plane,
        Kubelet(second_control_plane.cluster) as kubelet,
    ):
        backup.restore_objects(second_control_plane.cluster, backup_objects)
        restored_snapshot = snapshot_objects(second_control_plane.cluster)
        operator = OperatorProcess(second_control_plane.cluster, tmp_path / "second-operator")
        (operator.keys_dir / "platform.agekey").write_text(key.identity)
        audit = operator.start_audit()
        with operator:
            wait_until_builds_ready(second_control_plane.cluster)
            operator.wait_until_idle(idle_seconds=2)

        assert snapshot_objects(second_control_plane.cluster) == restored_snapshot
        assert not [request for request in audit.get_managed_writes() if request.verb == "delete"]
        assert sorted(list_started_images(kubelet)) == ["billing:2.3.0", "shop:1.1.0", "shop:1.1.0"]
        assert decode_secret_data(second_control_plane.cluster.get("Secret", "login", "shop")) == {
            "PASSWORD": "hunter2"
        }
