import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from kustodian.cli import version
from kustodian.cli.main import COMMANDS

BIN_DIRECTORY = Path(sys.executable).parent


def test_help_lists_every_command(kustodian):
    code, out, _ = kustodian("--help")
    assert code == 0
    assert [line.split()[0] for line in out.splitlines() if line.startswith("  ")] == list(COMMANDS)
    assert kustodian("help", "pin") == kustodian("pin", "-h")


def test_help_imports_no_heavy_library():
    script = f"""
import sys
from kustodian.cli.main import run_command_line
codes = {{run_command_line([name, "--help"]) for name in {list(COMMANDS)}}}
print(codes, sorted({{"aiohttp", "asyncio", "kopf", "kubernetes", "pydantic", "yaml"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()[-1] == "{0} []"


@pytest.mark.parametrize(
    ("argv", "expected_code", "expected_message"),
    [
        (["stauts"], 1, 'did you mean "status"'),
        (["build", "--ouptut=x"], 1, 'did you mean "--output"'),
        (["diff"], 2, "required: -f"),
        (["diff", "-f", "absent.yaml"], 2, "absent.yaml"),
        (["-n", "shop"], 1, "a command is missing"),
        (["-n", "diff", "status"], 1, "set KUBECONFIG"),
        (["suspend"], 1, "name the builds"),
    ],
)
def test_usage_error_prints_one_message(kustodian, argv, expected_code, expected_message):
    result = kustodian(*argv)
    assert (result.code, result.out) == (expected_code, "")
    assert result.err.startswith("Error: ") and expected_message in result.err


def test_internal_error_omits_traceback_and_values(kustodian, monkeypatch):
    monkeypatch.setattr(version, "run", lambda arguments: int("hunter2"))
    code, _, err = kustodian("version")
    assert code == 1 and "ValueError" in err
    assert "hunter2" not in err and "Traceback" not in err

    monkeypatch.setenv("KUSTODIAN_DEBUG", "1")
    assert "Traceback" in kustodian("version").err


def test_broken_pipe_exits_without_message():
    reader, writer = os.pipe()
    os.close(reader)
    process = subprocess.run([BIN_DIRECTORY / "kustodian", "--help"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (process.returncode, process.stderr) == (141, b"")


def test_full_disk_is_reported():
    with open("/dev/full", "w") as full:
        process = subprocess.run(
            [BIN_DIRECTORY / "kustodian", "--help"], stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert (process.returncode, process.stderr) == (1, "Error: No space left on device\n")


def test_kubectl_runs_and_completes_plugin():
    def run_kubectl(*argv):
        environment = os.environ | {"PATH": f"{BIN_DIRECTORY}{os.pathsep}{os.environ['PATH']}"}
        return subprocess.check_output(["kubectl", *argv], env=environment, text=True)

    assert run_kubectl("kustodian", "status", "--help").startswith("usage: kubectl kustodian status")
    assert run_kubectl("__complete", "kustodian", "sus").split()[0] == "suspend"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("kustodian s", ["status", "suspend"]),
        ("kustodian diff --fr", ["--from", "--from-file"]),
        ("kustodian diff -o ", ["text", "markdown", "json"]),
        ("kustodian diff --output=m", ["markdown"]),
        ("kustodian plugin l", ["list"]),
        ("kustodian pin ", []),
    ],
)
def test_bash_completion_lists_candidates(line, expected):
    script = """
        source <(kustodian completion bash)
        COMP_LINE=$1 COMP_POINT=${#1} _kustodian
        echo "${COMPREPLY[@]}"
    """
    environment = os.environ | {"PATH": f"{BIN_DIRECTORY}{os.pathsep}{os.environ['PATH']}"}
    assert (
        subprocess.check_output(["bash", "-c", script, "-", line], env=environment, text=True).split()
        == expected
    )


@pytest.mark.parametrize(("variables", "expected_color"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_output_is_colored_only_on_terminal_and_escapes_control_characters(variables, expected_color):
    script = "from kustodian.cli.terminal import *; print_line(Styled('\\x1b[2J', Style.RED))"
    assert subprocess.check_output([sys.executable, "-c", script]) == b"\\x1b[2J\n"

    master_fd, terminal_fd = pty.openpty()
    subprocess.run(
        [sys.executable, "-c", script], stdout=terminal_fd, env={"TERM": "xterm"} | variables, check=True
    )
    assert os.read(master_fd, 100).strip() == (b"\x1b[31m\\x1b[2J\x1b[0m" if expected_color else b"\\x1b[2J")
    os.close(master_fd)
    os.close(terminal_fd)
