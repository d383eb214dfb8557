"""What a client presents to the API server."""

import math
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Credential:
    """The value of the `authorization` header, and a client certificate with its key, as PEM.

    Either may be empty. `expires_at` is the Unix time at which to obtain a new credential.
    """

    authorization: str = field(default="", repr=False)
    key_pair: bytes = field(default=b"", repr=False)
    expires_at: float = field(default=math.inf, compare=False)
