"""Measures the line coverage of a command and of every Python process below it.

    python scripts/measure_coverage.py make test

coverage.py saves its data when a process exits, and needs an environment variable to start. The tests end
operators and render workers with SIGKILL and give them a clean environment. So a .pth file starts a tracer
in each process of this virtual environment, which appends each line to a file on its first execution.
"""

import os
import sys

REPOSITORY_ROOT = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
PACKAGE_DIRECTORY = os.path.join(REPOSITORY_ROOT, "operator", "kustodian")


def trace_lines(trace_path: str) -> None:
    """Append `file:line` to `trace_path` when a line of the package runs for the first time."""
    descriptor = os.open(trace_path, os.O_WRONLY | os.O_APPEND)
    monitoring = sys.monitoring

    def record_line(code, line_number: int) -> object:
        if code.co_filename.startswith(PACKAGE_DIRECTORY):
            os.write(descriptor, f"{code.co_filename}:{line_number}\n".encode())
        return monitoring.DISABLE

    if not monitoring.get_tool(monitoring.COVERAGE_ID):
        monitoring.use_tool_id(monitoring.COVERAGE_ID, "measure_coverage")
        monitoring.register_callback(monitoring.COVERAGE_ID, monitoring.events.LINE, record_line)
        monitoring.set_events(monitoring.COVERAGE_ID, monitoring.events.LINE)


def measure_coverage(command: list[str]) -> int:
    """Run `command`, print the lines that no process executed, and return the command's exit code."""
    # Imported here, because every traced process loads this module.
    import subprocess
    import sysconfig
    import tempfile
    from collections import defaultdict
    from pathlib import Path

    import coverage

    hook_path = Path(sysconfig.get_path("purelib"), "measure_coverage.pth")
    executed_lines = defaultdict(set)
    with tempfile.NamedTemporaryFile("r") as trace_file:
        hook_path.write_text(
            f"{os.path.dirname(os.path.abspath(__file__))}\n"
            f"import measure_coverage; measure_coverage.trace_lines({trace_file.name!r})\n"
        )
        try:
            exit_code = subprocess.call(command)
        finally:
            hook_path.unlink()
        for record in trace_file:
            path, _, line_number = record.rpartition(":")
            executed_lines[path].add(int(line_number))
    report = coverage.Coverage(data_file=None)
    report.get_data().add_lines(executed_lines)
    report.report(list(map(str, Path(PACKAGE_DIRECTORY).rglob("*.py"))), show_missing=True, skip_covered=True)
    return exit_code


if __name__ == "__main__":
    sys.exit(measure_coverage(sys.argv[1:]))
