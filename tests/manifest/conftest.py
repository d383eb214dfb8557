"""A fixture that runs the real kustomize, the reference for parsing and serialization."""

import json
import subprocess

import pytest


@pytest.fixture
def kustomize(tmp_path):
    """Return a function that builds one resource file, with `fields` added to the kustomization."""

    def run_build(text, **fields):
        (tmp_path / "input.yaml").write_bytes(text.encode())
        (tmp_path / "kustomization.yaml").write_text(json.dumps({"resources": ["input.yaml"], **fields}))
        process = subprocess.run(["kustomize", "build", tmp_path], capture_output=True)
        assert process.returncode == 0, process.stderr.decode()
        return process.stdout.decode()

    return run_build
