"""Objects that kubectl, Helm, Flux or Argo CD applied are adopted in place."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from devcluster.manifests import (
    add_annotations,
    get_main_container,
    make_config_map,
    make_deployment,
    make_service,
    merge_metadata,
)
from devcluster.polling import wait_until
from devcluster.repository import encode_content

FLUX_LABELS = {"kustomize.toolkit.fluxcd.io/name": "apps", "kustomize.toolkit.fluxcd.io/namespace": "flux"}


def apply_with_kubectl(tenant, objects):
    tenant.run_kubectl("apply", "-f", "-", input=encode_content(objects).decode())


def apply_with_server_side_kubectl(tenant, objects):
    for manifest in objects:
        tenant.apply(manifest, "kubectl")


def install_with_helm(tenant, objects):
    with tempfile.TemporaryDirectory() as home_directory:
        chart = Path(home_directory, "app")
        (chart / "templates").mkdir(parents=True)
        (chart / "Chart.yaml").write_bytes(
            encode_content({"apiVersion": "v2", "name": "app", "version": "1.0.0"})
        )
        (chart / "templates/all.yaml").write_bytes(encode_content(objects))
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": home_directory,
            "KUBECONFIG": str(tenant.kubeconfig),
        }
        subprocess.run(["helm", "install", "-n", tenant.name, "app", chart], env=environment, check=True)


def apply_as_flux(tenant, objects):
    for manifest in objects:
        tenant.apply(merge_metadata(manifest, labels=FLUX_LABELS), "kustomize-controller")


def apply_as_argo_cd(tenant, objects):
    tracked_manifests = [
        add_annotations(manifest, {"argocd.argoproj.io/tracking-id": "app"}) for manifest in objects
    ]
    tenant.run_kubectl(
        "apply",
        "--field-manager=argocd-controller",
        "-f",
        "-",
        input=encode_content(tracked_manifests).decode(),
    )


def make_app_manifests(*variables, **settings):
    return [
        make_deployment("web", container={"env": list(variables)}),
        make_service("web"),
        make_config_map("a", **settings),
    ]


@pytest.mark.parametrize(
    "install",
    [apply_with_kubectl, apply_with_server_side_kubectl, install_with_helm, apply_as_flux, apply_as_argo_cd],
)
def test_adopted_objects_keep_their_uids_and_pods_and_receive_updates(tenant, repo, kubelet, install):
    def list_uids():
        kinds = ("Deployment", "Service", "ConfigMap", "ReplicaSet", "Pod")
        return {item["metadata"]["uid"] for kind in kinds for item in tenant.list(kind)}

    manifests = make_app_manifests(
        {"name": "MODE", "value": "a"}, {"name": "OLD", "value": "b"}, kept="1", old="1"
    )
    install(tenant, manifests)
    wait_until(lambda: kubelet.started_pods)
    original_uids, template = list_uids(), tenant.get("Deployment", "web")["spec"]["template"]
    repo.commit({"all.yaml": manifests})

    build = tenant.deploy(repo).wait_until_ready()
    assert list_uids() == original_uids
    assert tenant.get("Deployment", "web")["spec"]["template"] == template

    referenced_variable = {"name": "MODE", "valueFrom": {"configMapKeyRef": {"name": "a", "key": "kept"}}}
    build.push({"all.yaml": make_app_manifests(referenced_variable, kept="1")}).wait_until_ready()
    assert get_main_container(tenant.get("Deployment", "web"))["env"] == [referenced_variable]
    assert tenant.get_config_map_data("a") == {"kept": "1"}


@pytest.mark.parametrize(
    ("desired_data", "field"),
    [({"colour": "red", "size": "9"}, "data.colour"), ({"colour": "blue"}, "data.size")],
)
def test_adoption_that_changes_a_live_value_awaits_approval_and_lists_the_field(
    tenant, repo, operator, desired_data, field
):
    apply_as_flux(tenant, [make_config_map("differs", colour="blue", size="9"), make_config_map("same")])
    repo.commit({"all.yaml": [make_config_map("differs", **desired_data), make_config_map("same")]})
    audit = operator.start_audit(tenant.name)

    build = tenant.deploy(repo)

    build.wait_for_reason("AwaitingApproval")
    changes = {entry["name"]: entry.get("fields") for entry in build.status["plan"]["change"]}
    assert changes["differs"] == [field] and not changes.get("same")
    assert not audit.get_managed_writes()

    build.approve().wait_until_ready()
    assert tenant.get_config_map_data("differs") == desired_data


def test_adoption_with_an_equivalent_value_needs_no_approval(tenant, repo):
    def make_web_deployment(cpu, **container):
        return make_deployment("web", container={"resources": {"limits": {"cpu": cpu}}, **container})

    apply_as_flux(tenant, [make_web_deployment("500m", imagePullPolicy="IfNotPresent")])
    template = tenant.get("Deployment", "web")["spec"]["template"]
    repo.commit({"web.yaml": make_web_deployment(0.5)})

    tenant.deploy(repo, wait=False).wait_until_ready()

    assert tenant.get("Deployment", "web")["spec"]["template"] == template


def test_drift_status_names_the_previous_tool_that_still_writes(tenant, repo):
    apply_as_flux(tenant, [make_config_map("a")])
    repo.commit({"a.yaml": make_config_map("a")})
    build = tenant.deploy(repo).wait_until_ready()

    apply_as_flux(tenant, [make_config_map("a")])

    wait_until(
        lambda: [entry["manager"] for entry in build.status.get("drifted", [])] == ["kustomize-controller"]
    )
