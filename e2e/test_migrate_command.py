"""`kustodian migrate` reads the cluster, and its script hands running applications over in place.

Neither old controller runs. Their objects are applied with the field managers and metadata that they use.
"""

import pytest
import yaml

from devcluster.build import BuildHandle
from devcluster.cli_runner import CliRunner
from devcluster.cluster import ClusterClient
from devcluster.manifests import make_config_map, make_crd, make_deployment, make_object, merge_metadata
from devcluster.polling import wait_until

FLUX_GROUP = "kustomize.toolkit.fluxcd.io"
GROUPS = {
    "Kustomization": FLUX_GROUP,
    "GitRepository": "source.toolkit.fluxcd.io",
    "Application": "argoproj.io",
    "ApplicationSet": "argoproj.io",
}
CHART_FILES = {
    "chart/Chart.yaml": {"apiVersion": "v2", "name": "chart", "version": "1.0.0"},
    "chart/templates/web.yaml": yaml.safe_dump(make_deployment("{{ .Release.Name }}", "{{ .Values.image }}")),
}


def make_old_object(tenant, kind, name, **spec):
    return merge_metadata(make_object(f"{GROUPS[kind]}/v1", kind, name, spec=spec), namespace=tenant.name)


def install_crds(tenant):
    for kind, group in GROUPS.items():
        crd, plural = make_crd(group, kind), f"{kind.lower()}s".replace("ys", "ies")
        crd["metadata"]["name"], crd["spec"]["names"]["plural"] = f"{plural}.{group}", plural
        version = crd["spec"]["versions"][0]
        version["schema"]["openAPIV3Schema"] = {
            "type": "object",
            "x-kubernetes-preserve-unknown-fields": True,
        }
        del version["subresources"]
        tenant.apply(crd)
        tenant.run_kubectl("wait", "--for=condition=Established", f"crd/{plural}.{group}")


def wait_for_garbage_collector(tenant):
    """Wait until it has discovered the new kinds. Before that, it may delete orphaned dependents."""
    owner = {"apiVersion": "argoproj.io/v1", "kind": "ApplicationSet", "name": "missing", "uid": "missing"}
    tenant.apply(merge_metadata(make_old_object(tenant, "Application", "probe"), ownerReferences=[owner]))
    wait_until(lambda: not tenant.find("Application", "probe"), timeout=90)


def deploy_as_flux(tenant, repo):
    """Commit and apply a root Kustomization that applies itself and a patched child."""
    source = make_old_object(tenant, "GitRepository", "git", url=repo.url, ref={"branch": "main"})
    common = {"prune": True, "sourceRef": {"kind": "GitRepository", "name": "git"}}
    child = make_old_object(
        tenant, "Kustomization", "flux", path="./flux", targetNamespace=tenant.name, **common
    )
    images = [{"name": "app", "newTag": "2"}]
    patch = yaml.safe_dump([{"op": "add", "path": "/spec/images", "value": images}])
    patches = [{"target": {"kind": "Kustomization", "name": "flux"}, "patch": patch}]
    root = make_old_object(tenant, "Kustomization", "root", path="./root", patches=patches, **common)
    child["spec"] |= {"commonMetadata": {"labels": {"team": "a"}}, "force": True}
    commit = repo.commit({"root/old.yaml": [source, root, child], "flux/web.yaml": make_deployment("flux")})
    child["spec"]["images"] = images
    deployment = merge_metadata(make_deployment("flux", "app:2"), labels={"team": "a"})
    tenant.apply(deployment, "kustomize-controller")
    tenant.apply(source, "kustomize-controller")
    for manifest in (root, child):
        tenant.apply(
            manifest | {"status": {"lastAppliedRevision": f"main@sha1:{commit}"}}, "kustomize-controller"
        )


def deploy_as_argo_cd(tenant, repo):
    """Commit and apply a directory and a chart, whose Applications an ApplicationSet owns."""
    files = {"plain/web.yaml": make_deployment("plain"), "plain/unused/a.yaml": make_config_map("unused")}
    commit = repo.commit(files | CHART_FILES)
    owner = tenant.apply(make_old_object(tenant, "ApplicationSet", "all"))
    reference = {
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": "all",
        "uid": owner["metadata"]["uid"],
    }
    for name, options in {"plain": {}, "chart": {"helm": {"values": "image: app:1"}}}.items():
        application = make_old_object(
            tenant,
            "Application",
            name,
            source={"repoURL": repo.url, "path": name, **options},
            destination={"name": "in-cluster", "namespace": tenant.name},
            syncPolicy={"automated": {"prune": True, "selfHeal": True}},
        )
        application["status"] = {"sync": {"status": "Synced", "revision": commit}}
        finalizers = ["resources-finalizer.argocd.argoproj.io"]
        tenant.apply(merge_metadata(application, finalizers=finalizers, ownerReferences=[reference]))
        tenant.apply(make_deployment(name), "argocd-controller")


def snapshot_workloads(tenant):
    return {
        item["metadata"]["uid"]: item["spec"].get("template")
        for kind in ("Deployment", "ReplicaSet", "Pod")
        for item in tenant.list(kind)
    }


@pytest.mark.own_cluster  # The CRDs of both tools, and the builds, have fixed names.
def test_printed_script_hands_over_running_applications(tenant, repo, kubelet, cluster, tmp_path):
    install_crds(tenant)
    deploy_as_flux(tenant, repo)
    wait_for_garbage_collector(tenant)
    deploy_as_argo_cd(tenant, repo)
    wait_until(lambda: len(kubelet.started_pods) == 3)
    workloads, cli = snapshot_workloads(tenant), CliRunner(tmp_path / "home", cluster.kubeconfig)
    repo.commit({"plain/web.yaml": make_deployment("plain", "app:9")}, "A change that is not deployed")
    old_objects = [tenant.list(kind) for kind in GROUPS]

    result = cli.run_kustodian("migrate", "--pin")

    assert result.exit_code == 0, result.stderr
    assert [tenant.list(kind) for kind in GROUPS] == old_objects
    (cli.home / "kustodian.yaml").write_text(result.stdout)
    handover = cli.run_shell(result.stderr)
    assert handover.exit_code == 0, handover
    assert snapshot_workloads(tenant) == workloads
    assert [kind for kind in GROUPS if tenant.list(kind)] == ["GitRepository"]
    assert tenant.get_build("root").get_inventory_entries() == {"GitRepository/git"}
    builds = ClusterClient(cluster.kubeconfig, "kustodian-builds")
    for name in ("plain", "chart"):
        assert BuildHandle(builds, name).get_inventory_entries() == {f"Deployment/{name}"}

    # The root still renders after the old objects have left git.
    source = make_old_object(tenant, "GitRepository", "git", url=repo.url, ref={"branch": "main"})
    tenant.get_build("root").pin(repo.commit({"root/old.yaml": source})).wait_until_ready()
