"""Python plugins, run in process and as exec plugins of kustomize."""

import subprocess

import pytest

from kustodian.sdk import BuildError, Generator, Resource, Transformer
from kustodian.testing import build

HEADER = """#!/usr/bin/env -S kustodian plugin run
import datetime
from kustodian.sdk import *
"""
APP = """
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  volumes: [{name: a, configMap: {name: settings}}, {name: b, secret: {secretName: old}}]
---
apiVersion: v1
kind: Secret
metadata: {name: old}
"""
GENERATOR = """
class Tool(Generator):
    file: str

    def generate(self, context):
        print("debug output")
        content = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}}
        yield Resource(content | {"data": {"a": context.loader.read(self.file).decode()}}, needs_hash=True)
"""
TRANSFORMER = """
class Tool(Transformer):
    file: str

    def transform(self, resources, context):
        for resource in resources:
            resource.data["metadata"]["labels"] = {"from": context.loader.read(self.file).decode()}
            if resource.kind == "Secret":
                resource.rename("new")
        content = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}}
        resources.add(Resource(content, needs_hash=True))
"""
VALIDATOR = """
class Tool(Validator):
    file: str

    def validate(self, resources, context):
        for resource in resources:
            if resource.name == context.loader.read(self.file).decode():
                yield resource.error("is forbidden")
"""


def write_python_plugin(workspace, role, source, is_function=False, fields="file: input"):
    path = workspace.install_plugin("Tool", HEADER + source)
    workspace.write_kustomization(
        role, "Tool", fields, f"exec: {{path: {path}}}" if is_function else None, APP
    )
    workspace.write_files({"input": "yes"})


@pytest.mark.parametrize("is_function", [False, True], ids=["legacy", "krm"])
@pytest.mark.parametrize(
    ("role", "source", "expected"),
    [
        ("generators", GENERATOR, "      name: settings-"),
        ("transformers", TRANSFORMER, "secretName: new"),
        ("validators", VALIDATOR, "secretName: old"),
    ],
    ids=["generator", "transformer", "validator"],
)
def test_plugin_with_shebang_has_same_output_under_kustomize(workspace, role, source, expected, is_function):
    write_python_plugin(workspace, role, source)
    in_process = workspace.build()
    write_python_plugin(workspace, role, source, is_function)
    assert in_process == workspace.run_kustomize().stdout
    assert expected in in_process


def test_validator_error_fails_build_in_kustodian_and_kustomize(workspace):
    write_python_plugin(workspace, "validators", VALIDATOR)
    workspace.write_files({"input": "web"})
    assert 'objects.yaml:1: Pod "web": is forbidden' in workspace.get_build_error()
    kustomize_result = workspace.run_kustomize()
    assert kustomize_result.exit_code == 1
    assert 'Pod "web": is forbidden' in kustomize_result.stderr


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ("fille: input", 'fille: unknown field (did you mean "file"?)'),
        ("", "file: is required"),
        ("file: [a]", "file: must be a string"),
        ("file: ../plugins/example.com/v1/tool/Tool", "is outside the directory of the kustomization"),
    ],
)
def test_config_is_validated_and_loader_is_restricted(workspace, fields, message):
    write_python_plugin(workspace, "generators", GENERATOR, fields=fields)
    assert message in workspace.get_build_error()


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("1 / 0", "tool/Tool:7: ZeroDivisionError"),
        ("raise SystemExit", "SystemExit"),
        ("first.data['spec']['at'] = datetime.date.min", "spec.at as a date"),
        ("first.data['spec'][80] = 'x'", "spec.80 as a key that is not a string"),
        ("first.data['spec']['self'] = first.data", "a reference cycle"),
        ("del first.data['metadata']", "has no kind or no metadata.name"),
        ("return [first]", "must modify the resources in place"),
    ],
)
def test_plugin_error_is_reported_without_traceback(workspace, statement, message):
    source = "class Tool(Transformer):\n  def transform(self, resources, context):\n"
    source += "    first = list(resources)[0]\n"
    write_python_plugin(workspace, "transformers", f"{source}    {statement}\n", fields="")
    assert message in workspace.get_build_error()


