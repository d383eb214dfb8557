from typing import NamedTuple

import pytest

from kustodian.cli.main import run_command_line


class CommandResult(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def kustodian(capsys, tmp_path, monkeypatch):
    """A function that runs a command in-process, in an empty directory, with no keys and no cluster."""
    for variable in ("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "KUBECONFIG"):
        monkeypatch.setenv(variable, str(tmp_path / "home" / variable))
    for variable in ("SOPS_AGE_KEY", "SOPS_AGE_KEY_FILE", "KUSTODIAN_DEBUG"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.chdir(tmp_path)

    def run_command(*argv):
        return CommandResult(run_command_line(list(map(str, argv))), *capsys.readouterr())

    return run_command


@pytest.fixture
def write_build(tmp_path, repo):
    """A function that writes a build of `repo`. `source` and `spec` are extra lines for those sections."""

    def write_file(file="build.yaml", name="shop", commit=None, source=(), spec=()):
        lines = [
            "# Ask the shop team before you change this.",
            "apiVersion: kustodian.dev/v1alpha1",
            "kind: KustomizeBuild",
            f"metadata: {{name: {name}, namespace: team-a}}",
            "spec:",
            "  source:",
            f"    url: {repo.url}",
            f"    commit: {commit or repo.head}   # moved by CI",
            *(f"    {line}" for line in source),
            "",
            "  serviceAccountName: deployer",
            *(f"  {line}" for line in spec),
        ]
        (tmp_path / file).write_text("\n".join(lines) + "\n")
        return tmp_path / file

    return write_file
