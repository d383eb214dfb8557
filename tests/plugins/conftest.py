"""The `workspace` fixture, which builds a kustomization with Kustodian and with kustomize."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

import pytest

from kustodian.cli.main import run_command_line

ALL_PLUGIN_FLAGS = ("--enable-alpha-plugins", "--enable-exec", "--enable-helm")


class CommandResult(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str


class Workspace:
    """A repository directory and a plugin root directory under `root`."""

    def __init__(self, root, capture):
        self.root, self.repo, self.plugin_root = root, root / "repo", root / "plugins"
        self._capture = capture

    def write_files(self, files, directory=None):
        """Write `files` to `directory` or the repository, and return the last path. Scripts get mode 755."""
        for name, content in files.items():
            path = (directory or self.repo) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(dedent(content).lstrip("\n"))
            path.chmod(0o755 if content.lstrip().startswith("#!/") else 0o644)
        return path

    def install_plugin(self, file_name, content, plugin_root=None):
        """Write `file_name`, such as `Kind` or `Kind.py`, as a plugin of the API version example.com/v1."""
        directory = (plugin_root or self.plugin_root) / "example.com/v1" / file_name.partition(".")[0].lower()
        return self.write_files({file_name: content}, directory)

    def write_kustomization(
        self, role, kind, fields="", function=None, resources="{kind: Widget, metadata: {name: a}}"
    ):
        """Write a kustomization that lists the plugin `kind` under `role`. `function` is its annotation."""
        annotations = {"config.kubernetes.io/function": function} if function else {}
        metadata = {"name": "it", "annotations": annotations}
        self.write_files(
            {
                "kustomization.yaml": f"resources: [objects.yaml]\n{role}: [config.yaml]\n",
                "objects.yaml": resources,
                "config.yaml": f"apiVersion: example.com/v1\nkind: {kind}\nmetadata: {metadata}\n{fields}\n",
            }
        )

    def run_cli(self, *arguments):
        """Run `kustodian` in process with `arguments`."""
        return CommandResult(run_command_line(list(map(str, arguments))), *self._capture.readouterr())

    def build(self, flags=ALL_PLUGIN_FLAGS):
        """Assert that `kustodian build` succeeds with `flags`, and return its stdout."""
        result = self.run_cli("build", *flags, self.repo)
        assert result.exit_code == 0, result.stderr
        return result.stdout

    def get_build_error(self, flags=ALL_PLUGIN_FLAGS):
        """Assert that `kustodian build` fails with `flags` and without a traceback, and return its stderr."""
        result = self.run_cli("build", *flags, self.repo)
        assert (result.exit_code, result.stdout) == (1, "")
        assert "Traceback" not in result.stderr
        return result.stderr

    def run_kustomize(self, flags=ALL_PLUGIN_FLAGS):
        """Run `kustomize build` with `flags`."""
        if not shutil.which("kustomize"):
            pytest.skip("kustomize is not installed")
        process = subprocess.run(["kustomize", "build", *flags, self.repo], capture_output=True, text=True)
        return CommandResult(process.returncode, process.stdout, process.stderr)

    def assert_matches_kustomize(self, flags=ALL_PLUGIN_FLAGS):
        """Assert that Kustodian and kustomize have the same output with `flags`, and return it."""
        actual, expected = self.build(flags), self.run_kustomize(flags)
        assert actual == expected.stdout, expected.stderr
        assert expected.exit_code == 0, expected.stderr
        return actual


@pytest.fixture
def workspace(tmp_path, monkeypatch, capfd):
    workspace = Workspace(tmp_path, capfd)
    workspace.plugin_root.mkdir()
    monkeypatch.setenv("KUSTOMIZE_PLUGIN_HOME", str(workspace.plugin_root))
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "xdg"))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("KUSTODIAN_DEBUG", raising=False)
    monkeypatch.chdir(tmp_path)
    return workspace
