"""Runs commands as a CLI user would, isolated from the developer's keys and configuration."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any, NamedTuple

from devcluster.cluster import KubeObject
from devcluster.operator_process import KUSTODIAN_EXECUTABLE
from devcluster.polling import DEFAULT_TIMEOUT_SECONDS
from devcluster.repository import build_git_environment


class CommandResult(NamedTuple):
    """The exit code and output of a command."""

    exit_code: int
    stdout: str
    stderr: str

    def parse_json(self) -> Any:
        return json.loads(self.stdout)


class CliRunner:
    """Runs commands with `kubeconfig`, and with `home` as $HOME and the working directory."""

    def __init__(self, home: Path, kubeconfig: Path) -> None:
        home.mkdir(exist_ok=True)
        self.home = home
        self.env = build_git_environment() | {"HOME": str(home), "KUBECONFIG": str(kubeconfig)}
        self.env["PATH"] = f"{Path(KUSTODIAN_EXECUTABLE).parent}{os.pathsep}{self.env['PATH']}"

    def start_command(self, *command: str) -> subprocess.Popen[str]:
        """Start `command` with pipes for stdin, stdout and stderr."""
        pipe = subprocess.PIPE
        return subprocess.Popen(
            command, cwd=self.home, env=self.env, stdin=pipe, stdout=pipe, stderr=pipe, text=True
        )

    def wait_for_exit(self, process: subprocess.Popen[str], input: str = "") -> CommandResult:
        """Write `input` to `process`, and wait for it to exit. It is killed on timeout."""
        try:
            stdout, stderr = process.communicate(input, DEFAULT_TIMEOUT_SECONDS)
        finally:
            process.kill()
        return CommandResult(process.returncode, stdout, stderr)

    def run_kustodian(self, *arguments: str, input: str = "") -> CommandResult:
        return self.wait_for_exit(self.start_command("kustodian", *arguments), input)

    def run_diff(self, build: KubeObject, *flags: str) -> CommandResult:
        """Run `kustodian diff` with `flags`, and the manifest `build` on stdin."""
        return self.run_kustodian("diff", "-f", "-", *flags, input=json.dumps(build))

    def run_shell(self, script: str) -> CommandResult:
        """Run `script` with bash, and stop at the first error."""
        return self.wait_for_exit(self.start_command("bash", "-euo", "pipefail", "-c", script))
