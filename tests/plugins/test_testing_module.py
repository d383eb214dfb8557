"""`kustodian.testing` gives a plugin the same loader as a real build."""

from pathlib import Path

import pytest

from kustodian.sdk import BuildError, Generator, Resource
from kustodian.testing import build


class DirectoryReport(Generator):
    def generate(self, context):
        with context.loader.export_to_disk("data") as directory:
            data = {path.name: path.read_text() for path in Path(directory).iterdir()}
        data |= {f"has-{name}": str(context.loader.exists(name)) for name in ("data", "absent")}
        yield Resource({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": data})


def make_files(**files):
    config = {"apiVersion": "example.com/v1", "kind": "DirectoryReport", "metadata": {"name": "a"}}
    return {"kustomization.yaml": "generators: [config.yaml]", "config.yaml": config, **files}


def test_plugin_reads_in_memory_directory_from_disk():
    (config_map,) = build(make_files(**{"data/a.txt": "text", "data/b.bin": b"bytes"}), DirectoryReport)
    assert config_map["data"] == {
        "a.txt": "text",
        "b.bin": "bytes",
        "has-data": "True",
        "has-absent": "False",
    }


def test_path_outside_in_memory_files_is_rejected():
    with pytest.raises(BuildError, match="outside"):
        build({"kustomization.yaml": "resources: [../other]"})
