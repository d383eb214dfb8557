import pytest

from kustodian.kube.resource_version import has_reached_version


@pytest.mark.parametrize(
    ("observed", "expected", "has_reached"),
    [("10", "9", True), ("9", "10", False), (None, "1", False), ("a/1", "a/1", True), ("a/2", "a/1", False)],
)
def test_only_decimal_versions_are_ordered(observed, expected, has_reached):
    assert has_reached_version(observed, expected) is has_reached
