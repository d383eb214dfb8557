"""The handle on the process that runs `worker_main`. The process starts on first use."""

import asyncio
import signal
import sys
from contextlib import suppress

import orjson

from kustodian.concurrency.fair_semaphore import FairSemaphore
from kustodian.errors import KustodianError
from kustodian.manifest.values import JsonObject

_WORKER_MODULE = "kustodian.delivery.clients.cel.worker_main"
_CPU_LIMIT_SECONDS = 0.5
_MEMORY_LIMIT_BYTES = 128 << 20
# Reached only if the process gets no CPU time, because the CPU limit ends every evaluation earlier.
_RESPONSE_TIMEOUT_SECONDS = 30.0
_MAX_CACHED_SYNTAX_CHECKS = 1024


class CelWorkerError(KustodianError):
    """The process did not start or did not respond, which says nothing about the expression."""


class CelWorker:
    """Evaluates one expression at a time, and serves tenants round-robin."""

    def __init__(self) -> None:
        self._process: asyncio.subprocess.Process | None = None
        self._semaphore = FairSemaphore(1, hold_timeout=2 * _RESPONSE_TIMEOUT_SECONDS)
        self._syntax_errors: dict[str, str] = {}

    async def find_syntax_error(self, tenant: str, expression: str) -> str:
        """Return why `expression` of `tenant` does not compile, or an empty string."""
        if expression not in self._syntax_errors:
            result = await self.evaluate_expression(tenant, expression, None)
            if len(self._syntax_errors) >= _MAX_CACHED_SYNTAX_CHECKS:
                self._syntax_errors.clear()
            self._syntax_errors[expression] = result if isinstance(result, str) else ""
        return self._syntax_errors[expression]

    async def evaluate_expression(
        self, tenant: str, expression: str, variables: JsonObject | None
    ) -> bool | str:
        """Return the value of `expression` of `tenant` for `variables`, or the text of its error."""
        async with self._semaphore.acquire(tenant):
            request = orjson.dumps([expression, variables], option=orjson.OPT_APPEND_NEWLINE)
            try:
                async with asyncio.timeout(_RESPONSE_TIMEOUT_SECONDS):
                    return await self._send_request(request)
            except BaseException as error:
                # The next request must not receive the response to this one.
                await self.aclose()
                if isinstance(error, OSError):
                    raise CelWorkerError(f"the CEL process failed: {error.strerror or 'timeout'}") from None
                raise

    async def aclose(self) -> None:
        """Kill and reap the process, if there is one."""
        process, self._process = self._process, None
        if process:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()

    async def _send_request(self, request: bytes) -> bool | str:
        if not self._process or self._process.returncode is not None:
            await self._start_process()
        process = self._process
        assert process and process.stdin and process.stdout
        process.stdin.write(request)
        if response := await process.stdout.readline():
            result: bool | str = orjson.loads(response)
            return result
        exit_code = await process.wait()
        await self.aclose()
        if exit_code == -signal.SIGPROF:
            return f"it exceeds the limit of {_CPU_LIMIT_SECONDS} seconds of CPU time"
        if exit_code in (-signal.SIGKILL, -signal.SIGTERM):
            raise CelWorkerError("the CEL process was killed")
        return f"it exceeds the limit of {_MEMORY_LIMIT_BYTES >> 20} MiB of memory"

    async def _start_process(self) -> None:
        process = self._process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", _WORKER_MODULE, str(_CPU_LIMIT_SECONDS), str(_MEMORY_LIMIT_BYTES)),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
        )
        assert process.stdout
        if not await process.stdout.readline():
            raise CelWorkerError("the CEL process did not start; it needs the package cel-expr-python")
