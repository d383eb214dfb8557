"""Measures the overhead of one Python transformer: in process, and as an exec plugin of kustomize.

python -m benchmarks.plugins
"""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks.inputs import APP_TEMPLATE
from benchmarks.timing import format_duration, measure_alternately, measure_command, print_header, print_row

OBJECT_COUNT = 2000
MIRROR_CONFIG = """\
apiVersion: platform.example.com/v1
kind: RegistryMirror
metadata: {name: mirror}
mirrors: {registry.example.com: mirror.example.com}
"""
PLUGINS_DIRECTORY = Path(__file__).resolve().parent.parent / "examples/plugins"


def write_input(directory, transformers):
    documents = [
        document
        for index in range(OBJECT_COUNT)
        for document in APP_TEMPLATE.replace("NAME", f"app-{index}").split("---\n")
    ]
    directory.mkdir()
    (directory / "all.yaml").write_text("---\n".join(documents[:OBJECT_COUNT]))
    (directory / "mirror.yaml").write_text(MIRROR_CONFIG)
    (directory / "kustomization.yaml").write_text(f"resources: [all.yaml]\ntransformers: {transformers}\n")
    return directory


def main():
    overhead_seconds, outputs = {}, set()
    print_header(f"{OBJECT_COUNT:,} objects", "Without the transformer", "With it", "Added")
    with tempfile.TemporaryDirectory() as temporary_directory:
        root = Path(temporary_directory)
        baseline_input, transformer_input = (
            write_input(root / "a", []),
            write_input(root / "b", ["mirror.yaml"]),
        )
        os.environ["KUSTOMIZE_PLUGIN_HOME"] = str(root / "home")
        measure_command(["kustodian", "plugin", "install", PLUGINS_DIRECTORY])
        for executable in ("kustodian", "kustomize"):
            command = [executable, "build", "--enable-alpha-plugins"]
            baseline, transformed = measure_alternately(
                [*command, baseline_input], [*command, transformer_input], budget_seconds=15
            )
            overhead_seconds[executable] = transformed.seconds - baseline.seconds
            outputs.add(transformed.output)
            print_row(
                executable,
                *map(format_duration, (baseline.seconds, transformed.seconds, overhead_seconds[executable])),
            )
    if len(outputs) != 1 or b"mirror.example.com" not in outputs.pop():
        sys.exit("the outputs of kustomize and kustodian differ, or lack the mirrored images")
    ratio = overhead_seconds["kustodian"] / overhead_seconds["kustomize"]
    print(f"\nIn process it adds {ratio:.1%} of what it adds to kustomize.")


if __name__ == "__main__":
    main()
