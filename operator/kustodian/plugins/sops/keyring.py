"""Loads the available private keys, and decrypts a file's data key with them."""

import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import TYPE_CHECKING

from kustodian.errors import BuildError
from kustodian.plugins.sops.shamir import combine_shares

if TYPE_CHECKING:
    from kustodian.plugins.sops.identities import Identities
    from kustodian.plugins.sops.metadata import KeyGroup, Metadata

DATA_KEY_BYTES = 32
_MAX_REPORTED_RECIPIENTS = 8


class MissingKeyError(BuildError):
    """No available key decrypts the file. The file itself may be valid."""


class Keyring:
    """The private keys of a build. `keys` are the contents of age, SSH or OpenPGP files, parsed on first use.

    `use_user_gnupg` adds the user's GnuPG keyring. `warnings` are appended to a `MissingKeyError`, and
    explain why a configured key was not loaded.
    """

    def __init__(
        self, keys: Iterable[bytes] = (), *, use_user_gnupg: bool = False, warnings: Sequence[str] = ()
    ) -> None:
        self._keys = keys
        self._warnings = warnings
        self._use_user_gnupg = use_user_gnupg

    @cached_property
    def identities(self) -> Identities:
        from kustodian.plugins.sops.identities import Identities

        return Identities(self._keys, self._use_user_gnupg)

    def close(self) -> None:
        """Remove GnuPG's copies of the keys now, rather than when the process exits."""
        if "identities" in vars(self):
            self.identities.close()

    def decrypt_data_key(self, metadata: Metadata) -> bytes:
        """Return the data key in `metadata`. Raise `MissingKeyError` if too few key groups decrypt."""
        shares, failed_groups = [], []
        for group in metadata.groups:
            if share := self.identities.decrypt_key_group(group):
                shares.append(share)
            else:
                failed_groups.append(group)
            if len(shares) == metadata.threshold:
                data_key = combine_shares(shares) if len(metadata.groups) > 1 else shares[0]
                if len(data_key) != DATA_KEY_BYTES:
                    raise BuildError(
                        f"the sops section is invalid: its data key is not {DATA_KEY_BYTES} bytes"
                    )
                return data_key
        raise self._build_missing_key_error(metadata, failed_groups)

    def _build_missing_key_error(
        self, metadata: Metadata, failed_groups: Sequence[KeyGroup]
    ) -> MissingKeyError:
        recipients = [recipient for group in failed_groups for recipient in group.recipients]
        services = " or ".join(dict.fromkeys(name for group in failed_groups for name in group.key_services))
        parts = ["no key decrypts this file"]
        if (group_count := len(metadata.groups)) > 1:
            parts.append(
                f"it requires {metadata.threshold} of its {group_count} key groups, "
                f"and {group_count - len(failed_groups)} could be decrypted"
            )
        if recipients:
            reported = ", ".join(recipient[:120] for recipient in recipients[:_MAX_REPORTED_RECIPIENTS])
            omitted_count = len(recipients) - _MAX_REPORTED_RECIPIENTS
            suffix = f" or {omitted_count} more" if omitted_count > 0 else ""
            parts.append(f"provide the key of {reported}{suffix}")
        if services:
            parts.append(f"{services} is not supported, so add an age recipient with `sops updatekeys`")
        return MissingKeyError("; ".join([*parts, *self._warnings, *sorted(self.identities.warnings)]))


def load_user_keyring(key_paths: Iterable[str] = ()) -> Keyring:
    """Load the key files at `key_paths`, and the keys that `sops` would find for this user."""
    keys, warnings = [], []
    for path in key_paths:
        try:
            keys.append(_read_key_file(path))
        except OSError as error:
            is_key = "AGE-SECRET-KEY-" in path or "PRIVATE KEY" in path
            name = "(a key was passed instead of its path)" if is_key else path
            raise BuildError(f"cannot read the key file {name}: {error.strerror}") from None
    if inline_key := os.environ.get("SOPS_AGE_KEY"):
        keys.append(os.fsencode(inline_key))
    for variable in filter(os.environ.get, ("SOPS_AGE_KEY_FILE", "SOPS_AGE_SSH_PRIVATE_KEY_FILE")):
        try:
            keys.append(_read_key_file(os.path.expanduser(os.environ[variable])))
        except OSError as error:
            # The value is omitted, because a common mistake is to set it to the key itself.
            warnings.append(f"the file in {variable} cannot be read: {error.strerror}")
    if os.environ.get("SOPS_AGE_KEY_CMD"):
        warnings.append("SOPS_AGE_KEY_CMD is not supported, so pass its output with --key <(COMMAND)")
    default_config_home = "~/Library/Application Support" if sys.platform == "darwin" else "~/.config"
    config_home = os.environ.get("XDG_CONFIG_HOME") or default_config_home
    for path in (f"{config_home}/sops/age/keys.txt", "~/.ssh/id_ed25519", "~/.ssh/id_rsa"):
        with suppress(OSError):
            keys.append(_read_key_file(os.path.expanduser(path)))
    return Keyring(keys, use_user_gnupg=True, warnings=warnings)


def _read_key_file(path: str) -> bytes:
    return _read_file(path) if os.path.isfile(path) else _read_pipe(path)


def _read_file(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


# A pipe can be read only once, and a command may render several times.
_read_pipe = cache(_read_file)
