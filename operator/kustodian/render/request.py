"""The input that the build controller passes to the render service."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kustodian.api.spec import BuildSpec
from kustodian.engine.plugin import Capabilities


class ScopedSecret(NamedTuple):
    """An entry of `spec.source.credentials`, with the data and the version of its Secret."""

    url: str
    data: Mapping[str, bytes]
    version: str


@dataclass(frozen=True)
class RenderRequest:
    """A spec, with the data of the Secrets and ConfigMaps that it refers to."""

    namespace: str
    spec: BuildSpec
    credentials: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    """The data of `spec.source.secretRef`."""
    credentials_version: str = ""
    """The UID and resourceVersion of that Secret, which identify the credentials in the disk cache's grants.
    A digest of the credentials on disk would allow offline guessing."""
    keys: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    """The data of `spec.decryption.secretRef`."""
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The entries of `spec.substitute.from`, merged in order."""
    secret_variables: frozenset[str] = frozenset()
    """The names of the variables whose value is from a Secret."""
    pins_new_inputs: bool = False
    """Whether a remote input without a pin is pinned to its current content, instead of being refused."""
    scoped_secrets: Sequence[ScopedSecret] = field(default=(), repr=False)
    """The entries of `spec.source.credentials`."""
    get_capabilities: Callable[[], Awaitable[Capabilities]] | None = None
    """Called only if the render has a chart. Without it, a chart sees helm's defaults."""
    build_name: str = ""
    """The default release name of a chart."""
