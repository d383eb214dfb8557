"""A label that one step added to several fields changes in all of them, as in kustomize."""

import json

import pytest

DEPLOYMENT = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {}}
TARGET = {"kind": "Deployment"}
RELABEL = {"labels": [{"pairs": {"env": "prod"}}]}


def make_label_patch(**labels):
    return {"patches": [{"patch": json.dumps(DEPLOYMENT | {"metadata": {"name": "web", "labels": labels}})}]}


def build_env_labels(project, *overlays):
    project.write(
        {
            "0/web.yaml": DEPLOYMENT,
            "0/kustomization.yaml": {"resources": ["web.yaml"], "commonLabels": {"env": "base"}},
        }
    )
    for index, fields in enumerate(overlays):
        project.write({f"{index + 1}/kustomization.yaml": {"resources": [f"../{index}"]} | fields})
    (deployment,) = project.assert_matches_kustomize(str(len(overlays)))
    return deployment["metadata"]["labels"]["env"], deployment["spec"]["selector"]["matchLabels"]["env"]


@pytest.mark.parametrize(
    "overlay",
    [
        RELABEL,
        make_label_patch(env="prod"),
        {
            "replacements": [
                {
                    "sourceValue": "prod",
                    "targets": [{"select": TARGET, "fieldPaths": ["metadata.labels.env"]}],
                }
            ]
        },
    ],
)
def test_overwritten_common_label_propagates_to_selector(project, overlay):
    assert build_env_labels(project, {"namePrefix": "a-"}, overlay) == ("prod", "prod")


@pytest.mark.parametrize(
    "unlinking_overlay",
    [
        {"patches": [{"target": TARGET, "patch": '[{"op": "add", "path": "/spec/paused", "value": true}]'}]},
        make_label_patch(env=None),
        make_label_patch(**{"env": "other", "$patch": "replace"}),
    ],
)
def test_recreated_label_does_not_propagate_to_selector(project, unlinking_overlay):
    assert build_env_labels(project, unlinking_overlay, RELABEL) == ("prod", "base")
