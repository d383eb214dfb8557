"""Child processes that are killed when the parent exits, even by SIGKILL, and free ports for them."""

import os
import signal
import socket
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from random import SystemRandom

LOOPBACK = "127.0.0.1"
LOOPBACK_HOSTS = ("127.0.0.0/8", "::1")
"""The `--allow-private-host` patterns that cover the servers of devcluster."""


def find_free_port(address: str = LOOPBACK) -> int:
    """Return a random TCP port that can be bound on `address`."""
    # Below the ephemeral range, so that no outgoing connection takes the port while its server restarts.
    while True:
        port = SystemRandom().randrange(12000, 32000)
        with socket.socket() as probe, suppress(OSError):
            probe.bind((address, port))
            return port


class Process:
    """Runs `command` in its own process group, and appends its output to `log_path`."""

    def __init__(
        self, command: Sequence[str | Path], log_path: Path, env: Mapping[str, str] | None = None
    ) -> None:
        self.name = Path(command[0]).name
        self.log_path = log_path
        with log_path.open("ab") as output:
            self._child = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=env, process_group=0
            )
        self.pid = self._child.pid
        # The pipe closes when this process exits for any reason, and the watchdog then kills the group.
        self._watchdog = subprocess.Popen(
            ["sh", "-c", "trap '' HUP; read -r _; kill -KILL 0"],
            stdin=subprocess.PIPE,
            process_group=self.pid,
        )

    @property
    def exit_code(self) -> int | None:
        return self._child.poll()

    def check_running(self) -> None:
        """Raise `RuntimeError` with the tail of the log if the process has exited."""
        if self.exit_code is not None:
            tail = self.log_path.read_text(errors="replace")[-4000:]
            raise RuntimeError(f"{self.name} exited with code {self.exit_code}:\n{tail}")

    def send_signal(self, signal_number: signal.Signals) -> None:
        self._child.send_signal(signal_number)

    def terminate(self, timeout: float = 30) -> int:
        """Send SIGTERM, wait up to `timeout` seconds, kill the process group, and return the exit code."""
        self._child.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(timeout)
        self.kill()
        return self._child.returncode

    def kill(self) -> None:
        """Send SIGKILL to the process group, and wait for the process to exit."""
        if self._watchdog.returncode is None:
            os.killpg(self.pid, signal.SIGKILL)
            self._watchdog.communicate()
            self._child.wait()
