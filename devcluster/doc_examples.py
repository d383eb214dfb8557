"""Extracts and runs the code blocks of the documentation, so that tests run what readers copy."""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

from devcluster import ROOT
from devcluster.cluster import ClusterClient

_HEADING_OR_BLOCK = re.compile(r"^#+ ([^\n]+)$|^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def read_examples(page: str, language: str, heading: str | None = None) -> list[str]:
    """Return the `language` code blocks of `page`: those directly under `heading`, or all of them."""
    blocks, current_heading = [], None
    for title, block_language, block in _HEADING_OR_BLOCK.findall((ROOT / page).read_text()):
        if title:
            current_heading = title
        elif block_language == language and heading in (None, current_heading):
            blocks.append(block)
    assert blocks, f"{page} has no {language} block under {heading or 'any heading'}"
    return blocks


def run_examples(page: str, heading: str, cluster: ClusterClient, directory: Path = ROOT) -> str:
    """Run the shell blocks under `heading` of `page` against `cluster`, and return their stdout."""
    return run_script("".join(read_examples(page, "sh", heading)), cluster, directory)


def run_script(script: str, cluster: ClusterClient, directory: Path = ROOT) -> str:
    """Run `script` with the credentials and namespace of `cluster` and an empty kubectl cache."""
    config = json.loads(cluster.kubeconfig.read_text())
    config["contexts"][0]["context"]["namespace"] = cluster.namespace
    with tempfile.TemporaryDirectory() as temporary_directory:
        Path(temporary_directory, "config").write_text(json.dumps(config))
        environment = os.environ | {
            "KUBECONFIG": f"{temporary_directory}/config",
            "KUBECACHEDIR": temporary_directory,
        }
        result = subprocess.run(
            ["sh", "-ec", script], cwd=directory, env=environment, capture_output=True, text=True
        )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout
