"""The directives of Flux, Argo CD and Helm are honored, since one may be a database's only protection."""

import pytest

from devcluster.manifests import (
    add_annotations,
    make_config_map,
    make_deployment,
    make_immutable_config_map,
    merge_metadata,
)
from devcluster.polling import assert_remains_true, wait_until

FLUX_GROUP = "kustomize.toolkit.fluxcd.io"


def add_labels(manifest, labels):
    return merge_metadata(manifest, labels=labels)


PROTECTED_MANIFESTS = [
    add_annotations(make_config_map("flux-annotation"), {f"{FLUX_GROUP}/prune": "disabled"}),
    add_labels(make_config_map("flux-label"), {f"{FLUX_GROUP}/prune": "disabled"}),
    add_annotations(
        make_config_map("argo-prune"), {"argocd.argoproj.io/sync-options": "Validate=false, Prune=false"}
    ),
    add_annotations(make_config_map("argo-delete"), {"argocd.argoproj.io/sync-options": "Delete=false"}),
    add_annotations(make_config_map("helm"), {"helm.sh/resource-policy": "keep"}),
]
PROTECTED_NAMES = {manifest["metadata"]["name"] for manifest in PROTECTED_MANIFESTS}


def test_protected_objects_are_retained_after_removal_from_the_render(tenant, repo):
    repo.commit(
        {"a.yaml": make_config_map("a"), "old.yaml": [*PROTECTED_MANIFESTS, make_config_map("unprotected")]}
    )
    build = tenant.deploy(repo, prune="All").wait_until_ready()

    build.push({"old.yaml": None}).wait_until_ready()

    wait_until(lambda: "ConfigMap/unprotected" not in build.get_inventory_entries())
    assert tenant.list_names("ConfigMap") == {"a", *PROTECTED_NAMES}
    assert build.get_status_entries("retained") == {f"ConfigMap/{name}" for name in PROTECTED_NAMES}


def test_protected_objects_are_retained_after_build_deletion(tenant, repo):
    repo.commit({"all.yaml": [*PROTECTED_MANIFESTS, make_config_map("unprotected")]})

    tenant.deploy(repo, prune="All").wait_until_ready().delete()

    assert tenant.list_names("ConfigMap") == PROTECTED_NAMES


def test_protection_set_only_on_the_live_object_survives_adoption(tenant, repo):
    for manifest in PROTECTED_MANIFESTS:
        tenant.apply(manifest, "kustomize-controller")
    repo.commit({"all.yaml": [make_config_map(name) for name in sorted(PROTECTED_NAMES)]})

    tenant.deploy(repo).wait_until_ready().delete()

    assert tenant.list_names("ConfigMap") == PROTECTED_NAMES


@pytest.mark.parametrize("add_metadata", [add_annotations, add_labels])
def test_flux_directives_control_updates_and_recreation(tenant, repo, add_metadata):
    def make_manifests(value):
        return [
            add_metadata(make_config_map("once", key=value), {f"{FLUX_GROUP}/ssa": "IfNotPresent"}),
            add_metadata(make_config_map("ignored", key=value), {f"{FLUX_GROUP}/ssa": "Ignore"}),
            add_metadata(make_immutable_config_map("forced", key=value), {f"{FLUX_GROUP}/force": "enabled"}),
            make_config_map("paused", key=value),
        ]

    repo.commit({"all.yaml": make_manifests("old")})
    build = tenant.deploy(repo).wait_until_ready()
    tenant.patch(
        "ConfigMap", "paused", add_metadata({"metadata": {}}, {f"{FLUX_GROUP}/reconcile": "disabled"})
    )

    build.push({"all.yaml": make_manifests("new")}).wait_until_ready()

    values = {name: tenant.get_config_map_data(name)["key"] for name in tenant.list_names("ConfigMap")}
    assert values == {"once": "old", "paused": "old", "forced": "new"}
    build.delete()
    assert "paused" in tenant.list_names("ConfigMap")


def test_argo_cd_sync_wave_orders_the_rollout(tenant, repo, kubelet):
    first_wave = add_annotations(make_deployment("db", "db:slow"), {"argocd.argoproj.io/sync-wave": "-1"})
    repo.commit({"all.yaml": [make_config_map("later"), first_wave]})

    build = tenant.deploy(repo)
    build.wait_for_reason("Progressing", "db")
    assert_remains_true(lambda: not tenant.list_names("ConfigMap"))

    kubelet.release("db:slow")
    build.wait_until_ready()
    assert tenant.list_names("ConfigMap") == {"later"}


def test_merge_directive_keeps_fields_added_with_kubectl(tenant, repo):
    directives = {
        "flux": {f"{FLUX_GROUP}/ssa": "Merge"},
        "own": {"kustodian.dev/apply": "merge"},
        "plain": {},
    }

    def make_files(value):
        return {
            f"{name}.yaml": add_annotations(make_config_map(name, key=value), annotations)
            for name, annotations in directives.items()
        }

    repo.commit(make_files("1"))
    build = tenant.deploy(repo).wait_until_ready()
    for name in directives:
        tenant.run_kubectl("patch", "configmap", name, "--type=merge", "-p", '{"data": {"manual": "x"}}')
    wait_until(lambda: tenant.get("ConfigMap", "plain")["data"] == {"key": "1"})

    build.push(make_files("2")).wait_until_ready()

    for name in ("flux", "own"):
        assert tenant.get("ConfigMap", name)["data"] == {"key": "2", "manual": "x"}
