"""Runs a subprocess for a plugin, with a timeout and an output limit, and kills its descendants."""

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from kustodian.errors import BuildError
from kustodian.manifest.limits import MAX_BYTES

_TIMEOUT_VARIABLE = "KUSTODIAN_PLUGIN_TIMEOUT"
_DEFAULT_TIMEOUT_SECONDS = 60
_MAX_TIMEOUT_SECONDS = 86_400
_MAX_STDERR_BYTES = 1 << 16
_MAX_MESSAGE_LINES = 20
_MAX_MESSAGE_CHARACTERS = 2000
_CHUNK_BYTES = 1 << 16


class ProcessResult(NamedTuple):
    """The exit code and output of the executable `name`."""

    name: str
    exit_code: int
    stdout: bytes
    stderr: str
    """Only the tail, if it is long."""

    def output(self) -> bytes:
        """Return the standard output, or raise a `BuildError` if the process failed."""
        if self.exit_code:
            raise self.build_error()
        return self.stdout

    def build_error(self, *details: str) -> BuildError:
        """Return an error with the exit code or signal, `details` and the tail of standard error."""
        reason = f"failed with exit code {self.exit_code}"
        if self.exit_code < 0:
            reason = f"was killed by signal {-self.exit_code} ({signal.strsignal(-self.exit_code)})"
        return _build_process_error(f"{self.name} {reason}", self.stderr, *details)


def run_program(
    command: Sequence[str],
    *,
    stdin: bytes = b"",
    environment: Mapping[str, str] | None = None,
    directory: str | None = None,
) -> ProcessResult:
    """Run `command` in `directory` with the input `stdin`. The default `environment` has only `PATH`."""
    name = os.path.basename(command[0])
    if environment is None:
        environment = {"PATH": os.environ.get("PATH", os.defpath)}
    with _create_process_group() as group_id:
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                bufsize=0,
                cwd=directory,
                env=environment,
                process_group=group_id,
            )
        except (OSError, ValueError) as error:
            raise BuildError(f"cannot run {command[0]}: {_describe_os_error(error, command[0])}") from None
        with process:
            try:
                return _communicate(name, process, stdin)
            finally:
                process.kill()


@contextmanager
def _create_process_group() -> Iterator[int]:
    """Yield a group that is killed when its leader's stdin closes: on exit, or if this process is killed."""
    command = ["/bin/sh", "-c", "read _; kill -KILL 0"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env={}, process_group=0) as leader:
        try:
            yield leader.pid
        finally:
            # A process that accesses the terminal stops its whole group, and a stopped leader cannot read.
            leader.send_signal(signal.SIGCONT)


def _communicate(name: str, process: subprocess.Popen[bytes], stdin: bytes) -> ProcessResult:
    """Write `stdin` to `process` and read its output, like `Popen.communicate` with size limits."""
    assert process.stdin and process.stdout and process.stderr
    timeout_seconds = _get_timeout_seconds()
    deadline = time.monotonic() + timeout_seconds
    pending_input, stdout, stderr = memoryview(stdin), bytearray(), bytearray()
    os.set_blocking(process.stdin.fileno(), False)
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdin, selectors.EVENT_WRITE)
        selector.register(process.stdout, selectors.EVENT_READ, stdout)
        selector.register(process.stderr, selectors.EVENT_READ, stderr)
        while selector.get_map() and (remaining_seconds := deadline - time.monotonic()) > 0:
            for key, _ in selector.select(remaining_seconds):
                if key.fileobj is process.stdin:
                    pending_input = _write_chunk(key.fd, pending_input)
                    if not pending_input:
                        selector.unregister(process.stdin)
                        process.stdin.close()
                elif chunk := os.read(key.fd, _CHUNK_BYTES):
                    key.data.extend(chunk)
                else:
                    selector.unregister(key.fileobj)
            del stderr[:-_MAX_STDERR_BYTES]
            if len(stdout) > MAX_BYTES:
                raise BuildError(f"{name} printed more than the limit of {MAX_BYTES >> 20} MiB")
        is_drained = not selector.get_map()
    stderr_text = stderr.decode(errors="replace")
    try:
        if is_drained:
            return ProcessResult(name, process.wait(deadline - time.monotonic()), bytes(stdout), stderr_text)
    except subprocess.TimeoutExpired:
        pass
    message = f"{name} did not finish within the time limit of {timeout_seconds:g} s ({_TIMEOUT_VARIABLE})"
    raise _build_process_error(message, stderr_text)


def _write_chunk(descriptor: int, data: memoryview) -> memoryview:
    """Write the start of `data` to `descriptor`, and return the remainder."""
    try:
        return data[os.write(descriptor, data[:_CHUNK_BYTES]) :]
    except BrokenPipeError:  # A process need not read its input.
        return data[:0]


def _get_timeout_seconds() -> float:
    value = os.environ.get(_TIMEOUT_VARIABLE) or str(_DEFAULT_TIMEOUT_SECONDS)
    if not value.replace(".", "", 1).isdecimal():
        raise BuildError(f"{_TIMEOUT_VARIABLE} must be a number of seconds")
    return min(float(value), _MAX_TIMEOUT_SECONDS)


def _describe_os_error(error: OSError | ValueError, executable: str) -> str:
    if isinstance(error, PermissionError):
        return "it is not executable (chmod +x)"
    if isinstance(error, FileNotFoundError):
        return (
            "the interpreter on its first line is missing"
            if os.path.isfile(executable)
            else "it is not found"
        )
    return getattr(error, "strerror", None) or str(error)


def _build_process_error(message: str, stderr: str, *details: str) -> BuildError:
    tail = stderr.strip()[-_MAX_MESSAGE_CHARACTERS:].splitlines()[-_MAX_MESSAGE_LINES:]
    return BuildError("\n    ".join([message + (":" if tail or details else ""), *details, *tail]))
