"""The API server and the models must validate and default a spec identically."""

import pytest

from devcluster import ROOT
from devcluster.cluster import ApiError
from kustodian.api.build import KustomizeBuild
from kustodian.errors import BuildError

URL = "https://git.example.com/shop.git"
SOURCE = {"url": URL, "commit": "a" * 40}

INVALID_SPECS = {
    "upper-case commit": ({"source": SOURCE | {"commit": "A" * 40}}, "kustodian pin"),
    "commit and a line break": ({"source": SOURCE | {"commit": "a" * 40 + "\n"}}, "full commit"),
    "password in the URL": ({"source": SOURCE | {"url": "https://ci:p@ss@example.com:8443/a"}}, "secretRef"),
    "empty ServiceAccount name": ({"serviceAccountName": ""}, "name of a Kubernetes object"),
    "ServiceAccount of another namespace": (
        {"serviceAccountName": "kube-system:admin"},
        "serviceAccountName",
    ),
    "path as a Secret's name": ({"decryption": {"secretRef": {"name": "../keys"}}}, "secretRef.name"),
    "pin without commit or sha256": ({"source": SOURCE | {"pins": [{"url": URL}]}}, "either commit"),
    "pin with commit and sha256": (
        {"source": SOURCE | {"pins": [SOURCE | {"sha256": "b" * 64}]}},
        "not both",
    ),
    "duration in days": ({"timeout": "1d"}, "duration such as"),
    "prune as in Flux": ({"prune": True}, "prune"),
    "dotted path": ({"ignore": [{"paths": ["spec.replicas"]}]}, "paths"),
    "number as a variable": ({"substitute": {"vars": {"N": 3}}}, "vars.N"),
    "unknown field": ({"interval": "1m"}, "interval"),
}


def make_build_manifest(spec):
    return {
        "apiVersion": "kustodian.dev/v1alpha1",
        "kind": "KustomizeBuild",
        "metadata": {"name": "shop"},
        "spec": {"source": SOURCE, "serviceAccountName": "deployer", **spec},
    }


def create_with_dry_run(cluster, build):
    path = cluster.build_path("KustomizeBuild")
    return cluster.request("POST", path, build, dryRun="All", fieldValidation="Strict")


@pytest.mark.parametrize("case", INVALID_SPECS)
def test_api_server_and_models_reject_the_same_specs(cluster, case):
    spec, expected_message = INVALID_SPECS[case]
    with pytest.raises(ApiError, match=expected_message):
        create_with_dry_run(cluster, make_build_manifest(spec))
    with pytest.raises(BuildError, match=expected_message):
        KustomizeBuild.parse_strict(make_build_manifest(spec))


def test_api_server_requires_a_commit_or_track(cluster):
    with pytest.raises(ApiError, match=r"commit is required unless spec\.track is set"):
        create_with_dry_run(cluster, make_build_manifest({"source": {"url": URL}}))
    stored = create_with_dry_run(cluster, make_build_manifest({"source": {"url": URL}, "track": {}}))
    assert stored["spec"]["track"] == {"interval": "1m"}
    assert "commit" not in KustomizeBuild.parse(stored).spec.source.to_api_dict()


def test_api_server_and_models_apply_the_same_defaults(cluster):
    overlay = {"images": [{"name": "app", "newTag": "2"}]}
    manifest = make_build_manifest(
        {"overlay": overlay, "substitute": {"from": [{"kind": "Secret", "name": "a"}]}}
    )
    stored = create_with_dry_run(cluster, manifest)
    assert stored["spec"]["prune"] == "Safe"
    assert KustomizeBuild.parse(stored).spec == KustomizeBuild.parse_strict(manifest).spec


@pytest.mark.parametrize("flag", ["--filename", "--kustomize"])
def test_kubectl_applies_the_crd_directory(cluster, flag):
    output = cluster.run_kubectl("apply", "--dry-run=server", flag, ROOT / "crds").stdout
    assert len(output.splitlines()) == 3
