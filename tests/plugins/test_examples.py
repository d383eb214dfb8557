"""The plugins of examples/plugins, and the examples of docs/plugins.md."""

import json
import shutil
import subprocess

import pytest

from devcluster import ROOT
from devcluster.doc_examples import read_examples
from kustodian import sdk
from kustodian.testing import build, load

EXAMPLES = ROOT / "examples/plugins"


def run_example_plugin(role, kind, fields, objects=(), files=()):
    config = {"apiVersion": "platform.example.com/v1", "kind": kind, "metadata": {"name": "it"}, **fields}
    kustomization = {"resources": ["objects.yaml"], role: ["config.yaml"]}
    plugin = load(EXAMPLES / "platform.example.com/v1" / kind.lower() / f"{kind}.py")
    return build(
        {"kustomization.yaml": kustomization, "config.yaml": config, "objects.yaml": objects, **dict(files)},
        plugin,
    )


def make_pod(image, **container):
    containers = [{"name": "app", "image": image, **container}]
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "web"},
        "spec": {"containers": containers},
    }


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        ("nginx:1", "m.example.com/hub/library/nginx:1"),
        ("grafana/loki:3", "m.example.com/hub/grafana/loki:3"),
        ("r.example.com:5000/a/b@sha256:00", "m.example.com/r/a/b@sha256:00"),
        ("localhost/app", "localhost/app"),
    ],
)
def test_registry_mirror_rewrites_images_by_registry(image, expected):
    mirrors = {"docker.io": "m.example.com/hub", "r.example.com:5000": "m.example.com/r"}
    assert run_example_plugin("transformers", "RegistryMirror", {"mirrors": mirrors}, make_pod(image)) == [
        make_pod(expected)
    ]


def test_grafana_dashboards_strips_id_and_requires_uid():
    fields = {"files": ["My Shop.json"]}
    (config_map,) = run_example_plugin(
        "generators", "GrafanaDashboards", fields, files={"My Shop.json": '{"id": 3, "uid": "a"}'}
    )
    assert config_map["metadata"]["name"] == "dashboard-my-shop"
    assert json.loads(config_map["data"]["my-shop.json"]) == {"uid": "a"}

    for content, message in [("{}", "My Shop.json: the dashboard needs a uid"), ("{\n,", "My Shop.json:2: ")]:
        with pytest.raises(sdk.BuildError, match=message):
            run_example_plugin("generators", "GrafanaDashboards", fields, files={"My Shop.json": content})


def test_workload_policy_reports_all_violations():
    with pytest.raises(sdk.BuildError, match=r"(?s)label team.*version or a digest.*limits\.memory"):
        run_example_plugin(
            "validators", "WorkloadPolicy", {"requiredLabels": ["team"]}, make_pod("r.example.com:5000/app")
        )
    assert run_example_plugin(
        "validators", "WorkloadPolicy", {}, make_pod("app:1", resources={"limits": {"memory": "1Gi"}})
    )


def test_installed_examples_match_kustomize(workspace):
    shutil.copytree(EXAMPLES, workspace.root / "examples/plugins")
    workspace.repo = EXAMPLES / "demo"
    (commands,) = read_examples("docs/plugins.md", "sh", "Try the examples")

    output = subprocess.check_output(["sh", "-ec", commands], text=True)

    assert "image: mirror.example.com/hub/library/nginx:1.29" in output
    assert output.endswith(workspace.assert_matches_kustomize())


def test_documented_plugin_passes_documented_test(workspace):
    (plugin,) = read_examples("docs/plugins.md", "python", "Write a plugin")
    (test,) = read_examples("docs/plugins.md", "python", "Test and debug")
    (config,) = read_examples("docs/plugins.md", "yaml", "Write a plugin")
    workspace.write_files({"platform.example.com/v1/owner/Owner.py": plugin}, workspace.root)
    workspace.write_kustomization("transformers", "Owner")
    workspace.write_files({"config.yaml": config})

    namespace = {}
    exec(test, namespace)
    (test_function,) = (value for name, value in namespace.items() if name.startswith("test_"))
    test_function()
    workspace.run_cli("plugin", "install", "platform.example.com")
    assert "team: shop" in workspace.assert_matches_kustomize()
