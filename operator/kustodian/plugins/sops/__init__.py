"""Decrypts SOPS files in process. This package makes no network request, and runs no executable but `gpg`."""

from kustodian.plugins.sops.decryptor import PLACEHOLDER_PREFIX, SopsDecryptor
from kustodian.plugins.sops.keyring import Keyring, MissingKeyError, load_user_keyring

__all__ = ["PLACEHOLDER_PREFIX", "Keyring", "MissingKeyError", "SopsDecryptor", "load_user_keyring"]
