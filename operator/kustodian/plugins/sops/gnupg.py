"""Decrypts OpenPGP messages with GnuPG. No Python library reads the OCB messages that it writes for sops."""

import os
import subprocess
import tempfile
import weakref
from collections.abc import Callable, Sequence
from functools import cached_property

from kustodian.errors import BuildError

_TIMEOUT_SECONDS = 60
_MAX_OUTPUT_BYTES = 1024
_TMPFS_DIRECTORY = "/dev/shm"
# Without dirmngr, GnuPG has no network access.
_OFFLINE_OPTIONS = ("--batch", "--quiet", "--no-options", "--disable-dirmngr", "--skip-verify")


class GnuPG:
    """Imports `keys` into a temporary home directory. Without `keys`, uses the user's keyring and agent."""

    def __init__(self, keys: Sequence[bytes] = ()) -> None:
        self._keys = keys
        self._finalizers: list[Callable[[], object]] = []

    def close(self) -> None:
        """Remove the imported keys now. The next `decrypt` imports them again."""
        vars(self).pop("_options", None)
        while self._finalizers:
            self._finalizers.pop()()

    def decrypt(self, message: bytes) -> bytes | None:
        """Return the plaintext of `message`, or None if no key decrypts it."""
        result = _run_gpg([*self._options, f"--max-output={_MAX_OUTPUT_BYTES}", "--decrypt"], message)
        return result.stdout if result.returncode == 0 else None

    @cached_property
    def _options(self) -> list[str]:
        """The options that select the keyring. The first access imports the keys."""
        if not self._keys:
            return []
        options = [f"--homedir={self._create_home_directory()}", "--pinentry-mode=error"]
        for key in self._keys:
            _run_gpg([*options, "--import"], key)
        return options

    def _create_home_directory(self) -> str:
        has_tmpfs = os.access(_TMPFS_DIRECTORY, os.W_OK)
        directory = tempfile.mkdtemp(prefix="kustodian-gpg-", dir=_TMPFS_DIRECTORY if has_tmpfs else None)
        with open(f"{directory}/gpg-agent.conf", "w") as agent_config:
            agent_config.write("disable-scdaemon\n")  # A key file must not give access to local smart cards.
        # The pipe closes however this process exits, so the keys are removed even if a worker is killed.
        # The agent exits when its home directory is deleted.
        cleanup_process = subprocess.Popen(
            ["/bin/sh", "-c", 'read -r _; command -p rm -rf "$0"', directory],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._finalizers.append(weakref.finalize(self, cleanup_process.communicate))
        return directory


def _run_gpg(arguments: Sequence[str], stdin: bytes) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            ["gpg", *_OFFLINE_OPTIONS, *arguments], input=stdin, capture_output=True, timeout=_TIMEOUT_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise BuildError(f"gpg timed out after {_TIMEOUT_SECONDS} s") from None
