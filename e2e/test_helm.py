"""A chart sees the cluster's version and API list, and its hooks follow their events."""

import json

from devcluster.cli_runner import CliRunner
from devcluster.manifests import add_annotations, make_config_map, make_job, make_object
from devcluster.polling import wait_until

CHART = {"Chart.yaml": {"apiVersion": "v2", "name": "app", "version": "1.0.0"}}


def make_hooks(tag):
    return [
        add_annotations(make_job(event, f"{event}:{tag}"), {"helm.sh/hook": f"pre-{event}"})
        for event in ("install", "upgrade")
    ]


def list_started_images(kubelet):
    return [pod["spec"]["containers"][0]["image"] for pod in kubelet.started_pods]


def test_changed_api_list_renders_again_and_runs_no_upgrade_hook(tenant, repo, cluster, kubelet, tmp_path):
    group = f"{tenant.name}.example.test"
    template = (
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: facts\ndata:\n"
        f'  widgets: {{{{ .Capabilities.APIVersions.Has "{group}/v1/Widget" | quote }}}}\n'
        "  namespace: {{ .Release.Namespace }}\n"
    )
    repo.commit(CHART | {"templates/facts.yaml": template, "templates/hooks.yaml": make_hooks(1)})
    build = tenant.deploy(repo).wait_until_ready()
    assert tenant.get("ConfigMap", "facts")["data"] == {"widgets": "false", "namespace": tenant.name}

    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": {"type": "object"}},
    }
    names = {"kind": "Widget", "plural": "widgets"}
    spec = {"group": group, "scope": "Namespaced", "names": names, "versions": [version]}
    cluster.apply(
        make_object("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"widgets.{group}", spec=spec)
    )
    wait_until(lambda: tenant.get("ConfigMap", "facts")["data"]["widgets"] == "true", "the second render")
    build.wait_until_ready().push({"templates/hooks.yaml": make_hooks(2)}).wait_until_ready()

    assert list_started_images(kubelet) == ["install:1", "upgrade:2"]
    assert build.get_status_entries("skipped") == {"Job/install"}
    assert build.get_status_entries("retained") == set()

    cli = CliRunner(tmp_path / "home", tenant.write_deployer_kubeconfig(tmp_path))
    manifest = tenant.make_build_manifest(repo)
    assert cli.run_diff(manifest)[0] == 0
    for flags, expected in (
        ([], "false"),
        (["--helm-from-cluster"], "true"),
        ([f"--helm-api-versions={group}/v1/Widget"], "true"),
    ):
        output = cli.run_kustodian("build", "-f", "-", *flags, input=json.dumps(manifest))[1]
        assert f'widgets: "{expected}"' in output


def test_adoption_runs_no_hook(tenant, repo, kubelet):
    tenant.apply(make_config_map("settings"))
    repo.commit(CHART | {"templates/all.yaml": [make_config_map("settings"), *make_hooks(1)]})

    build = tenant.deploy(repo).wait_until_ready()

    assert build.get_status_entries("skipped") == {"Job/install", "Job/upgrade"}
    assert not list_started_images(kubelet)
