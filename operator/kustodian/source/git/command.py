"""Runs the git executable, which handles all communication with git servers."""

import os
import select
import signal
import subprocess
from collections.abc import Mapping, Sequence

from kustodian.errors import FetchError
from kustodian.source.cancellation import CancellationCheck, never_cancel

_MAX_STDERR_BYTES = 8192
_MAX_REF_LIST_BYTES = 8 << 20
_POLL_INTERVAL_MILLISECONDS = 100
_HINT_PREFIXES = ("hint:", "Please make sure", "and the repository exists", "fatal: Could not read from", "@")


class GitError(Exception):
    """git failed. `stderr` may contain untrusted server output, so show only `summarize()`."""

    def __init__(self, stderr: str) -> None:
        super().__init__(stderr)
        self.stderr = stderr

    def has_message(self, *fragments: str) -> bool:
        """Return whether git's standard error contains any of `fragments`."""
        return any(fragment in self.stderr for fragment in fragments)

    def summarize_errors(self) -> str:
        """Return the last error messages as one printable line."""
        # git quotes a web server's error page, which a tenant may not be authorized to read.
        has_error_page = self.has_message("unable to access", "' not found")
        ignored_prefixes = (*_HINT_PREFIXES, "remote:") if has_error_page else _HINT_PREFIXES
        lines = [line.strip() for line in self.stderr.splitlines() if not line.startswith(ignored_prefixes)]
        messages = [line.removeprefix("fatal: ").removeprefix("error: ") for line in lines if line]
        return remove_unprintable("; ".join(list(dict.fromkeys(messages))[-3:]))


def remove_unprintable(output: str) -> str:
    """Remove control characters from git's `output`, so that a repository cannot control the terminal."""
    return "".join(filter(str.isprintable, output))


def build_isolated_environment() -> dict[str, str]:
    """Return an environment in which git reads none of the user's configuration, credentials or keys."""
    return {
        "PATH": os.environ.get("PATH", os.defpath),
        "HOME": os.devnull,
        "LC_ALL": "C",
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_TERMINAL_PROMPT": "0",
    }


def start_git(
    arguments: Sequence[str],
    environment: Mapping[str, str],
    *,
    stdin: int = subprocess.DEVNULL,
    stderr: int = subprocess.PIPE,
    start_new_session: bool = False,
) -> subprocess.Popen[bytes]:
    """Start git with `arguments` and `environment`, with its standard output on a pipe."""
    try:
        return subprocess.Popen(
            ["git", *arguments],
            env=environment,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            start_new_session=start_new_session,
        )
    except OSError as error:
        raise FetchError(f"cannot run the git executable: {error.strerror}") from None


def run_git(
    arguments: Sequence[str],
    environment: Mapping[str, str],
    *,
    check_cancelled: CancellationCheck = never_cancel,
    interactive: bool = False,
) -> str:
    """Run git with `arguments` and return its standard output. Kill it if `check_cancelled` raises.

    Only an `interactive` git keeps the controlling terminal, on which it may prompt for a password.
    """
    max_bytes = _MAX_REF_LIST_BYTES if "ls-remote" in arguments else None
    with start_git(arguments, environment, start_new_session=not interactive) as process:
        try:
            stdout, stderr = _read_output(process, check_cancelled, max_bytes)
        except BaseException:
            if interactive:
                process.terminate()
            else:
                os.killpg(process.pid, signal.SIGKILL)
            raise
    if process.returncode:
        raise GitError(stderr.decode(errors="replace") or f"git exited with code {process.returncode}")
    return os.fsdecode(bytes(stdout))


def run_git_in(git_dir: str, *arguments: str) -> str:
    """Run git with `arguments` on the local repository `git_dir`, in an isolated environment."""
    return run_git([f"--git-dir={git_dir}", *arguments], build_isolated_environment())


def _read_output(
    process: subprocess.Popen[bytes], check_cancelled: CancellationCheck, max_bytes: int | None
) -> tuple[bytearray, bytearray]:
    assert process.stdout and process.stderr
    stdout, stderr = bytearray(), bytearray()
    open_buffers = {process.stdout.fileno(): stdout, process.stderr.fileno(): stderr}
    poller = select.poll()
    for descriptor in open_buffers:
        poller.register(descriptor, select.POLLIN)
    while open_buffers:
        check_cancelled()
        # Checked first: git may write its output and exit between a poll that timed out and a later check.
        has_exited = process.poll() is not None
        events = poller.poll(_POLL_INTERVAL_MILLISECONDS)
        # A multiplexed ssh connection outlives git, and keeps its standard error open.
        if not events and has_exited:
            break
        for descriptor, _ in events:
            chunk = os.read(descriptor, 65536)
            open_buffers[descriptor] += chunk
            if not chunk:
                poller.unregister(descriptor)
                del open_buffers[descriptor]
        if max_bytes and len(stdout) > max_bytes:
            raise GitError(f"the list of refs exceeds the limit of {max_bytes >> 20} MiB")
        del stderr[:-_MAX_STDERR_BYTES]
    return stdout, stderr


def init_bare_repository(directory: str, *, is_sha256: bool) -> None:
    """Do what `git init --bare` does in `directory`, without a subprocess. Concurrent calls are safe."""
    for name in ("refs", "objects/pack", "objects/info"):
        os.makedirs(f"{directory}/{name}", exist_ok=True)
    extension = "[extensions]\nobjectFormat = sha256\n" if is_sha256 else ""
    config = f"[core]\nbare = true\nrepositoryFormatVersion = {int(is_sha256)}\n{extension}"
    for name, content in (("config", config), ("HEAD", "ref: refs/heads/none\n")):
        with open(os.open(f"{directory}/{name}", os.O_WRONLY | os.O_CREAT, 0o600), "w") as file:
            file.write(content)
            file.truncate()
