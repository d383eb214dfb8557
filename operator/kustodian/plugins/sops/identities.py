"""Parses private keys and decrypts key groups with them. An unusable key is skipped with a warning."""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any

import pyrage

from kustodian.manifest.load import decode_text
from kustodian.plugins.sops.gnupg import GnuPG
from kustodian.plugins.sops.metadata import KeyGroup
from kustodian.plugins.sops.tree import to_bytes
from kustodian.sdk import BuildError

_UNSUPPORTED_KEY_MARKERS = {
    "AGE-PLUGIN-": "an age plugin identity",
    "AGE-SECRET-KEY-PQ-": "a post-quantum age identity",
    "-----BEGIN AGE ENCRYPTED FILE-----": "an age key with a passphrase",
    "age-encryption.org/": "an age key with a passphrase",
}


class Identities:
    """The age, SSH and OpenPGP identities in `keys`, and with `use_user_gnupg` the user's GnuPG keyring."""

    def __init__(self, keys: Iterable[bytes], use_user_gnupg: bool) -> None:
        self._age_identities: list[Any] = []
        self._pgp_keys: list[bytes] = []
        self._use_user_gnupg = use_user_gnupg
        self.warnings: set[str] = set()
        """The reasons why keys were skipped. They contain no key material."""
        for key in keys:
            self._add_key(key)

    @property
    def age_recipients(self) -> list[str]:
        """The public keys of the X25519 identities."""
        x25519 = [
            identity for identity in self._age_identities if isinstance(identity, pyrage.x25519.Identity)
        ]
        return list(dict.fromkeys(str(identity.to_public()) for identity in x25519))

    def decrypt_key_group(self, group: KeyGroup) -> bytes | None:
        """Return the data key or share in `group`, or None if no identity decrypts it.

        The recipient field is not authenticated, so every identity is tried on every entry.
        """
        for wrapped_key in group.age if self._age_identities else ():
            with suppress(pyrage.DecryptError):
                return bytes(pyrage.decrypt(to_bytes(wrapped_key.enc), self._age_identities))
        for wrapped_key in group.pgp:
            for gnupg in self._gnupg_instances:
                if plaintext := gnupg.decrypt(to_bytes(wrapped_key.enc)):
                    return plaintext
        if group.pgp and self._pgp_keys and self._gnupg_instances:
            self.warnings.add("an OpenPGP key must be exported with its secret key and without a passphrase")
        return None

    def close(self) -> None:
        """Remove the keys that were imported into GnuPG."""
        for gnupg in vars(self).get("_gnupg_instances", ()):
            gnupg.close()

    @cached_property
    def _gnupg_instances(self) -> list[GnuPG]:
        instances = [GnuPG(self._pgp_keys)] if self._pgp_keys else []
        if self._use_user_gnupg:
            instances.append(GnuPG())
        if instances and not shutil.which("gpg"):
            self.warnings.add("OpenPGP requires the gpg executable, which is not installed")
            return []
        return instances

    def _add_key(self, key: bytes) -> None:
        try:
            decoded = decode_text(key)
        except BuildError:
            decoded = key.decode("utf-8-sig", "replace") if b"AGE-SECRET-KEY-" in key else ""
        for marker, description in _UNSUPPORTED_KEY_MARKERS.items():
            if marker.encode() in key:
                self.warnings.add(f"{description} is not supported")
        if "BEGIN PGP" in decoded or (key[:1] >= b"\x80" and not decoded):
            self._pgp_keys.append(decoded.encode() or key)
        elif "PRIVATE KEY-----" in decoded:
            self._add_ssh_key(decoded)
        elif not decoded.lstrip().startswith("-----BEGIN AGE"):
            self._add_age_keys(decoded)

    def _add_age_keys(self, content: str) -> None:
        for token in (token for line in content.splitlines() for token in line.partition("#")[0].split()):
            try:
                self._age_identities.append(pyrage.x25519.Identity.from_str(token))
            except pyrage.IdentityError:
                if not token.startswith(tuple(_UNSUPPORTED_KEY_MARKERS)):
                    self.warnings.add("a key file contains a line that is not a valid AGE-SECRET-KEY-1 key")

    def _add_ssh_key(self, content: str) -> None:
        try:
            self._age_identities.append(pyrage.ssh.Identity.from_buffer(content.encode()))
        except pyrage.IdentityError:
            self.warnings.add("an SSH key has a passphrase, or is neither Ed25519 nor RSA")
