"""An input that cannot be read fails the build, and never makes its output smaller."""

import json

import pytest

from devcluster.manifests import make_config_map, make_object
from kustodian.errors import BuildError
from kustodian.source.trees.directory import DirectoryTree
from kustodian.source.trees.export import export_tree

BASES = {f"{name}/kustomization.yaml": {"configMapGenerator": [{"name": name}]} for name in ("a", "b")}
COMPONENT = {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component"}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("kustomization", "expected_error"),
    [
        ("resources:\n- ../../a\n - ../../b\n", "is two paths"),
        ("resources:\n- ../../a\n  ../../b\n", "is two paths"),
        ("resources:\n# base\n- ../../a\nnamespace: x\nresources:\n- ../../b\n", 'duplicate key "resources"'),
        ("resources: [../../a]\nResources: [../../b]\n", 'duplicate key "Resources"'),
        ("resources: [../../a]\n---\nresources: [../../b]\n", "one YAML document"),
    ],
)
def test_entry_that_kustomize_drops_fails_build(project, kustomization, expected_error, newline):
    project.write(BASES | {"overlays/prod/kustomization.yaml": kustomization.replace("\n", newline)})
    assert project.run_kustomize("overlays/prod").count("kind: ConfigMap") == 1
    assert expected_error in project.get_build_error("overlays/prod")


def test_path_with_spaces_and_repeated_empty_field_are_valid(project):
    kustomization = "resources: []\nresources:\n- ../a - b\n---\n"
    project.write(
        {"a - b/kustomization.yaml": BASES["a/kustomization.yaml"], "app/kustomization.yaml": kustomization}
    )
    assert len(project.assert_matches_kustomize("app")) == 1


def test_export_of_directory_with_dangling_link_fails(tmp_path):
    (tmp_path / "deployment.yaml").symlink_to("missing.yaml")
    with pytest.raises(BuildError, match="symlink"), export_tree(DirectoryTree(), str(tmp_path), bool):
        pass


def make_schema(kind):
    nodes = {"type": "array", "x-kubernetes-patch-merge-key": "name", "x-kubernetes-patch-strategy": "merge"}
    definition = {
        "x-kubernetes-group-version-kind": [{"group": "example.com", "version": "v1", "kind": kind}],
        "properties": {"spec": {"properties": {"containers": nodes | {"items": {"type": "object"}}}}},
    }
    return json.dumps({"definitions": {kind: definition}})


@pytest.mark.parametrize(
    ("parent_fields", "api_version", "kind"),
    [
        ({}, "v1", "Pod"),
        ({"openapi": {"path": "schema.json"}}, "example.com/v1", "Cache"),
        ({"openapi": {"path": "schema.json"}}, "example.com/v1", "Queue"),
        ({"openapi": {"version": "v1.21.2"}}, "example.com/v1", "Cache"),
    ],
)
def test_openapi_of_component_extends_schema(project, parent_fields, api_version, kind):
    def make_document(*names):
        return make_object(api_version, kind, "main", spec={"containers": [{"name": name} for name in names]})

    component = COMPONENT | {"openapi": {"path": "schema.json"}, "patches": [{"path": "patch.yaml"}]}
    project.write(
        {
            "kustomization.yaml": {"resources": ["main.yaml"], "components": ["extra"], **parent_fields},
            "main.yaml": (make_document("a", "b"), make_config_map("settings")),
            "schema.json": make_schema("Queue"),
            "extra/kustomization.yaml": component,
            "extra/patch.yaml": make_document("a"),
            "extra/schema.json": make_schema("Cache"),
        }
    )
    assert "- name: a\n  - name: b\n" in project.run_kustodian()
    (project.path / "extra/schema.json").unlink()
    assert "does not exist" in project.get_build_error()
