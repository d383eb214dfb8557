"""Compares `kustodian build` with `kustomize build`, and measures how it scales.

python -m benchmarks.engine [NAME=DIRECTORY]...

Each DIRECTORY is a real repository to measure too. The output of both tools must be identical.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks import inputs
from benchmarks.timing import format_duration, measure_alternately, print_header, print_row


def compare_with_kustomize(name, directory):
    """Build `directory` with both tools, and print the table row `name`."""
    kustomize, kustodian = measure_alternately(
        ["kustomize", "build", directory], ["kustodian", "build", directory]
    )
    if kustodian.output != kustomize.output:
        sys.exit(f"{name}: the outputs of kustomize and kustodian differ")
    print_row(
        name,
        format(kustodian.output.count(b"\nkind: "), ","),
        *map(format_duration, (kustomize.seconds, kustodian.seconds)),
        f"{kustomize.seconds / kustodian.seconds:.1f}×",
        *(f"{measurement.peak_mebibytes:.0f} MiB" for measurement in (kustomize, kustodian)),
    )


def measure_scaling(write_input, temporary_directory):
    """Build the inputs that `write_input` writes for 500 and 5,000 apps, and print a table row."""
    name = write_input.__name__.removeprefix("write_")
    commands = (
        ["kustodian", "build", write_input(temporary_directory / f"{name}-{count}", count)]
        for count in (500, 5000)
    )
    small, large = measure_alternately(*commands, budget_seconds=40, max_rounds=7)
    print_row(
        name,
        *map(format_duration, (small.seconds, large.seconds)),
        f"{large.seconds / small.seconds:.1f}×",
        f"{large.peak_mebibytes / small.peak_mebibytes:.1f}×",
    )


def main(arguments):
    with tempfile.TemporaryDirectory() as temporary_directory:
        print_header(
            "Input", "Objects", "kustomize", "kustodian", "Faster", "kustomize's memory", "kustodian's memory"
        )
        for argument in arguments:
            compare_with_kustomize(*argument.split("=", 1))
        compare_with_kustomize(
            "500 apps under one overlay", inputs.write_apps(Path(temporary_directory, "apps"), 500)
        )
        compare_with_kustomize(
            "100 apps, each with 2 patches and an image",
            inputs.write_patches(Path(temporary_directory, "patches"), 100),
        )
        compare_with_kustomize(
            "100 overlays of one base", inputs.write_overlays(Path(temporary_directory, "overlays"), 100)
        )

        print_header("Workload", "2,000 objects", "20,000 objects", "Time", "Memory")
        for write_input in (
            inputs.write_apps,
            inputs.write_patches,
            inputs.write_replacements,
            inputs.write_components,
            inputs.write_overlays,
        ):
            measure_scaling(write_input, Path(temporary_directory))


if __name__ == "__main__":
    main(sys.argv[1:])
