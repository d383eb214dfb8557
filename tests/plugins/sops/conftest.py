"""Fixtures for the `sops` executable and for a decryptor that has the same key."""

import os
import subprocess

import pytest

from devcluster.encryption import AgeKey
from kustodian.plugins.sops import Keyring, SopsDecryptor


class SopsCli:
    """Runs `sops` in `directory` with a new age key."""

    def __init__(self, directory):
        self.directory = directory
        self.key = AgeKey()

    def run(self, name, content, *arguments, check=True, **environment):
        """Write `content` to the file `name`, and return the stdout of `sops` on it; None on failure."""
        path = self.directory / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        variables = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.directory),
            "SOPS_AGE_KEY": self.key.identity,
        }
        process = subprocess.run(
            ["sops", *arguments, name], cwd=self.directory, env=variables | environment, capture_output=True
        )
        assert process.returncode == 0 or not check, process.stderr.decode()
        return process.stdout if process.returncode == 0 else None

    def encrypt(self, name, content, *flags):
        return self.run(name, content, "--encrypt", f"--age={self.key.recipient}", *flags)

    def encrypt_with_rule(self, name, content, rule):
        (self.directory / "rule.yaml").write_text(f"creation_rules: [{rule}]")
        return self.run(name, content, "--config=rule.yaml", "--encrypt")

    def decrypt(self, name, content):
        return self.run(name, content, "--decrypt")


@pytest.fixture(scope="session")
def sops_cli(tmp_path_factory):
    return SopsCli(tmp_path_factory.mktemp("sops"))


@pytest.fixture
def decryptor(sops_cli):
    return SopsDecryptor(Keyring([sops_cli.key.identity.encode()]))
