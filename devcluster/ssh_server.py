"""A git server over SSH. It runs in process because OpenSSH's server requires a dedicated system user."""

import asyncio
import shlex
from contextlib import closing, suppress
from pathlib import Path
from subprocess import PIPE

import asyncssh

from devcluster import event_loop as background
from devcluster.git_server import GitHost, Request
from devcluster.process import LOOPBACK


class SshGitServer(GitHost):
    """Accepts only the key in `secret_data["identity"]`, and runs only `git upload-pack`."""

    def __init__(self, directory: Path, *, address: str = LOOPBACK) -> None:
        super().__init__(directory, "ssh://git@", address)
        self._host_key = asyncssh.generate_private_key("ssh-ed25519")
        client_key = asyncssh.generate_private_key("ssh-ed25519")
        self._authorized_keys = asyncssh.import_authorized_keys(client_key.export_public_key().decode())
        self.secret_data = {
            "identity": client_key.export_private_key().decode(),
            "known_hosts": f"[{address}]:{self.port} {self._host_key.export_public_key().decode()}",
        }
        self._listener: asyncssh.SSHAcceptor | None = None

    def start(self) -> None:
        background.run_coroutine(self._listen())

    def stop(self) -> None:
        background.run_coroutine(self._close())
        self.recover()

    async def _listen(self) -> None:
        self._listener = await asyncssh.listen(
            self.address,
            self.port,
            reuse_address=True,
            server_host_keys=[self._host_key],
            authorized_client_keys=self._authorized_keys,
            process_factory=self._handle_session,
            encoding=None,
        )

    async def _close(self) -> None:
        if self._listener:
            self._listener.close()
            self._listener = None

    async def _handle_session(self, session: asyncssh.SSHServerProcess[bytes]) -> None:
        executable, path, *_ = *shlex.split(session.command or ""), "", ""
        await asyncio.to_thread(self._record_request, Request(path))
        repository = self._find_git_directory(path)
        if executable != "git-upload-pack" or not repository:
            session.stderr.write(b"ERROR: Repository not found.\n")
            session.exit(1)
            return
        environment = self._build_environment(session.env.get("GIT_PROTOCOL"))
        git = await asyncio.create_subprocess_exec(
            "git", "upload-pack", repository, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=environment
        )
        assert git.stdin and git.stdout and git.stderr
        stdin_task = asyncio.create_task(_forward_stdin(session.stdin, git.stdin))
        with suppress(BrokenPipeError):
            while chunk := await git.stdout.read(1 << 16):
                session.stdout.write(chunk)
            session.stderr.write(await git.stderr.read())
        session.exit(await git.wait())
        stdin_task.cancel()


async def _forward_stdin(client: asyncssh.SSHReader[bytes], git: asyncio.StreamWriter) -> None:
    with closing(git), suppress(asyncssh.Error, ConnectionError):
        while chunk := await client.read(1 << 16):
            git.write(chunk)
