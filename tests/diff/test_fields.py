"""Field-by-field comparison of objects."""

import pytest

from kustodian.delivery.model.paths import ABSENT
from kustodian.diff.fields import compare_values, find_changed_fields


def make_env(*names):
    return {"env": [{"name": name, "value": "1"} for name in names]}


@pytest.mark.parametrize(
    ("before", "after", "expected_changes"),
    [
        ({"a": {"b": 1, "c": 2}}, {"a": {"c": 2, "b": 3}}, [("a.b", 1, 3)]),
        ({}, {"labels": {"a.io/b": "c"}}, [('labels["a.io/b"]', ABSENT, "c")]),
        ({"emptyDir": {}}, {}, [("emptyDir", {}, ABSENT)]),
        ({"a": 1}, {"a": True}, [("a", 1, True)]),
        ({"a": "1"}, {"a": {"b": 1}}, [("a", "1", {"b": 1})]),
        (make_env("B"), make_env("A", "B"), [("env[name=A]", ABSENT, {"name": "A", "value": "1"})]),
        (make_env("A", "B"), make_env("B", "A"), [("env (order)", ["A", "B"], ["B", "A"])]),
        (make_env("A", "A"), make_env("A", "A", "A"), [("env[2]", ABSENT, {"name": "A", "value": "1"})]),
        (
            {"args": ["a", "b", "c"]},
            {"args": ["x", "a", "b", "d"]},
            [("args[0]", ABSENT, "x"), ("args[3]", "c", "d")],
        ),
    ],
)
def test_compare_values_reports_only_changed_fields(before, after, expected_changes):
    assert list(compare_values(before, after)) == expected_changes


def test_server_fields_and_tracking_metadata_are_ignored():
    annotations = {"kubectl.kubernetes.io/last-applied-configuration": "{}"}
    live = {
        "metadata": {"name": "a", "uid": "1", "generation": 4, "annotations": annotations},
        "status": {"up": True},
    }
    assert (
        find_changed_fields(live, {"metadata": {"name": "a", "annotations": {"kustodian.dev/owner": "a/b"}}})
        == []
    )
