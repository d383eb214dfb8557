"""A `spec.source.path` with a Chart.yaml is rendered as a Helm chart."""

import json

import pytest

from kustodian.errors import BuildError
from kustodian.pinning.discovery import discover_pins
from kustodian.render.local import RenderOptions, render_spec

OPTIONS = RenderOptions().for_build("shop", "team-a")
TEMPLATE = """\
apiVersion: v1
kind: ConfigMap
metadata:
  name: overwritten
  name: {{ .Release.Name }}-{{ .Chart.Name }}
data:
  namespace: {{ .Release.Namespace }}
  values: {{ toJson .Values | quote }}
"""


def make_chart(directory, name, values=None, dependencies=()):
    metadata = {"apiVersion": "v2", "name": name, "version": "1.0.0", "dependencies": dependencies}
    return {
        f"{directory}/Chart.yaml": json.dumps(metadata),
        f"{directory}/values.yaml": json.dumps(values or {}),
        f"{directory}/templates/config-map.yaml": TEMPLATE,
    }


def render_by_name(spec):
    return {content["metadata"]["name"]: content for content in render_spec(spec, OPTIONS).objects}


def test_values_have_helm_precedence_and_overlay_applies(repo, make_spec):
    defaults = dict.fromkeys("abcd", "default")
    repo.commit(make_chart("chart", "app", defaults) | {"prod.yaml": "{b: file, c: file}"})
    helm = {"valuesFiles": ["../prod.yaml"], "values": {"c": "007", "d": None}}

    objects = render_by_name(make_spec(repo, {"path": "chart"}, helm=helm, overlay={"nameSuffix": "-1"}))

    data = objects["shop-app-1"]["data"]
    assert json.loads(data["values"]) == {"a": "default", "b": "file", "c": "007"}
    assert data["namespace"] == "team-a"


def test_dependencies_come_from_commit_and_pins(repo, make_spec, remote_server, chart):
    dependencies = [
        {"name": "cache", "version": "^1", "repository": "file://../cache", "alias": "first"},
        {"name": "cache", "version": "^1", "repository": "file://../cache", "alias": "second"},
        {"name": "vendored", "version": "1.0.0", "repository": f"{remote_server.url}/absent"},
        {"name": "app", "version": "1.x", "repository": f"{remote_server.url}/charts"},
    ]
    repo.commit(
        make_chart("web", "web", dependencies=dependencies)
        | make_chart("web/charts/copy", "vendored")
        | make_chart("cache", "cache")
    )
    spec = make_spec(repo, {"path": "web"})
    with pytest.raises(BuildError, match="is not pinned"):
        render_by_name(spec)

    pins = [pin.to_api_dict() for pin in discover_pins(spec, OPTIONS)]

    assert pins == [{"url": f"{remote_server.url}/charts/app", "ref": "1.2.3", "sha256": chart[1]}]
    objects = render_by_name(make_spec(repo, {"path": "web", "pins": pins}))
    assert objects.keys() == {"shop-web", "shop-first", "shop-second", "shop-vendored", "charted"}


def test_chart_lock_selects_dependency_version(repo, make_spec):
    dependency = {"name": "app", "version": "1.x", "repository": "https://charts.example.test"}
    lock = {"dependencies": [dependency | {"version": "1.0.7"}]}
    repo.commit(make_chart("web", "web", dependencies=[dependency]) | {"web/Chart.lock": json.dumps(lock)})
    with pytest.raises(BuildError, match=r'ref: "1\.0\.7"'):
        render_by_name(make_spec(repo, {"path": "web"}))


@pytest.mark.parametrize(
    ("dependency", "fields", "message"),
    [
        ({"repository": "@stable"}, {}, "set its repository"),
        ({"repository": "file://../absent"}, {}, "has no Chart.yaml"),
        ({"repository": "file://../cache", "version": "2.x"}, {}, "needs 2.x, but file://../cache is 1.0.0"),
        ({}, {"helm": {"valuesFiles": ["absent.yaml"]}}, r"valuesFiles\[0\].*does not exist"),
    ],
)
def test_invalid_chart_source_reports_cause(repo, make_spec, dependency, fields, message):
    repo.commit(
        make_chart("web", "web", dependencies=[{"name": "cache", **dependency}])
        | make_chart("cache", "cache")
    )
    with pytest.raises(BuildError, match=message):
        render_by_name(make_spec(repo, {"path": "web"}, **fields))


def test_spec_helm_is_rejected_for_kustomization(repo, make_spec):
    repo.commit(make_chart("web", "web") | {"web/kustomization.yaml": "resources: []"})
    with pytest.raises(BuildError, match="is not rendered as a chart"):
        render_by_name(make_spec(repo, {"path": "web"}, helm={}))
