"""Pattern pipelines: lookup, the state passed between patterns, and errors."""

import json
from pathlib import Path

import pytest

OWNERS_PATTERN = """
from kustodian.sdk import Pattern

class Owners(Pattern):
    team_name: str = "nobody"

    def scaffold(self, state):
        state.files["OWNERS"] = f"{self.team_name} owns {state.inputs['name']}"
        state.files["base/service.yaml"] += "# changed"
        del state.files["base/deployment.yaml"]
        return state
"""


def test_pattern_modifies_adds_and_removes_files_of_previous_pattern(run_init, project_directory, tmp_path):
    (tmp_path / "owners.py").write_text(OWNERS_PATTERN)

    result = run_init("--pattern=app,../owners.py", "--set=team_name=web")

    assert (project_directory / "OWNERS").read_text() == "web owns shop"
    assert (project_directory / "base/service.yaml").read_text().endswith("# changed")
    assert "base/deployment.yaml" not in result.files


def test_exec_pattern_receives_state_and_passes_output_to_next_pattern(
    run_init, write_exec_pattern, project_directory, tmp_path
):
    rename_flag = write_exec_pattern("""tee ../state.json | sed 's/"name": "shop"/"name": "store"/'""")

    run_init("--pattern=cluster", rename_flag, "--pattern=app", "--set=anything=goes")

    state = json.loads((tmp_path / "state.json").read_text())
    assert state["inputs"]["anything"] == "goes"
    assert state["files"]["cluster/gitops/build.yaml"] == Path("cluster/gitops/build.yaml").read_text()
    assert state["nextSteps"]
    assert (project_directory / "cluster/store-staging/build.yaml").exists()


def test_patterns_are_found_in_the_plugin_home(run_init, write_exec_pattern, tmp_path):
    write_exec_pattern("sed s/LOG_LEVEL/VERBOSITY/", "plugins/patterns/verbose/verbose")
    (tmp_path / "plugins/patterns/owners").mkdir()
    (tmp_path / "plugins/patterns/owners/owners.py").write_text(OWNERS_PATTERN)

    assert "OWNERS" in run_init("--pattern=app,owners,verbose").files
    assert "VERBOSITY" in (tmp_path / "shop/base/kustomization.yaml").read_text()


@pytest.mark.parametrize(
    ("body", "expected_message"),
    [
        ("echo no licence >&2; exit 3", "pattern {path}: pattern failed with exit code 3:\n    no licence"),
        ("echo done", "the executable must print the state as JSON"),
        ("echo []", "the executable must print the state as a JSON object"),
        ("""echo '{"files": {"a": 1}}'""", "files.a: must be a string"),
        ("""echo '{"file": {}}'""", 'did you mean "files"?'),
    ],
)
def test_exec_pattern_error_is_reported_and_nothing_is_written(
    run_init, write_exec_pattern, tmp_path, body, expected_message
):
    result = run_init("--pattern=app", write_exec_pattern(body), expected_exit_code=1)

    assert expected_message.format(path=tmp_path / "pattern") in result.stderr
    assert result.files == set()


@pytest.mark.parametrize(
    ("source", "expected_message"),
    [
        (OWNERS_PATTERN.replace("return state", ""), "scaffold() must return the state"),
        (OWNERS_PATTERN.replace("base/service", "base/none"), "Owners failed: KeyError: 'base/none.yaml'"),
    ],
)
def test_class_pattern_error_is_reported_and_nothing_is_written(run_init, tmp_path, source, expected_message):
    (tmp_path / "owners.py").write_text(source)

    result = run_init("--pattern=app,../owners.py", expected_exit_code=1)

    assert f"pattern ../owners.py: {expected_message}" in result.stderr
    assert result.files == set()


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("--pattern=adon", 'did you mean "addon"?'),
        ("--pattern=./none", "pattern file ./none does not exist"),
        ("--set=environment=qa", 'did you mean "environments"?'),
        ("--name=My_Shop", "name: 'My_Shop' must begin with a letter"),
        ("--set=environments=qa,../prod", "environments: '../prod' must"),
        ("--set=recipients=age1nonsense", "an age recipient is a public key"),
        ("--pattern=addon --set=version=1.0+build", "version: '1.0+build' is not a valid label value"),
        ("--pattern=cluster --set=ci=jenkins", "ci: must be one of github, none"),
    ],
)
def test_invalid_argument_is_reported(run_init, arguments, expected_message):
    result = run_init(*arguments.split(), expected_exit_code=1)

    assert expected_message in result.stderr
    assert result.files == set()
