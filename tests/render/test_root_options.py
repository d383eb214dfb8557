"""`spec.overlayMode` and `spec.source.directory`."""

import pytest

from kustodian.api.spec import BuildSpec
from kustodian.engine.overlay_merge import merge_overlay
from kustodian.errors import BuildError
from kustodian.render.local import render_spec

HEADER = {"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization"}


def make_config_map(name):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}


def render_names(repo, files, directory=None, **spec):
    source = {"url": repo.url, "commit": repo.commit(files), "directory": directory}
    result = render_spec(BuildSpec.model_validate({"source": source, "serviceAccountName": "a", **spec}))
    return sorted(item["metadata"]["name"] for item in result.objects)


@pytest.mark.parametrize(("mode", "expected"), [(None, "new-old-a"), ("Merge", "new-a")])
def test_merged_prefix_replaces_that_of_the_path(repo, mode, expected):
    files = {"kustomization.yaml": {"resources": ["a.yaml"], "namePrefix": "old-"}}
    files["a.yaml"] = make_config_map("a")
    assert render_names(repo, files, overlay={"namePrefix": "new-"}, overlayMode=mode) == [expected]


@pytest.mark.parametrize(
    ("overlay", "expected"), [({"resources": ["a.yaml"]}, ["a"]), ({"namePrefix": "new-"}, []), ({}, [])]
)
def test_merge_accepts_root_with_only_api_version_and_kind(repo, overlay, expected):
    files = {"kustomization.yaml": HEADER, "a.yaml": make_config_map("a")}
    assert render_names(repo, files, overlay=overlay, overlayMode="Merge") == expected


@pytest.mark.parametrize(
    ("mode", "files"),
    [
        ("Layer", {"kustomization.yaml": HEADER}),
        ("Merge", {"kustomization.yaml": "{}"}),
        ("Merge", {"kustomization.yaml": {"resources": ["base"]}, "base/kustomization.yaml": HEADER}),
    ],
)
def test_other_empty_kustomization_is_rejected(repo, mode, files):
    with pytest.raises(BuildError, match="the kustomization is empty"):
        render_names(repo, files, overlay={"namePrefix": "new-"}, overlayMode=mode)


def test_merged_image_keeps_its_name_and_replaces_its_version():
    kustomization = {"images": [{"name": "a", "newName": "b", "digest": "sha256:1"}], "Components": ["x"]}
    overlay = {"images": [{"name": "a", "newTag": "2"}, {"name": "c", "newTag": "3"}], "components": ["y"]}
    assert merge_overlay(kustomization, overlay) == {
        "images": [{"name": "a", "newName": "b", "newTag": "2"}, {"name": "c", "newTag": "3"}],
        "Components": ["x", "y"],
    }


@pytest.mark.parametrize(
    ("directory", "expected"),
    [
        ({}, ["a", "b"]),
        ({"recurse": True}, ["a", "b", "c"]),
        ({"recurse": True, "include": ["*c.yaml", "a.*"]}, ["a", "c"]),
        ({"recurse": True, "include": ["*.yaml"], "exclude": ["nested/*"]}, ["a", "b"]),
    ],
)
def test_directory_selects_files(repo, directory, expected):
    files = {f"{path}.yaml": make_config_map(path[-1]) for path in ("a", "b", "nested/c")}
    assert render_names(repo, files, directory) == expected
