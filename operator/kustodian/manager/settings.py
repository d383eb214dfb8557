"""The options of the operator. Each field is a flag, which `kustodian operator --help` describes."""

from collections.abc import Sequence
from typing import NamedTuple


class ManagerSettings(NamedTuple):
    """The values of the flags and `KUSTODIAN_*` environment variables."""

    listen: tuple[str, int]
    webhook_listen: tuple[str, int] | None
    keys_dir: str | None
    cache_dir: str
    cache_size: int
    allow_source: Sequence[str]
    allow_private_host: Sequence[str]
    render_timeout: int
    render_memory: int
    shard_selector: str
    lease_duration: int
    log_level: str
    log_format: str
