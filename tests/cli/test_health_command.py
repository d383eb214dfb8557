"""`kustodian health`, and through it the evaluation of CEL health checks in the real worker process."""

import json

import pytest
import yaml

from devcluster.doc_examples import read_examples
from kustodian.cli.main import run_command_line

READY = "status.conditions.filter(e, e.type == 'Ready').all(e, e.status == '{}')"


@pytest.fixture
def run_health(tmp_path, capsys):
    """Runs the command on `objects` and `rules`, and returns its exit code and its results or error."""

    def run_command(objects, rules):
        (tmp_path / "objects.yaml").write_text(yaml.safe_dump({"kind": "List", "items": objects}))
        (tmp_path / "rules.yaml").write_text(rules if isinstance(rules, str) else yaml.safe_dump(rules))
        exit_code = run_command_line(
            ["health", "-f", f"{tmp_path}/objects.yaml", "--rules", f"{tmp_path}/rules.yaml", "-o", "json"]
        )
        output = capsys.readouterr()
        return exit_code, json.loads(output.out) if output.out else output.err

    return run_command


def make_resource(kind, **fields):
    return {
        "apiVersion": "example.com/v1",
        "kind": kind,
        "metadata": {"name": "a", "generation": 2},
        **fields,
    }


def make_check(kind, **expressions):
    return {"apiVersion": "example.com/v1beta1", "kind": kind, **expressions}


def test_checks_follow_the_evaluation_order_of_flux(run_health):
    rules = [
        make_check(None, current="status.?size.orValue(0) == 0"),
        make_check("Issuer", failed=READY.format("False"), current=READY.format("True")),
        make_check("Volume", inProgress="status.busy", failed="status.broken", current="true"),
    ]
    cases = [
        (make_resource("Other"), "Healthy"),
        (make_resource("Other", status={"observedGeneration": 1}), "Progressing"),
        (
            make_resource("Issuer", status={"conditions": [{"type": "Issuing", "status": "True"}]}),
            "Progressing",
        ),
        (make_resource("Issuer", status={"conditions": [{"type": "Ready", "status": "False"}]}), "Failed"),
        (make_resource("Issuer", status={"conditions": [{"type": "Ready", "status": "True"}]}), "Healthy"),
        (make_resource("Volume", status={"busy": True, "broken": True}), "Progressing"),
        (make_resource("Volume", status={"busy": False, "broken": True}), "Failed"),
        (make_resource("Volume"), "Progressing"),
    ]

    exit_code, results = run_health([live for live, _ in cases], rules)

    assert (exit_code, [result["state"] for result in results]) == (1, [state for _, state in cases])
    assert results[-1] == {
        "kind": "Volume",
        "name": "a",
        "state": "Progressing",
        "message": 'its health check cannot evaluate `inProgress`: Key not found in map : "busy"',
    }


def test_expression_that_exceeds_a_limit_affects_no_other_object(run_health):
    rules = [
        make_check("Large", current=f"['{'a' * 16}']{'.map(x, x+x+x+x+x+x+x+x)' * 10}[0].contains('b')"),
        make_check("Slow", current="spec.items.all(x, !spec.text.matches('(a|b)*a(a|b){200}c'))"),
        make_check("Small", current="true"),
    ]
    slow = make_resource("Slow", spec={"items": [0] * 5000, "text": "abaab" * 40_000})

    _, results = run_health([make_resource("Large"), slow, make_resource("Small")], rules)

    assert "exceeds the limit" in results[0]["message"]
    assert "seconds of CPU time" in results[1]["message"]
    assert [result["state"] for result in results] == ["Progressing", "Progressing", "Healthy"]


@pytest.mark.parametrize(
    ("rule", "expected_message"),
    [
        (make_check("A", current="status.state =="), "healthChecks[0].current is not valid CEL"),
        (make_check("A", current="true", faild="true"), "unknown field faild"),
        (make_check("A"), "current: Field required"),
        ({"apiVersion": "v1", "kind": "Secret", "current": "true"}, "cannot read a Secret"),
        ({"apiVersion": "v1", "current": "true"}, "cannot read a Secret"),
    ],
)
def test_invalid_rule_is_rejected_with_its_file(run_health, rule, expected_message):
    exit_code, error = run_health([make_resource("A")], [rule])
    assert exit_code == 1 and "rules.yaml" in error and expected_message in error


def test_documented_checks_distinguish_online_from_corrupt(run_health):
    objects = [make_resource("Database", status={"state": state}) for state in ("Online", "Corrupt")]
    spec_example, config_map_example = read_examples("docs/health.md", "yaml")
    for rules in (spec_example, config_map_example):
        assert [result["state"] for result in run_health(objects, rules)[1]] == ["Healthy", "Failed"]
