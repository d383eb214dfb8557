"""A parent writes a child build only after the builds that it depends on."""

import pytest

from devcluster.manifests import add_directives, make_object
from kustodian.delivery.model.api_failure import ApiFailure
from tests.delivery.test_planner import Scenario, get_names


def make_child(name, *dependencies):
    spec = {"dependsOn": [{"name": dependency} for dependency in dependencies]}
    return make_object("kustodian.dev/v1alpha1", "KustomizeBuild", name, spec=spec)


CHAIN = [make_child("web", "api"), make_child("api", "schema", "external"), make_child("schema")]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ([], CHAIN, {"schema"}),
        (CHAIN[2:], CHAIN, {"api"}),
        ([], [make_child("a", "b"), make_child("b", "a")], {"a", "b"}),
        ([], [make_child("a", "b"), add_directives(make_child("b"), wave="1")], {"a"}),
    ],
)
def test_dependency_is_written_first(before, after, expected):
    assert get_names(Scenario(before, after).create_plan().ready_steps) == expected


def test_dependent_waits_while_its_dependency_cannot_be_written():
    scenario = Scenario([], CHAIN).set_dry_run("schema", failure=ApiFailure("timeout", is_unreachable=True))
    assert not scenario.create_plan().ready_steps
