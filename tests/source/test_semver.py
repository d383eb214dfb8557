"""Version ranges give the results of Masterminds/semver, for which helm's `semverCompare` is the oracle."""

import json
import subprocess
from itertools import product

import pytest
import yaml

from kustodian.errors import BuildError
from kustodian.source.semver import VersionRange, parse_version

OPERATORS = ["", "=", "!=", ">", "<", ">=", "=>", "<=", "=<", "~", "~>", "^"]
OPERANDS = [
    *("*", "x", "0", "0.0", "0.0.0", "0.0.3", "0.x", "0.0.x", "0.2", "0.2.3", "1", "1.x", "1.X.3", "1.0"),
    *(
        "1.2",
        " v1.2.*",
        "1.2.3",
        "1.2.3+build",
        "1.2.3-0",
        "1.2.3-beta.2",
        "1.2-0",
        "1.x-0",
        "0.0.0-0",
        "*-0",
    ),
]
COMPOUND_RANGES = [
    *(">=1.2 <2", ">= 1.2, < 2", ">1,<2", "1.2 - 1.4.5", "0.2 - 1.2 || 2", "^1 !=1.2.3", " ~0.2 || ^2 "),
    *(">=1.2.3-0 <2", "<1.2.3-rc || >=2", "1.2.3-beta.2 - 1.3", "01.2"),
]
VERSIONS = [
    *(
        "0.0.0",
        "0.0.3",
        "0.0.4",
        "0.1.0",
        "0.2.3",
        "0.2.9",
        "0.3.0",
        "1",
        "v1.2",
        "1.1.9",
        "1.2.3",
        "1.2.3+x",
    ),
    *("1.2.4", "1.3.0", "1.10.0", "2.0.0", "2.0.0-rc.1", "1.2.3-0", "1.2.3-beta", "1.2.3-beta.2", "1.2.0-0"),
    *("1.2.3-beta.10", "1.2.3-beta.a", "1.2.3-BETA", "1.2.5-rc", "0.0.0-a", "01.02.3"),
]
TEMPLATE = """results:
{{- range $range := .Values.ranges }}{{ range $.Values.versions }}
  - {{ semverCompare $range . }}
{{- end }}{{ end }}
"""


def test_ranges_match_the_same_versions_as_in_helm(tmp_path):
    ranges = [*map("".join, product(OPERATORS, OPERANDS)), *COMPOUND_RANGES]
    (tmp_path / "templates").mkdir()
    (tmp_path / "templates/results.yaml").write_text(TEMPLATE)
    (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: oracle, version: 1.0.0}")
    (tmp_path / "values.yaml").write_text(json.dumps({"ranges": ranges, "versions": VERSIONS}))
    output = subprocess.check_output(["helm", "template", tmp_path], text=True)
    expected_results = yaml.load(output, yaml.CSafeLoader)["results"]

    mismatches = [
        (text, version, expected)
        for (text, version), expected in zip(product(ranges, VERSIONS), expected_results, strict=True)
        if VersionRange.parse(text).contains_version(parse_version(version)) != expected
    ]

    assert not mismatches


@pytest.mark.parametrize("text", ["", "latest", ">=1 ||", "1.2.3.4", ">=1,", "1.2.3-01", "1 -", "1" * 600])
def test_invalid_range_is_refused(text):
    with pytest.raises(BuildError, match="is not a semver range"):
        VersionRange.parse(text)


def test_highest_tag_skips_prereleases_and_other_names():
    tags = ["latest", "v1.9.0", "v1.10", "v1.10.0", "v1.11.0-rc.1", "app-v1.12.0", "v2.0.0"]
    assert VersionRange.parse("^1").select_highest(tags) == "v1.10.0"
    assert VersionRange.parse("^1.0.0-0").select_highest(tags) == "v1.11.0-rc.1"
    assert VersionRange.parse(">2").select_highest(tags) is None
