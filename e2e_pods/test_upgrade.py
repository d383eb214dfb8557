"""Failover, self-managed upgrade and uninstallation of the operator's Deployment."""

import shutil

from devcluster import ROOT
from devcluster.doc_examples import run_examples
from devcluster.image import OPERATOR_IMAGE, PLUGINS_IMAGE
from devcluster.manifests import get_main_container, make_config_map, make_deployment
from devcluster.operator_pods import ALLOW_TEST_SERVERS_PATCH, INSTALL_PAGE


def test_standby_takes_over_from_a_deleted_leader(operator, tenant, repo):
    repo.commit({"settings.yaml": make_config_map("settings", colour="red")})
    build = tenant.deploy(repo).wait_until_ready()

    operator.run_kubectl("delete", "pod", operator.find_leader())
    build.push({"settings.yaml": make_config_map("settings", colour="blue")}).wait_until_ready()

    assert tenant.get("ConfigMap", "settings")["data"] == {"colour": "blue"}
    operator.wait_until_rolled_out()


def test_kustodian_upgrades_itself_to_an_image_with_plugins(operator, tenant, repo, git_server):
    for directory in ("crds", "deploy"):
        shutil.copytree(ROOT / directory, repo.path / directory)
    installed = {"resources": ["../deploy"], "patches": [ALLOW_TEST_SERVERS_PATCH]}
    repo.commit({"install/kustomization.yaml": installed})
    pods = operator.list_names("Pod")
    operator_build = operator.deploy_self_management(repo).wait_until_ready()
    assert operator.list_names("Pod") == pods
    demo = git_server.create_repository("demo")
    demo.commit_directory(ROOT / "examples/plugins/demo")
    build = tenant.deploy(demo, wait=False, overlay={"namespace": tenant.name})
    build.wait_for_reason("BuildFailed", "GrafanaDashboards")

    name, tag = PLUGINS_IMAGE.split(":")
    upgraded = installed | {"images": [{"name": "kustodian", "newName": name, "newTag": tag}]}
    operator_build.push({"install/kustomization.yaml": upgraded}).wait_until_ready(timeout=240)

    assert get_main_container(operator.get("Deployment", "kustodian"))["image"] == PLUGINS_IMAGE
    assert len(build.wait_until_ready().status["plugins"]) == 3
    operator_build.delete()


def test_uninstall_finishes_and_leaves_pods_running(operator, tenant, repo):
    repo.commit(
        {"idle.yaml": make_deployment("idle", OPERATOR_IMAGE, {"command": ["tini", "sleep", "infinity"]})}
    )
    tenant.deploy(repo).wait_until_ready()
    [original_pod] = tenant.list("Pod")

    run_examples(INSTALL_PAGE, "Uninstall", operator)

    assert operator.list_remaining_objects() == []
    assert tenant.list("Pod") == [original_pod]
