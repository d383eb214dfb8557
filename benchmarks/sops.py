"""Compares decryption in `kustodian build` with kustomize and an exec plugin that calls `sops`.

python -m benchmarks.sops
"""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import format_duration, measure_alternately, print_header, print_row
from devcluster.encryption import AgeKey
from devcluster.manifests import make_secret

FILE_COUNT = 200
PLUGIN_SCRIPT = """\
#!/bin/sh -e
for file in $(sed -n 's/^- //p' "$1"); do
  echo ---
  sops decrypt "$file"
done
"""


def write_generator(directory, files):
    """Write `files` and one ksops generator for all of them into `directory`."""
    directory.mkdir(parents=True)
    for name, content in files.items():
        (directory / name).write_text(content)
    config = (
        f"apiVersion: viaduct.ai/v1\nkind: ksops\nmetadata:\n  name: secrets\nfiles: [{', '.join(files)}]\n"
    )
    (directory / "generator.yaml").write_text(config)
    (directory / "kustomization.yaml").write_text("generators: [generator.yaml]\n")
    return directory


def write_apps(directory, files):
    """Write one kustomization with a ksops generator for each of `files`."""
    for name, content in files.items():
        write_generator(directory / Path(name).stem, {name: content})
    (directory / "kustomization.yaml").write_text(
        f"resources: [{', '.join(Path(name).stem for name in files)}]\n"
    )
    return directory


def compare_with_kustomize(name, directory, environment):
    """Build `directory` with both tools, and print the table row `name`."""
    commands = ["kustomize", "build", "--enable-alpha-plugins", directory], ["kustodian", "build", directory]
    kustomize, kustodian = measure_alternately(*commands, env=environment)
    if kustodian.output != kustomize.output or b"password-0" not in kustodian.output:
        sys.exit(f"{name}: the outputs of kustomize and kustodian differ, or lack the plaintext")
    print_row(
        name,
        format_duration(kustomize.seconds),
        format_duration(kustodian.seconds),
        f"{kustomize.seconds / kustodian.seconds:.1f}×",
    )


def main():
    key = AgeKey()
    files = {
        f"app-{index}.yaml": key.encrypt_secret(
            make_secret(f"app-{index}", {"user": "app", "password": f"password-{index}"})
        )
        for index in range(FILE_COUNT)
    }
    with tempfile.TemporaryDirectory() as temporary_directory:
        plugin = Path(temporary_directory, "plugins/viaduct.ai/v1/ksops/ksops")
        plugin.parent.mkdir(parents=True)
        plugin.write_text(PLUGIN_SCRIPT)
        plugin.chmod(0o755)
        environment = os.environ | {
            "KUSTOMIZE_PLUGIN_HOME": f"{temporary_directory}/plugins",
            "SOPS_AGE_KEY": key.identity,
        }

        print_header("Input", "kustomize and sops", "kustodian", "Faster")
        compare_with_kustomize(
            f"{FILE_COUNT} encrypted files, one generator",
            write_generator(Path(temporary_directory, "one"), files),
            environment,
        )
        compare_with_kustomize(
            f"{FILE_COUNT} apps, an encrypted file each",
            write_apps(Path(temporary_directory, "apps"), files),
            environment,
        )
        first_files = dict(list(files.items())[:5])
        compare_with_kustomize(
            "5 encrypted files", write_generator(Path(temporary_directory, "few"), first_files), environment
        )


if __name__ == "__main__":
    main()
