"""Chart inflation with the helm executable, compared with kustomize."""

import hashlib
import json
import random
import shutil
import tarfile
from io import BytesIO

import pytest

from devcluster.doc_examples import read_examples
from kustodian.api.spec import BuildSpec
from kustodian.errors import BuildError
from kustodian.render.local import render_spec

pytestmark = pytest.mark.skipif(not shutil.which("helm"), reason="helm is not installed")

CHART = {
    "Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0\n",
    "values.yaml": "size: 1\nstring: '5'\nflag: yes\nblank:\nnested: {a: 1, list: [1, 2], none: null}\n",
    "values-large.yaml": "size: 9\n",
    "crds/crd.yaml": "apiVersion: x/v1\nkind: CustomResourceDefinition\nmetadata: {name: c}\n",
    "templates/config-map.yaml": (
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\ndata:\n"
        "  namespace: {{ .Release.Namespace }}\n  values: {{ toJson .Values | quote }}\n"
        '  cluster: {{ .Capabilities.KubeVersion }} {{ .Capabilities.APIVersions.Has "x/v1" }}\n'
    ),
    "templates/hook.yaml": (
        "apiVersion: v1\nkind: Pod\nmetadata:\n  name: {{ .Release.Name }}\n"
        "  annotations: {helm.sh/hook: test}\n"
    ),
}


def prefix_paths(directory, files):
    return {f"{directory}/{name}": content for name, content in files.items()}


def create_chart_archive(files):
    archive = BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as writer:
        for name, content in prefix_paths("app", files).items():
            data = content if isinstance(content, bytes) else content.encode()
            member = tarfile.TarInfo(name)
            member.size = len(data)
            writer.addfile(member, BytesIO(data))
    return archive.getvalue()


def write_helm_kustomization(workspace, *charts, **fields):
    entries = [{"name": "app", "releaseName": f"r{index}", **chart} for index, chart in enumerate(charts)]
    workspace.write_files({"kustomization.yaml": json.dumps({"helmCharts": entries, **fields})})


def publish_chart(server):
    archive = create_chart_archive(CHART)
    url = server.publish("charts/app-1.0.0.tgz", archive)
    entry = {"apiVersion": "v2", "name": "app", "version": "1.0.0", "urls": [url]}
    server.publish("charts/index.yaml", json.dumps({"apiVersion": "v1", "entries": {"app": [entry]}}))
    return {"repo": f"{server.url}/charts", "version": "1.0.0"}, hashlib.sha256(archive).hexdigest()


def render_as_operator(repo, chart, files=CHART, pins=(), **fields):
    kustomization = json.dumps({"helmCharts": [{"name": "app", **chart}], **fields})
    commit = repo.commit({"kustomization.yaml": kustomization, **prefix_paths("charts/app", files)})
    source = {"url": repo.url, "commit": commit, "pins": list(pins)}
    return render_spec(BuildSpec.model_validate({"source": source, "serviceAccountName": "x"})).objects


def test_chart_fields_and_flags_match_kustomize(workspace):
    workspace.write_files(
        prefix_paths("charts/app", CHART)
        | {"custom.yaml": "size: 2", "additional.yaml": "string: additional"}
    )
    write_helm_kustomization(
        workspace,
        {"includeCRDs": True, "skipTests": True, "kubeVersion": "1.29.0"},
        {"valuesFile": "custom.yaml", "additionalValuesFiles": ["additional.yaml"], "skipHooks": True},
        {"releaseName": "", "nameTemplate": "named", "namespace": "custom", "apiVersions": ["x/v1"]},
        namespace="outer",
    )
    flags = ["--enable-helm", "--helm-kube-version", "1.31.0", "--helm-api-versions", "x/v1"]
    assert "namespace: outer" in workspace.assert_matches_kustomize(flags)


