"""The length-prefixed pickle messages between the operator and a render worker.

A worker sends `None` when it has started. For each `WorkerRequest` it sends any number of `FetchRequest`s,
and then one `WorkerResponse`. The reply to a `FetchRequest` is a cache path, an error or `RenderDeferred`.
A `ResolveRequest` is handled like a `FetchRequest`, and its reply is a digest instead of a path.
The reply to a `CapabilitiesRequest` is the capabilities, or an error.
"""

import pickle
import struct
from typing import NamedTuple

from kustodian.engine.plugin import HelmOptions
from kustodian.errors import KustodianError
from kustodian.render.job import RenderJob
from kustodian.render.result import RenderResult
from kustodian.source.pin import Pin

FRAME_HEADER = struct.Struct("!Q")


class RenderLimits(NamedTuple):
    """The resource limits of one render, passed to a worker as its command-line arguments."""

    timeout_seconds: float
    memory_bytes: int


class WorkerRequest(NamedTuple):
    """Requests that a worker render `job`."""

    job: RenderJob
    decryption_keys: list[bytes]
    repository_path: str
    """The cached repository that contains the job's commit."""
    helm: HelmOptions
    pins_new_inputs: bool = False
    """Whether the worker may send `ResolveRequest`s."""


class FetchRequest(NamedTuple):
    """Asks the operator to fetch `pin` into the cache."""

    pin: Pin
    force_refetch: bool = False


class ResolveRequest(NamedTuple):
    """Asks the operator for the current digest of an input that has no pin."""

    url: str
    ref: str
    """The branch or tag of a repository, the version of a chart, or empty for a file."""
    is_repository: bool


class CapabilitiesRequest:
    """Asks the operator for the `Capabilities` of its cluster."""


class RenderDeferred(BaseException):
    """Aborts a render that waits for a slow fetch while another build waits for a worker.

    It is a `BaseException`, so that a plugin's `except Exception` cannot catch it.
    """


RenderOutcome = RenderResult | KustodianError | RenderDeferred


class WorkerResponse(NamedTuple):
    """Ends a render."""

    outcome: RenderOutcome
    is_out_of_memory: bool = False
    """If true, the worker exits after this response."""


WorkerMessage = FetchRequest | ResolveRequest | CapabilitiesRequest | WorkerResponse


def encode_frame(message: object) -> bytes:
    """Pickle `message`, and prefix it with its length."""
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return FRAME_HEADER.pack(len(body)) + body
