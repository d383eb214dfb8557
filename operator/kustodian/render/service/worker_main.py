"""The entry point of a render worker. It has no credentials, and requests every fetch from the operator."""

import dataclasses
import gc
import json
import os
import pickle
import resource
import signal
import sys
import traceback
from contextlib import suppress
from typing import Any, NoReturn

from kustodian.engine.cache import Cache
from kustodian.engine.plugin import Capabilities
from kustodian.errors import BuildError, FetchError, KustodianError
from kustodian.manifest.values import JsonObject
from kustodian.plugins.sops import Keyring, SopsDecryptor
from kustodian.render.instrumentation import InstrumentedRegistry
from kustodian.render.pipeline import RenderDependencies, render_job
from kustodian.render.result import RenderResult
from kustodian.render.service.protocol import (
    FRAME_HEADER,
    CapabilitiesRequest,
    FetchRequest,
    RenderDeferred,
    RenderLimits,
    RenderOutcome,
    ResolveRequest,
    WorkerRequest,
    WorkerResponse,
    encode_frame,
)
from kustodian.source.pin import Pin
from kustodian.source.reference import strip_credentials
from kustodian.source.remotes.pinned import PinnedResolver
from kustodian.source.remotes.recording import PinRecorder


class _ParentConnection:
    """The pipes to the operator, moved off the standard streams, which a plugin may read or write."""

    def __init__(self) -> None:
        self._reader = os.fdopen(os.dup(0), "rb")
        self._writer = os.fdopen(os.dup(1), "wb")
        null_descriptor = os.open(os.devnull, os.O_RDWR)
        for descriptor in range(3):  # Standard error is discarded too, because a plugin may print secrets.
            os.dup2(null_descriptor, descriptor)

    def exchange_message(self, message: object) -> Any:
        """Send `message`, and return the operator's next message. Exit if the pipe is closed."""
        self._writer.write(encode_frame(message))
        self._writer.flush()
        header = self._reader.read(FRAME_HEADER.size)
        if not header:
            sys.exit()
        return pickle.loads(self._reader.read(*FRAME_HEADER.unpack(header)))


class _ParentContentProvider:
    """A `FloatingProvider` that delegates to the operator, which has prefetched the commit of `request`."""

    def __init__(self, connection: _ParentConnection, request: WorkerRequest) -> None:
        self._connection = connection
        self._prefetched_paths = {request.job.source_pin: request.repository_path}

    def fetch_to_cache(self, pin: Pin, force_refetch: bool = False) -> str:
        if path := self._prefetched_paths.pop(pin, None):
            return path
        return self._send_request(FetchRequest(pin, force_refetch))

    def fetch_ref(self, url: str, ref: str, timeout: float | None = None) -> str:
        return self._send_request(ResolveRequest(url, ref, is_repository=True))

    def download(self, url: str, chart_version: str | None = None) -> bytes:
        sha256 = self._send_request(ResolveRequest(url, chart_version or "", is_repository=False))
        try:
            with open(self.fetch_to_cache(Pin(url, chart_version or "", sha256=sha256)), "rb") as file:
                return file.read()
        except OSError:
            raise FetchError(f"cannot read {strip_credentials(url)}: the cached copy is missing") from None

    def get_capabilities(self) -> Capabilities:
        """Return the capabilities of the operator's cluster."""
        reply: Capabilities | KustodianError = self._connection.exchange_message(CapabilitiesRequest())
        if isinstance(reply, KustodianError):
            raise reply
        return reply

    def _send_request(self, request: FetchRequest | ResolveRequest) -> str:
        reply = self._connection.exchange_message(request)
        if isinstance(reply, BaseException):
            raise reply
        return str(reply)


def run_worker(limits: RenderLimits) -> None:
    """Serve render requests under `limits`, until the operator closes the pipe or memory runs out."""
    _set_resource_limits(limits)
    connection = _ParentConnection()
    gc.freeze()
    gc.set_threshold(50_000, 10, 10)  # Documents are numerous, and have no reference cycles.
    with suppress(MemoryError):
        _serve_requests(connection, limits)
    gc.collect()
    connection.exchange_message(WorkerResponse(_build_memory_error(limits), is_out_of_memory=True))


def _serve_requests(connection: _ParentConnection, limits: RenderLimits) -> NoReturn:
    cache = Cache()
    request = connection.exchange_message(None)
    while True:
        # The operator enforces the timeout. This timer ends a runaway render if the operator was killed.
        signal.setitimer(signal.ITIMER_PROF, 2 * limits.timeout_seconds)
        request = connection.exchange_message(
            WorkerResponse(_handle_request(request, connection, cache, limits))
        )


def _handle_request(
    request: WorkerRequest, connection: _ParentConnection, cache: Cache, limits: RenderLimits
) -> RenderOutcome:
    try:
        result = _render_request(request, _ParentContentProvider(connection, request), cache)
    except (KustodianError, RenderDeferred) as error:
        return error
    # Bound the size in the operator, which all tenants share. Here objects may share long strings, so each
    # is measured separately.
    size_bytes = 0
    for content in result.objects:
        size_bytes += _measure_json_size(content)
        if size_bytes > limits.memory_bytes // 8:
            return _build_memory_error(limits)
    return dataclasses.replace(result, size_bytes=size_bytes)


def _measure_json_size(content: JsonObject) -> int:
    # Unlike orjson, the standard encoder accepts every value, and raises MemoryError instead of crashing.
    return len(
        json.dumps(content, ensure_ascii=False, separators=(",", ":"), default=str).encode(errors="replace")
    )


def _render_request(request: WorkerRequest, provider: _ParentContentProvider, cache: Cache) -> RenderResult:
    initial_counts = cache.lookup_counts.copy()
    keyring = Keyring(request.decryption_keys)
    helm = request.helm._replace(get_capabilities=provider.get_capabilities)
    dependencies = RenderDependencies(
        InstrumentedRegistry(is_operator=True), SopsDecryptor(keyring), cache, helm
    )
    create_resolver = PinRecorder if request.pins_new_inputs else PinnedResolver
    try:
        result = render_job(request.job, create_resolver(provider, request.job.pins), dependencies)
    except KustodianError, MemoryError:
        raise
    except Exception as error:
        # The message may contain a secret, so only the type and location are reported.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        location = f"{os.path.basename(frame.filename)}:{frame.lineno}"
        raise BuildError(
            f"the render failed with an unexpected {type(error).__name__} at {location}; report this bug"
        ) from None
    finally:
        keyring.close()  # The next render may be for another tenant.
    return dataclasses.replace(result, cache_lookups=dict(cache.lookup_counts - initial_counts))


def _set_resource_limits(limits: RenderLimits) -> None:
    # Not RLIMIT_AS: helm and other Go programs inherit it, and reserve far more address space than they use.
    resource.setrlimit(resource.RLIMIT_DATA, (limits.memory_bytes, limits.memory_bytes))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core dump would write plaintext to disk.
    with suppress(OSError), open("/proc/self/oom_score_adj", "w") as file:
        file.write("1000")


def _build_memory_error(limits: RenderLimits) -> BuildError:
    return BuildError(
        f"the render needs more than {limits.memory_bytes >> 20} MiB of memory; "
        "split the build, or raise the operator's --render-memory"
    )


if __name__ == "__main__":
    run_worker(RenderLimits(float(sys.argv[1]), int(sys.argv[2])))
