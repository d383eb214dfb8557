"""The examples of docs/sources.md."""

import json
import re

import pytest
import yaml

from devcluster import ROOT
from devcluster.doc_examples import read_examples
from kustodian.errors import FetchError
from kustodian.pinning.discovery import discover_pins
from kustodian.render.local import render_spec
from kustodian.render.substitution import VariableSubstitutor
from kustodian.source.access.egress_policy import EgressPolicy
from kustodian.source.reference import parse_reference

PAGE = "docs/sources.md"


def read_table_rows(first_heading):
    table = (ROOT / PAGE).read_text().partition(f"| {first_heading} |")[2].partition("\n\n")[0]
    return [re.findall("`(.*?)`", line) for line in table.splitlines()[2:]]


def test_documented_urls_parse_to_same_path():
    (block,) = read_examples(PAGE, "text", "Remote inputs")
    assert {parse_reference(line).path for line in block.splitlines()} == {"path"}


def test_documented_pins_match_discovered_pins(git_server, repo, make_spec, chart, remote_server):
    def rewrite_to_loopback(example):
        example = example.replace("https://charts.example.com", f"{remote_server.url}/charts")
        return re.sub(r"https://(git\.)?example\.com", git_server.url, example)

    kustomization, pins = map(rewrite_to_loopback, read_examples(PAGE, "yaml", "Pins"))
    base = git_server.create_repository("base")
    base.commit({"db/kustomization.yaml": {"configMapGenerator": [{"name": "db"}]}})
    base.run_git("tag", "v1.2.0")
    git_server.publish("crds.yaml", "")
    repo.commit({"kustomization.yaml": kustomization})

    discovered = [pin.to_api_dict() for pin in discover_pins(make_spec(repo))]

    documented = yaml.safe_load(pins)["pins"]
    assert [(pin["url"], pin.get("ref"), [*pin]) for pin in documented] == [
        (pin["url"], pin.get("ref"), [*pin]) for pin in discovered
    ]
    assert len(render_spec(make_spec(repo, {"pins": discovered})).objects) == 2


@pytest.mark.parametrize(("template", "expected"), read_table_rows("Expression"))
def test_documented_substitutions_produce_expected_values(template, expected):
    substitutor = VariableSubstitutor({"REGION": "eu-west", "N": "3"}, (), set())
    assert substitutor.substitute_object({"kind": "Widget", "field": template})["field"] == json.loads(
        expected
    )


@pytest.mark.parametrize(("pattern", "allowed", "rejected"), read_table_rows("Pattern"))
def test_documented_allow_source_patterns_match_expected_urls(pattern, allowed, rejected):
    assert str(EgressPolicy([pattern]).validate_url(allowed)) == allowed
    with pytest.raises(FetchError, match="--allow-source"):
        EgressPolicy([pattern]).validate_url(rejected)
