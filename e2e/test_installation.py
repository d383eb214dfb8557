"""Runs docs/install.md step by step. The operator is a local process here; e2e_pods/ runs its pods."""

import shutil

import pytest

from devcluster import ROOT
from devcluster.doc_examples import read_examples, run_examples
from devcluster.encryption import AgeKey
from devcluster.kubelet import Kubelet
from devcluster.manifests import get_main_container, make_config_map, make_deployment, make_service_account
from devcluster.operator_pods import INSTALL_PAGE as PAGE
from devcluster.operator_pods import OperatorPods


@pytest.fixture
def installation(cluster, repo):
    """A client for the operator's namespace, after the documented installation from `repo`."""
    for directory in ("crds", "deploy", "examples/tenant"):
        shutil.copytree(ROOT / directory, repo.path / directory)
    repo.commit(
        {
            "install/kustomization.yaml": read_examples(PAGE, "yaml", "Install")[0],
            "shard/kustomization.yaml": read_examples(PAGE, "yaml", "Shards")[0],
            "team-a.agekey": AgeKey().identity,
        }
    )
    with Kubelet(cluster):
        for heading in ("Install", "Add a tenant", "Mount keys"):
            run_examples(PAGE, heading, cluster, repo.path)
        yield OperatorPods(cluster)


@pytest.mark.own_cluster
def test_operator_adopts_and_upgrades_itself_and_uninstall_keeps_workloads(
    installation, tenant, repo, git_server
):
    def get_operator_image():
        return get_main_container(installation.get("Deployment", "kustodian"))["image"]

    def make_install_files(old, new):
        return {"install/kustomization.yaml": read_examples(PAGE, "yaml", "Install")[0].replace(old, new)}

    pod_names = installation.list_names("Pod")
    self_build = installation.deploy_self_management(repo).wait_until_ready()
    assert installation.list_names("Pod") == pod_names

    self_build.push(make_install_files("newName", "newTag: 0.2.0\n    newName")).wait_until_ready()
    assert get_operator_image() == "registry.example.com/kustodian:0.2.0"
    self_build.push(make_install_files("newName", "newTag: broken\n    newName")).update(
        timeout="3s"
    ).wait_for_reason("RolledBack")
    assert get_operator_image() == "registry.example.com/kustodian:0.2.0"

    shop_repository = git_server.create_repository("shop")
    shop_repository.commit({"web.yaml": make_deployment("web")})
    tenant.deploy(shop_repository).wait_until_ready()
    workload = tenant.get_uid("Deployment", "web"), tenant.list_names("Pod")

    run_examples(PAGE, "Uninstall", installation, repo.path)

    assert installation.list_remaining_objects() == []
    assert (tenant.get_uid("Deployment", "web"), tenant.list_names("Pod")) == workload


@pytest.mark.own_cluster
def test_only_named_service_accounts_are_impersonated_and_uninstall_needs_no_operator(
    installation, operator, tenant, repo
):
    repo.commit(
        {"app/settings.yaml": make_config_map("settings"), "other/more.yaml": make_config_map("more")}
    )
    tenant.apply(make_service_account("robot"))
    tenant.run_kubectl(
        "create", "rolebinding", "robot", "--clusterrole=admin", f"--serviceaccount={tenant.name}:robot"
    )

    tenant.deploy(repo, "other", "other", serviceAccountName="robot").wait_for_failure(
        "grant the operator permission to impersonate"
    )
    tenant.deploy(repo, "app", "app").wait_until_ready()
    assert (
        "Warning"
        not in installation.run_kubectl("apply", "--dry-run=server", "-k", repo.path / "shard").stderr
    )

    operator.kill()
    installation.delete("CustomResourceDefinition", "kustomizebuilds.kustodian.dev")
    for heading in ("If the operator is no longer running", "Uninstall"):
        run_examples(PAGE, heading, installation, repo.path)

    assert installation.list_remaining_objects() == []
    assert tenant.list_names("ConfigMap") == {"settings"}
