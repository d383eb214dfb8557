"""Runs the examples of docs/delivery.md and docs/migrating.md."""

import json

import pytest

from devcluster.doc_examples import read_examples, run_examples, run_script
from devcluster.manifests import make_config_map, make_crd, make_deployment, make_object
from devcluster.polling import assert_remains_true

DELIVERY_PAGE, MIGRATION_PAGE = "docs/delivery.md", "docs/migrating.md"


def test_delivery_page_examples_succeed(tenant, repo, kubelet):
    (migration,) = read_examples(DELIVERY_PAGE, "yaml")
    repo.commit({"web.yaml": make_deployment("web"), "migrate.yaml": migration})
    build = tenant.deploy(repo, "shop", approval="Manual")
    build.wait_for_reason("AwaitingApproval")

    assert "migrate" in run_examples(DELIVERY_PAGE, "Approval", tenant)
    build.wait_until_ready()
    assert [pod["spec"]["containers"][0]["name"] for pod in kubelet.started_pods] == ["migrate", "main"]

    run_examples(DELIVERY_PAGE, "Drift", tenant)
    build.reconcile()
    assert_remains_true(lambda: tenant.get_deployment_image("web") == "shop:hotfix")


@pytest.mark.parametrize(
    ("script_index", "group", "kind", "manager"),
    [
        (0, "kustomize.toolkit.fluxcd.io", "Kustomization", "kustomize-controller"),
        (1, "argoproj.io", "Application", "argocd-controller"),
    ],
)
def test_migration_page_examples_transfer_ownership(
    tenant, repo, tmp_path, script_index, group, kind, manager
):
    tenant.apply(make_crd(group, kind, suspend="boolean", syncPolicy="object"))
    tenant.apply(make_object(f"{group}/v1", kind, "shop", spec={}))
    uid = tenant.apply(make_config_map("a"), manager)["metadata"]["uid"]
    repo.commit({"a.yaml": make_config_map("a")})
    (tmp_path / "kustomizebuild.yaml").write_text(json.dumps(tenant.make_build_manifest(repo, "shop")))

    run_script(read_examples(MIGRATION_PAGE, "sh", "Manual handover")[script_index], tenant, tmp_path)

    assert not tenant.list(kind)
    assert (
        tenant.get_build("shop").get_inventory_entries() == {"ConfigMap/a"}
        and tenant.get_uid("ConfigMap", "a") == uid
    )
