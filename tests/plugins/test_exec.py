"""Exec plugins and KRM functions, compared with kustomize."""

import json
import random
import shutil
import subprocess
from pathlib import Path

import pytest

APP = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, annotations: {z: "1"}}
spec:
  replicas: 3
  note: a line that is long enough to be folded by a printer which folds at eighty columns, as one does
  script: "one\\n\\n  two\\n"
  template:
    spec:
      volumes: [{name: v, configMap: {name: settings}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: reader}
"""
BASE = """
namePrefix: b-
nameSuffix: -s
namespace: ns
resources: [app.yaml]
configMapGenerator: [{name: settings, literals: [a=1]}]
"""
FUNCTION = "exec: {path: ./fn}"
BOTH_PROTOCOLS = pytest.mark.parametrize("function", [None, FUNCTION], ids=["legacy", "krm"])


def write_script_plugin(workspace, role, script, function=None, fields="", extra_fields=""):
    """Configure the shell `script` as a plugin in `role`, on a base with renamed and hashed objects."""
    workspace.install_plugin("Tool", f"#!/bin/sh\n{script}\n")
    workspace.write_kustomization(role, "Tool", fields, function)
    workspace.write_files(
        {
            "fn": f"#!/bin/sh\n{script}\n",
            "base/app.yaml": APP,
            "base/kustomization.yaml": BASE,
            "kustomization.yaml": f"resources: [base]\n{role}: [config.yaml]\n{extra_fields}",
        }
    )


def make_function_config(path):
    annotations = {"config.kubernetes.io/function": f"exec: {{path: {path}}}"}
    return f"apiVersion: x/v1\nkind: Fn\nmetadata: {{name: f, annotations: {annotations}}}"


def make_generator_script(**annotations):
    annotations = {
        f"kustomize.config.k8s.io/{key.replace('_', '-')}": value for key, value in annotations.items()
    }
    metadata = {"name": "settings", "annotations": annotations}
    config_map = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"b": "2"}}
    return f"echo '{json.dumps(config_map)}'"


@BOTH_PROTOCOLS
@pytest.mark.parametrize("role", ["generators", "transformers"])
def test_exec_plugin_input_matches_kustomize(workspace, role, function):
    log = workspace.root / "log"
    log_command = (
        'pwd; [ -f "$1" ] && cat "$1"; echo "$KUSTOMIZE_PLUGIN_CONFIG_ROOT $KUSTOMIZE_PLUGIN_CONFIG_STRING"'
    )
    write_script_plugin(
        workspace, role, f"({log_command}) > {log}; tee -a {log}", function, fields="spec: {z: yes, a: [010]}"
    )

    actual, actual_log = workspace.build(), log.read_text()

    assert actual == workspace.run_kustomize().stdout
    assert actual_log == log.read_text()


def test_second_function_receives_path_annotations(workspace):
    log = workspace.root / "log"
    write_script_plugin(workspace, "transformers", f"tee {log}", FUNCTION)
    config = (workspace.repo / "config.yaml").read_text()
    workspace.write_files({"config.yaml": config + "---\n" + config.replace("'it'", "again")})

    workspace.build()
    actual = log.read_text()
    workspace.run_kustomize()

    assert actual == log.read_text()
    assert "ns/deployment_b-web-s.yaml" in actual


@BOTH_PROTOCOLS
@pytest.mark.parametrize(
    "script",
    [
        "sed 's/replicas: 3/replicas: 0x10/'",
        "sed 's/name: b-web-s$/name: renamed/'",
        "sed 's/name: b-settings-s$/name: renamed/'",
        "grep -v needsHashSuffix",
        "grep -v 'kubernetes.io/previous'",
        make_generator_script(needs_hash="true"),
        "true",
    ],
)
def test_transformer_output_matches_kustomize(workspace, script, function):
    write_script_plugin(
        workspace, "transformers", script, function, extra_fields="sortOptions: {order: fifo}"
    )
    workspace.assert_matches_kustomize()


@BOTH_PROTOCOLS
@pytest.mark.parametrize(
    "script",
    [
        make_generator_script(),
        make_generator_script(needs_hash="T"),
        make_generator_script(behavior="merge"),
        make_generator_script(behavior="merge", needs_hash="true"),
        make_generator_script(behavior="replace", needs_hash="true"),
    ],
)
def test_generator_annotations_set_hash_and_behavior(workspace, script, function):
    write_script_plugin(
        workspace, "generators", script.replace("settings", "other", "behavior" not in script), function
    )
    assert "kustomize.config.k8s.io" not in workspace.assert_matches_kustomize()


def test_argument_splitting_matches_kustomize(workspace):
    rng = random.Random(4)
    tokens = ["a", "b", " ", " ", "\t", "\\ ", "\\\\", "'x y\\'", '"p\\q \\""', '""', "#", "$A", "é"]
    workspace.install_plugin("Tool", '#!/bin/sh\nshift; printf "[%s]" "$@" >> log; echo >> log\n')
    configs = [
        {"apiVersion": "example.com/v1", "kind": "Tool", "metadata": {"name": f"n{index}"}}
        | {"argsOneLiner": "".join(rng.choices(tokens, k=7)), "argsFromFile": "args"}
        for index in range(30)
    ]
    workspace.write_files(
        {
            "kustomization.yaml": "generators: [configs.yaml]",
            "configs.yaml": "\n---\n".join(map(json.dumps, configs)),
            "args": "first\n  one two \n\n\tthree\n",
        }
    )

    workspace.assert_matches_kustomize()

    lines = (workspace.repo / "log").read_text().splitlines()
    assert lines[:30] == lines[30:]


def test_function_receives_args_and_envs(workspace, monkeypatch):
    monkeypatch.setenv("PASSED", "on")
    function = "exec: {path: ./fn, args: [a, b c], envs: [SET=1, PASSED]}"
    write_script_plugin(
        workspace, "generators", 'echo "{kind: Generated, metadata: {name: $2 $SET $PASSED}}"', function
    )
    assert "name: b c 1 on" in workspace.assert_matches_kustomize()


@pytest.mark.skipif(not shutil.which("go"), reason="go is not installed")
def test_go_executable_runs_under_both_protocols(workspace):
    binary = workspace.install_plugin("Tool", "")
    binary.unlink()
    source = Path(__file__).parent / "gofunction/main.go"
    subprocess.run(["go", "build", "-gcflags=all=-N -l", "-o", binary, source], check=True)
    workspace.write_kustomization("generators", "Tool", "argsOneLiner: one 'two three'", resources=APP)
    workspace.write_files(
        {
            "fn.yaml": make_function_config(binary),
            "kustomization.yaml": "resources: [objects.yaml]\ngenerators: [config.yaml]\n"
            "transformers: [fn.yaml]",
        }
    )

    output = workspace.assert_matches_kustomize()

    assert "replicas: 5" in output
    assert output.count("name: settings-") == 2


@BOTH_PROTOCOLS
@pytest.mark.parametrize("script", ["cat > /dev/null", "cat"])
def test_validator_may_print_nothing_or_echo_input(workspace, script, function):
    write_script_plugin(workspace, "validators", script, function)
    validated = workspace.build()
    workspace.write_files({"kustomization.yaml": "resources: [base]"})
    assert validated == workspace.build()


def test_validator_must_not_modify_objects(workspace):
    write_script_plugin(workspace, "validators", "sed 's/replicas: 3/replicas: 4/'")
    assert 'changed Deployment "ns/b-web-s"' in workspace.get_build_error()


def test_function_results_are_reported_and_exit_code_determines_failure(workspace):
    location = "resourceRef: {kind: Deployment, name: web}, field: {path: spec.x}"
    result = f"{{message: too few, severity: error, {location}}}"
    write_script_plugin(workspace, "transformers", f"cat; echo 'results: [{result}]'", FUNCTION)
    build_result = workspace.run_cli("build", "--enable-alpha-plugins", "--enable-exec", workspace.repo)
    assert build_result.stdout == workspace.run_kustomize().stdout
    assert 'error: Deployment "web": spec.x: too few' in build_result.stderr

    write_script_plugin(workspace, "transformers", f"cat; echo 'results: [{result}]'; exit 1", FUNCTION)
    assert 'exit code 1:\n    error: Deployment "web": spec.x: too few' in workspace.get_build_error()


def test_executable_generators_run_in_order_and_merge(workspace):
    first, second = (
        make_generator_script(needs_hash="true"),
        make_generator_script(behavior="merge", needs_hash="true"),
    )
    workspace.write_files(
        {
            "kustomization.yaml": "generators: [first, bin/second]",
            "first": f"#!/bin/sh\n{first}".replace('"b"', '"a"'),
            "bin/second": f"#!/bin/sh\n{second}",
        }
    )
    actual = workspace.build()
    workspace.write_files(
        {"kustomization.yaml": "configMapGenerator: [{name: settings, literals: [a=2, b=2]}]"}
    )
    assert actual == workspace.build()


def test_executable_config_file_is_parsed_as_config(workspace):
    write_script_plugin(workspace, "generators", make_generator_script(behavior="merge"))
    (workspace.repo / "config.yaml").chmod(0o755)
    workspace.assert_matches_kustomize(["--enable-alpha-plugins"])


def test_remote_base_function_runs_from_its_commit(workspace, repo):
    workspace.write_files(
        {
            "bin/fn": '#!/bin/sh\necho "{kind: Generated, metadata: {name: $(cat name)}}"',
            "base/name": "remote",
            "base/kustomization.yaml": "generators: [config.yaml]",
            "base/config.yaml": make_function_config("../bin/fn"),
        },
        repo.path,
    )
    workspace.write_files({"kustomization.yaml": f"resources: ['{repo.url}//base?ref={repo.commit({})}']"})
    assert "name: remote" in workspace.build()


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("seq 1000 >&2; exit 3", "Tool failed with exit code 3:\n    981\n"),
        ("kill -SEGV $$", "was killed by signal 11"),
        ("echo 'a: b: c'", "line 1 of the output of Tool"),
        ("echo hello", "expected a Kubernetes object"),
        ("head -c 70000000 /dev/zero", "more than the limit of 64 MiB"),
        (make_generator_script(needs_hash="maybe"), "needs-hash must be true or false"),
    ],
)
def test_failure_reports_config_location_and_cause(workspace, script, message):
    write_script_plugin(workspace, "generators", script)
    error = workspace.get_build_error()
    assert message in error
    assert "config.yaml:1" in error


def test_kpt_index_annotations_pass_through_function(workspace):
    annotations = {"config.kubernetes.io/index": "3", "config.kubernetes.io/path": "a.yaml"}
    widget = json.dumps({"kind": "Widget", "metadata": {"name": "a", "annotations": annotations}})
    workspace.write_kustomization("transformers", "Tool", function=FUNCTION, resources=widget)
    workspace.write_files({"fn": "#!/bin/sh\ncat; echo 'results: 0'\n"})

    assert workspace.assert_matches_kustomize() == "kind: Widget\nmetadata:\n  name: a\n"
