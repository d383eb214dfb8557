import pytest


@pytest.mark.parametrize(
    ("selector", "expected"), [("tier=web", ["a"]), ("tier!=web", ["b", "c"]), ("!tier", ["c"])]
)
def test_annotation_selector_matches_as_in_kustomize(project, selector, expected):
    config_maps = tuple(
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "annotations": annotations}}
        for name, annotations in {"a": {"tier": "web"}, "b": {"tier": "db"}, "c": {"owner": "x"}}.items()
    )
    patch = {"target": {"annotationSelector": selector}, "patch": "- {op: add, path: /data, value: {k: v}}"}
    project.write(
        {"maps.yaml": config_maps, "kustomization.yaml": {"resources": ["maps.yaml"], "patches": [patch]}}
    )
    objects = project.assert_matches_kustomize()
    assert [content["metadata"]["name"] for content in objects if "data" in content] == expected
