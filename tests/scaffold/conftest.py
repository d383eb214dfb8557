"""Fixtures that run `kustodian init` in an isolated directory."""

import os
from types import SimpleNamespace

import pytest

from kustodian.cli.main import run_command_line


@pytest.fixture
def project_directory(tmp_path, monkeypatch):
    """The working directory: empty, outside any repository, and without keys or plugins."""
    project_directory = tmp_path / "shop"
    project_directory.mkdir()
    monkeypatch.chdir(project_directory)
    for name in list(os.environ):
        if name.startswith(("SOPS_", "GIT_", "XDG_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    monkeypatch.setenv("KUSTOMIZE_PLUGIN_HOME", str(tmp_path / "plugins"))
    return project_directory


@pytest.fixture
def run_init(project_directory, capfd):
    """Return a function that runs `kustodian init`, and returns its output and the resulting file names."""

    def run_command(*arguments, expected_exit_code=0):
        exit_code = run_command_line(["init", *arguments])
        stdout, stderr = capfd.readouterr()
        assert exit_code == expected_exit_code, stderr
        files = {
            str(file.relative_to(project_directory))
            for file in project_directory.rglob("*")
            if file.is_file()
        }
        return SimpleNamespace(
            stdout=stdout, stderr=stderr, files={name for name in files if not name.startswith(".git/")}
        )

    return run_command


@pytest.fixture
def write_exec_pattern(tmp_path):
    """Return a function that writes an executable pattern, and returns the flag that selects it."""

    def write_script(body, path="pattern"):
        file = tmp_path / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"#!/bin/sh\n{body}\n")
        file.chmod(0o755)
        return f"--pattern={file}"

    return write_script
