"""Reading and formatting of field paths."""

import pytest

from kustodian.manifest.paths import format_path, lookup

DOCUMENT = {"spec": {"ports": [{"port": 80}], "selector": None}}


@pytest.mark.parametrize(
    ("path", "expected"), [((), DOCUMENT), (("spec", "ports", 0, "port"), 80), (("spec", "selector"), None)]
)
def test_lookup_returns_existing_value_even_if_null(path, expected):
    assert lookup(DOCUMENT, path, "default") == expected


@pytest.mark.parametrize(
    "path", [("status",), ("spec", "ports", 1), ("spec", "ports", "0"), ("spec", "selector", "app")]
)
def test_lookup_returns_default_for_missing_path(path):
    assert lookup(DOCUMENT, path) is None
    assert lookup(DOCUMENT, path, "default") == "default"


def test_lookup_does_not_descend_into_default():
    assert lookup(DOCUMENT, ("status", "phase"), {"phase": "Running"}) == {"phase": "Running"}


@pytest.mark.parametrize(
    ("path", "expected"),
    [((), ""), (("spec", "ports", 0, "port"), "spec.ports[0].port"), ((1, "a"), "[1].a")],
)
def test_format_path_joins_keys_with_dots_and_brackets_indexes(path, expected):
    assert format_path(path) == expected
