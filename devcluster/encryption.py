"""Generates age keys, and encrypts files for them with the real `sops`."""

import os
import subprocess

from devcluster.repository import FileContent, encode_content


class AgeKey:
    """A new key pair: `identity` is the private key file's content, and `recipient` the public key."""

    def __init__(self) -> None:
        self.identity = subprocess.run(["age-keygen"], capture_output=True, text=True, check=True).stdout
        self.recipient = self.identity.partition("# public key: ")[2].split()[0]

    def encrypt(self, content: FileContent, file_type: str = "yaml", *flags: str) -> str:
        """Encrypt `content`, whose `file_type` is yaml, json, dotenv, ini or binary."""
        type_flags = [f"--input-type={file_type}", f"--output-type={file_type}"]
        command = [
            "sops",
            f"--config={os.devnull}",
            "--encrypt",
            f"--age={self.recipient}",
            *type_flags,
            *flags,
        ]
        return subprocess.check_output([*command, "/dev/stdin"], input=encode_content(content)).decode()

    def encrypt_secret(self, manifest: FileContent) -> str:
        """Encrypt the data of the Secret `manifest` as Flux's guide does. Its metadata stays plaintext."""
        return self.encrypt(manifest, "yaml", "--encrypted-regex=^(data|stringData)$")
