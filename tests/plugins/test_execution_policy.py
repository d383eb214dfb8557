"""Which plugins may run, and their environment and lifetime."""

import fcntl
import os
import signal
import subprocess
import sys

import pytest

from kustodian.engine.build import Engine
from kustodian.errors import BuildError
from kustodian.plugins.registry import PluginRegistry
from kustodian.plugins.sops import Keyring, SopsDecryptor
from kustodian.source.remotes.floating import FloatingResolver
from kustodian.source.trees.directory import DirectoryTree

MARKER_SCRIPT = "#!/bin/sh\ntouch ran\n"
GENERATOR_SCRIPT = "#!/bin/sh\necho '{kind: Generated, metadata: {name: installed}}'\n"
ALPHA_FLAG, EXEC_FLAG = "--enable-alpha-plugins", "--enable-exec"


def build_as_operator(workspace):
    registry = PluginRegistry(is_operator=True)
    return Engine(registry, FloatingResolver(), decryptor=SopsDecryptor(Keyring([]))).build(
        DirectoryTree(), str(workspace.repo)
    )


@pytest.mark.parametrize(("file", "content"), [("Tool", MARKER_SCRIPT), ("Tool.py", "open('repo/ran', 'w')")])
def test_file_plugin_requires_alpha_plugins_flag(workspace, file, content):
    workspace.install_plugin(file, content)
    workspace.write_kustomization("generators", "Tool")
    assert ALPHA_FLAG in workspace.get_build_error([EXEC_FLAG])
    assert not (workspace.repo / "ran").exists()


@pytest.fixture(params=["function", "generator"])
def repository_executable(workspace, request):
    workspace.write_kustomization("generators", "Tool", function="exec: {path: ./fn}")
    workspace.write_files({"fn": MARKER_SCRIPT})
    if request.param == "generator":
        workspace.write_files({"kustomization.yaml": "generators: [fn]"})
    yield
    assert not (workspace.repo / "ran").exists()


@pytest.mark.parametrize(
    ("flags", "missing_flags"),
    [([], f"{ALPHA_FLAG} and {EXEC_FLAG}"), ([ALPHA_FLAG], EXEC_FLAG), ([EXEC_FLAG], ALPHA_FLAG)],
)
def test_repository_executable_requires_both_flags(workspace, repository_executable, flags, missing_flags):
    assert f"runs only with {missing_flags}\n" in workspace.get_build_error(flags)


def test_operator_rejects_repository_executable(workspace, repository_executable):
    with pytest.raises(BuildError, match="the operator does not run executables specified by a repository"):
        build_as_operator(workspace)


def test_operator_runs_installed_plugin_instead_of_function_executable(workspace):
    workspace.install_plugin("Tool", GENERATOR_SCRIPT)
    workspace.write_kustomization("generators", "Tool", function="exec: {path: touch, args: [ran]}")
    assert "installed" in str(build_as_operator(workspace))
    assert not (workspace.repo / "ran").exists()


@pytest.mark.parametrize(
    ("api_version", "kind"),
    [("../repo", "Fn"), ("x/../../repo", "Fn"), ("x/v1", "../../repo/fn"), ("''", "Fn")],
)
def test_path_traversal_in_api_version_or_kind_is_rejected(workspace, api_version, kind):
    workspace.write_files(
        {
            "fn/Fn": MARKER_SCRIPT,
            "config.yaml": f"apiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: a}}",
            "kustomization.yaml": "generators: [config.yaml]",
        }
    )
    with pytest.raises(BuildError, match="is not a valid plugin apiVersion and kind"):
        build_as_operator(workspace)


def test_container_function_is_rejected_unless_plugin_is_installed(workspace):
    workspace.write_kustomization("transformers", "Tool", function="container: {image: example.com/fn:v1}")
    assert "container functions are not supported (example.com/fn:v1)" in workspace.get_build_error()

    workspace.install_plugin(
        "Tool", "#!/bin/sh\nsed '/^kind: ResourceList/,$s/name: a$/name: transformed/'\n"
    )
    assert "name: transformed" in workspace.build([ALPHA_FLAG])


def test_exec_plugin_inherits_only_allowed_variables(workspace, monkeypatch):
    for name in ("TOKEN", "LISTED", "FLAGGED"):
        monkeypatch.setenv(name, "value")
    monkeypatch.setenv("KUSTODIAN_PLUGIN_ENV", "LISTED,UNSET")
    workspace.install_plugin("Tool", "#!/bin/sh\nenv > env.txt\n")
    workspace.write_kustomization("generators", "Tool", function="container: {image: x, envs: [TOKEN]}")

    workspace.build([ALPHA_FLAG, "--env", "FLAGGED"])
    environment = (workspace.repo / "env.txt").read_text()
    assert "LISTED=value" in environment
    assert "FLAGGED=value" in environment
    assert "TOKEN=" not in environment

    build_as_operator(workspace)
    assert str(workspace.root / "user") not in (workspace.repo / "env.txt").read_text()


def install_locking_plugin(workspace):
    """Install a plugin whose child acquires a file lock, opens `locked`, and holds the lock until exit."""
    child_source = "from fcntl import *; flock(f := open('lock', 'w'), LOCK_EX); "
    child_source += "open('locked', 'w').close(); import time; time.sleep(600)"
    workspace.install_plugin(
        "Tool", f'#!/bin/sh\necho waiting >&2\n{sys.executable} -c "{child_source}" &\nwait\n'
    )
    workspace.write_kustomization("generators", "Tool")


def wait_for_lock_release(workspace):
    with open(workspace.repo / "lock", "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)


def test_timeout_kills_plugin_and_its_children(workspace, monkeypatch):
    monkeypatch.setenv("KUSTODIAN_PLUGIN_TIMEOUT", "0.5")
    install_locking_plugin(workspace)
    assert "did not finish within the time limit of 0.5 s" in workspace.get_build_error()
    wait_for_lock_release(workspace)


def test_plugin_exits_when_build_is_killed(workspace):
    install_locking_plugin(workspace)
    os.mkfifo(workspace.repo / "locked")
    with subprocess.Popen(["kustodian", "build", ALPHA_FLAG, workspace.repo]) as build:
        (workspace.repo / "locked").read_bytes()
        build.kill()
    wait_for_lock_release(workspace)
    assert build.returncode == -signal.SIGKILL