def test_inline_values_merge_matches_kustomize(workspace):
    rng = random.Random(3)
    scalars = [None, 7, "7", True, "no", 1.5]

    def make_values():
        nested = {"a": rng.choice(scalars), "list": [3], "none": 1, "new": {"x": rng.choice(scalars)}}
        inline = {key: rng.choice(scalars) for key in ("size", "string", "flag", "blank", "other")}
        return dict(rng.sample(sorted(inline.items()), 3), nested=dict(rng.sample(sorted(nested.items()), 2)))

    workspace.write_files(prefix_paths("charts/app", CHART))
    modes = ["", "override", "merge", "merge", "replace"]
    write_helm_kustomization(
        workspace, *({"valuesInline": make_values(), "valuesMerge": mode} for mode in modes)
    )
    workspace.assert_matches_kustomize()


def test_chart_is_pulled_once_and_its_values_files_are_usable(workspace, git_server):
    chart, _ = publish_chart(git_server)
    write_helm_kustomization(workspace, chart | {"valuesFile": "charts/app-1.0.0/app/values-large.yaml"})

    output = workspace.build()
    git_server.fail_requests()

    assert '"size":9' in output
    assert output == workspace.assert_matches_kustomize()


@pytest.mark.parametrize(
    ("chart", "template", "flags", "message"),
    [
        ({}, "", [], "only with --enable-helm"),
        ({}, "", ["--enable-helm", "--helm-command", "absent"], "cannot run absent"),
        ({"name": "other"}, "", None, 'there is no chart at "charts/other"'),
        ({"releaseName": "--post-renderer=x"}, "", None, "must not begin with a dash"),
        ({"valuesFile": "../values.yaml"}, "", None, "is outside the directory"),
        ({}, '{{ fail "set a host" }}', None, "set a host"),
        ({}, "kind: Nameless", None, "app/templates/bad.yaml: the Nameless has no metadata.name"),
    ],
)
def test_invalid_chart_error_reports_cause(workspace, chart, template, flags, message):
    workspace.write_files(
        prefix_paths("charts/app", CHART | {"templates/bad.yaml": template}) | {"../values.yaml": ""}
    )
    write_helm_kustomization(workspace, chart)
    assert message in workspace.get_build_error(["--enable-helm"] if flags is None else flags)


def test_operator_requires_pin_for_remote_chart(repo, git_server):
    chart, digest = publish_chart(git_server)
    with pytest.raises(BuildError, match="pins"):
        render_as_operator(repo, chart)

    pin = {"url": f"{chart['repo']}/app", "ref": "1.0.0", "sha256": digest}
    objects = render_as_operator(repo, chart | {"valuesInline": {"size": 4}}, pins=[pin])

    assert json.loads(objects[0]["data"]["values"])["size"] == 4


def test_chart_cannot_read_operator_environment(repo, monkeypatch, tmp_path):
    monkeypatch.setenv("HELM_NAMESPACE", "operator-namespace")
    objects = render_as_operator(repo, {}, helmGlobals={"configHome": str(tmp_path / "helm")})
    assert objects[0]["data"]["namespace"] == "default"
    with pytest.raises(BuildError, match="may not call env"):
        render_as_operator(repo, {"nameTemplate": '{{ env "HOME" }}'})


@pytest.mark.parametrize("is_in_subchart", [False, True])
def test_values_schema_ref_causes_no_request_from_operator(repo, new_git_server, is_in_subchart):
    host = new_git_server()
    schema = {"values.schema.json": json.dumps({"$ref": host.publish("schema.json", "{}")})}
    subchart = create_chart_archive({"Chart.yaml": CHART["Chart.yaml"].replace("app", "inner"), **schema})

    assert render_as_operator(
        repo, {}, CHART | ({"charts/inner.tgz": subchart} if is_in_subchart else schema)
    )
    assert not host.requests


def test_operator_validates_values_against_self_contained_schema(repo):
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "properties": {"size": {"type": "integer"}},
    }
    with pytest.raises(BuildError, match="size"):
        render_as_operator(
            repo, {"valuesInline": {"size": "x"}}, CHART | {"values.schema.json": json.dumps(schema)}
        )


def test_documented_example_matches_kustomize(workspace):
    (kustomization,) = read_examples("docs/helm.md", "yaml")
    workspace.write_files(prefix_paths("charts/app", CHART) | {"kustomization.yaml": kustomization})
    assert '"size":3' in workspace.assert_matches_kustomize()
