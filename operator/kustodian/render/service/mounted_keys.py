"""Finds the decryption keys of a namespace, in `--keys-dir` and in the Secret of `spec.decryption`."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from kustodian.errors import BuildError

ALL_NAMESPACES = "_all"
_KEY_SUFFIXES = (".agekey", ".asc")


class _KeySet(NamedTuple):
    keys: list[bytes]
    version: int  # the number of the scan that first read these keys


class MountedKeys:
    """The key files in `directory`, which may not exist. Each is named `<namespace>.<any suffix>`."""

    def __init__(self, directory: str | None) -> None:
        self._directory = directory
        self._scan_count = 0
        self._key_sets: dict[str, _KeySet] = {}

    def read_keys(self, namespace: str) -> list[bytes]:
        """Read the current keys of `namespace` from disk."""
        prefixes = (f"{namespace}.", f"{ALL_NAMESPACES}.")
        return self._read_files([name for name in self._list_files() if name.startswith(prefixes)])

    def scan_for_changes(self) -> None:
        """Update the fingerprints. It compares content, because the kubelet rewrites all files at once."""
        self._scan_count += 1
        names_by_namespace: dict[str, list[str]] = {}
        for name in self._list_files():
            names_by_namespace.setdefault(name.partition(".")[0], []).append(name)
        key_sets = {}
        for namespace, names in names_by_namespace.items():
            keys, previous = self._read_files(names), self._key_sets.get(namespace)
            key_sets[namespace] = (
                previous if previous and previous.keys == keys else _KeySet(keys, self._scan_count)
            )
        self._key_sets = key_sets

    def get_fingerprint(self, namespace: str) -> str:
        """Return a string that changes when a scan finds new keys for `namespace`, and reveals no key."""
        key_sets = map(self._key_sets.get, (namespace, ALL_NAMESPACES))
        return ".".join(str(key_set.version if key_set else 0) for key_set in key_sets)

    def _list_files(self) -> list[str]:
        with suppress(OSError):
            return sorted(os.listdir(self._directory)) if self._directory else []
        return []

    def _read_files(self, names: list[str]) -> list[bytes]:
        contents = []
        for name in names:
            # `names` includes the kubelet's own directories, and a file may be deleted concurrently.
            with suppress(OSError), open(f"{self._directory}/{name}", "rb") as file:
                contents.append(file.read())
        return contents


def extract_secret_keys(secret_data: Mapping[str, bytes]) -> list[bytes]:
    """Return the age and OpenPGP keys in `secret_data`, from the Secret of `spec.decryption`."""
    keys = [secret_data[name] for name in sorted(secret_data) if name.endswith(_KEY_SUFFIXES)]
    if secret_data and not keys:
        raise BuildError("the Secret in spec.decryption has no entry whose name ends in .agekey or .asc")
    return keys