def test_plugin_imports_sibling_modules_and_reloads_on_change(workspace):
    path = workspace.install_plugin(
        "Tool.py", HEADER + "from .constants import FILE_NAME\n" + GENERATOR.replace("self.file", "FILE_NAME")
    )
    workspace.write_kustomization("generators", "Tool", "file: unused")
    for name in ("one", "three"):
        workspace.write_files({"constants.py": f"FILE_NAME = '{name}'"}, path.parent)
        workspace.write_files({name: name})
        assert f"a: {name}" in workspace.build()


def test_breakpoint_starts_debugger_without_affecting_stdout(workspace):
    write_python_plugin(workspace, "generators", GENERATOR)
    expected = workspace.build()
    write_python_plugin(workspace, "generators", GENERATOR.replace('print("debug output")', "breakpoint()"))
    command = ["kustodian", "build", "--enable-alpha-plugins", workspace.repo]

    process = subprocess.run(command, input="p self.file.upper()\ncontinue\n", capture_output=True, text=True)

    assert "(Pdb) 'INPUT'" in process.stderr
    assert process.stdout == expected


class InPlaceMutator(Transformer):
    def transform(self, resources, context):
        for resource in resources:
            resource.get("spec")["modified"] = True


def test_in_place_mutation_does_not_affect_other_overlays():
    files = {
        "kustomization.yaml": {"resources": ["a", "b"]},
        "a/kustomization.yaml": {"resources": ["../base"], "transformers": ["c.yaml"], "namePrefix": "a-"},
        "a/c.yaml": {"apiVersion": "x/v1", "kind": "InPlaceMutator", "metadata": {"name": "c"}},
        "b/kustomization.yaml": {"resources": ["../base"], "namePrefix": "b-"},
        "base/kustomization.yaml": {"resources": ["widget.yaml"]},
        "base/widget.yaml": {"kind": "Widget", "metadata": {"name": "x"}, "spec": {"size": 1}},
    }
    assert [widget["spec"] for widget in build(files, InPlaceMutator)] == [
        {"size": 1, "modified": True},
        {"size": 1},
    ]


class TemplateGenerator(Generator):
    def generate(self, context):
        (document,) = context.loader.documents("template.yaml")
        document.content["data"]["runs"] += "x"
        yield Resource(document.content | {"metadata": {"name": self.metadata.name}})


def test_loader_returns_unmodified_documents_to_each_run():
    files = {
        "kustomization.yaml": {"generators": ["c.yaml"]},
        "c.yaml": [
            {"apiVersion": "x/v1", "kind": "TemplateGenerator", "metadata": {"name": name}} for name in "ab"
        ],
        "template.yaml": "apiVersion: v1\nkind: ConfigMap\ndata: {runs: x}",
    }
    assert [config_map["data"] for config_map in build(files, TemplateGenerator)] == [{"runs": "xx"}] * 2


def test_testing_build_preserves_exception_cause():
    files = {
        "kustomization.yaml": {"generators": ["c.yaml"]},
        "c.yaml": {"apiVersion": "x/v1", "kind": "TemplateGenerator", "metadata": {"name": "a"}},
        "template.yaml": "kind: ConfigMap",
    }
    with pytest.raises(BuildError, match=r"test_python\.py:\d+: KeyError") as exc_info:
        build(files, TemplateGenerator)
    assert isinstance(exc_info.value.__cause__, KeyError)


def test_child_process_stdout_is_redirected_to_stderr(workspace):
    body = "class Tool(Transformer):\n  def transform(self, *_): __import__('os').system('echo debug')"
    workspace.install_plugin("Tool.py", HEADER + body)
    workspace.write_kustomization("transformers", "Tool")

    result = workspace.run_cli("build", "--enable-alpha-plugins", workspace.repo)

    assert result == (0, "kind: Widget\nmetadata:\n  name: a\n", "debug\n")
