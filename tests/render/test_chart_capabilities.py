"""The API list that a chart sees, also while discovery fails for a group."""

import pytest

from kustodian.builds.cluster_capabilities import build_capabilities
from kustodian.engine.plugin import HelmOptions
from kustodian.errors import BuildError
from kustodian.render.local import RenderOptions, render_spec

SERVED = {"version": "v1", "resources": [{"responseKind": {"kind": "Metric"}}]}
STALE = {"version": "v1", "freshness": "Stale"}


def discover(version, previous=None):
    return build_capabilities("v1.33.2", [{"metadata": {"name": "x.test"}, "versions": [version]}], previous)


def test_failed_discovery_keeps_last_known_kinds_and_removal_drops_them():
    served = discover(SERVED)
    assert served.api_versions == ("x.test/v1", "x.test/v1/Metric")
    assert discover(STALE, discover(STALE, served)) == served
    assert build_capabilities("v1.33.2", [], served).api_versions == ()


def test_chart_that_names_kind_of_unlisted_version_fails_instead_of_omitting_objects(repo, make_spec):
    def render_check(api, capabilities):
        template = (
            "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n"
            f'  key: {{{{ .Capabilities.KubeVersion }}}} {{{{ .Capabilities.APIVersions.Has "{api}" }}}}\n'
        )
        repo.commit({"Chart.yaml": "{apiVersion: v2, name: a, version: 1.0.0}", "templates/a.yaml": template})
        options = RenderOptions(helm=HelmOptions(get_capabilities=lambda: capabilities))
        return render_spec(make_spec(repo), options).objects[0]["data"]["key"]

    assert render_check("x.test/v1/Metric", discover(SERVED)) == "v1.33.2 true"
    assert render_check("x.test/v1", discover(STALE)) == "v1.33.2 true"
    with pytest.raises(BuildError, match="fails to list"):
        render_check("x.test/v1/Metric", discover(STALE))
