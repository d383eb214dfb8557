"""Measures whole processes, and prints Markdown tables."""

import statistics
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

from benchmarks import stopwatch


class Measurement(NamedTuple):
    """The wall time, CPU time, peak memory and stdout of a process."""

    seconds: float
    cpu_seconds: float
    peak_mebibytes: float
    output: bytes


def measure_command(command, **options):
    """Run `command` once, with `options` for `subprocess.run`. Exit if it fails."""
    with tempfile.TemporaryFile() as output, tempfile.NamedTemporaryFile("r") as report:
        timed_command = [sys.executable, "-IS", stopwatch.__file__, report.name, *command]
        result = subprocess.run(timed_command, stdout=output, stderr=subprocess.PIPE, **options)
        if result.returncode:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{result.stderr.decode()}")
        output.seek(0)
        return Measurement(*map(float, report.read().split()), output.read())


def measure_alternately(*commands, budget_seconds=6.0, max_rounds=31, **options):
    """Return the median measurement of each of `commands`, which run in alternation.

    There are at least 3 rounds, and more until `budget_seconds` or `max_rounds` is reached.
    """
    rounds, deadline = [], time.perf_counter() + budget_seconds
    while len(rounds) < 3 or (len(rounds) < max_rounds and time.perf_counter() < deadline):
        rounds.append([measure_command(command, **options) for command in commands])
    return [
        Measurement(
            *(statistics.median(measurement[index] for measurement in measurements) for index in range(3)),
            measurements[-1].output,
        )
        for measurements in zip(*rounds, strict=True)
    ]


def format_duration(seconds):
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.2f} s"


def print_header(*columns):
    print()
    print_row(*columns)
    print_row(*["---"] * len(columns))


def print_row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
