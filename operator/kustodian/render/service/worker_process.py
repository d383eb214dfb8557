"""The operator's handle on one worker process, which runs `worker_main`."""

import asyncio
import os
import pickle
import resource
import shutil
import signal
import sys
import tempfile
from collections import deque
from collections.abc import Hashable
from contextlib import suppress
from pathlib import Path
from typing import Any

from kustodian.errors import FetchError
from kustodian.render.service.protocol import FRAME_HEADER, RenderLimits, encode_frame

_WORKER_MODULE = "kustodian.render.service.worker_main"
_MAX_AFFINITY_KEYS = 64


class WorkerExitedError(Exception):
    """The process exited unexpectedly. The message gives the signal, exit code or reason."""


class WorkerEvictedError(Exception):
    """The process was killed to free memory for other workers."""


class WorkerProcess:
    """A lazily started worker that runs under `limits`."""

    def __init__(self, limits: RenderLimits) -> None:
        self.namespace = ""
        self.idle_since = 0.0
        self.affinity_keys: deque[Hashable] = deque(maxlen=_MAX_AFFINITY_KEYS)
        self.is_reusable = True
        self.is_ready = False
        self._kill_reason: Exception | None = None
        self._limits = limits
        self._process: asyncio.subprocess.Process | None = None
        self._temporary_directory = ""

    @property
    def has_exited(self) -> bool:
        return self._process is not None and self._process.returncode is not None

    def measure_memory(self) -> int:
        """Return the resident bytes of the process and its descendants."""
        return _measure_process_tree(self._process.pid) if self._process and not self._kill_reason else 0

    def kill(self, reason: Exception) -> None:
        """Kill the process, so that a pending `exchange_message` raises `reason`."""
        self._kill_reason, self.is_reusable = reason, False
        self._kill_process_group()

    async def start(self) -> None:
        """Start the process with its own temporary directory, because a killed process cannot clean up."""
        try:
            self._temporary_directory = tempfile.mkdtemp(prefix="kustodian-")
            self._process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", _WORKER_MODULE, *map(str, self._limits)),
                env=os.environ | {"TMPDIR": self._temporary_directory},
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                start_new_session=True,
                limit=1 << 20,
            )
        except OSError as error:
            raise FetchError(f"cannot start a render worker: {error.strerror}") from None

    async def wait_until_ready(self) -> None:
        """Start the process if necessary, and wait for its first message."""
        if self._process is None:
            await self.start()
        if not self.is_ready:
            await self._receive_message()
            self.is_ready = True

    async def exchange_message(self, message: object) -> Any:
        """Send `message`, and return the worker's next message."""
        assert self._process and self._process.stdin
        self._process.stdin.write(encode_frame(message))
        return await self._receive_message()

    async def stop(self) -> None:
        """Kill and reap the process, and delete its temporary directory."""
        if self._process:
            self._kill_process_group()
            await self._process.communicate()
        shutil.rmtree(self._temporary_directory, ignore_errors=True)

    def _kill_process_group(self) -> None:
        assert self._process
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)

    async def _receive_message(self) -> Any:
        assert self._process and self._process.stdout
        try:
            (size,) = FRAME_HEADER.unpack(await self._process.stdout.readexactly(FRAME_HEADER.size))
            return pickle.loads(await self._process.stdout.readexactly(size))
        except asyncio.IncompleteReadError:
            if self._kill_reason:
                raise self._kill_reason from None
            code = await self._process.wait()
            raise WorkerExitedError(signal.strsignal(-code) if code < 0 else f"exit code {code}") from None


def _measure_process_tree(pid: int) -> int:
    """Return the resident bytes of `pid` and its descendants, except reclaimable file-backed pages."""
    total_bytes = 0
    with suppress(OSError):  # Any of the processes may exit concurrently.
        _, resident_pages, file_pages, *_ = map(int, Path(f"/proc/{pid}/statm").read_text().split())
        total_bytes += (resident_pages - file_pages) * resource.getpagesize()
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        total_bytes += sum(_measure_process_tree(int(child)) for child in children)
    return total_bytes
