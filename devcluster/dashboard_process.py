"""Runs `kustodian dashboard`."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from devcluster.operator_process import KUSTODIAN_EXECUTABLE
from devcluster.polling import wait_until
from devcluster.process import Process


class Dashboard(NamedTuple):
    """A running dashboard. `url` contains the session token."""

    url: str
    process: Process

    @property
    def origin(self) -> str:
        return self.url.partition("/?")[0]


@contextmanager
def run_dashboard(log_path: Path, env: Mapping[str, str], *flags: str) -> Iterator[Dashboard]:
    """Run the dashboard with `env` and `flags`, and write its output to `log_path`."""
    log_path.write_text("")
    process = Process([KUSTODIAN_EXECUTABLE, "dashboard", *flags], log_path, env)

    def find_url() -> re.Match[str] | None:
        process.check_running()
        return re.search(r"^(http://\S+)\n", log_path.read_text(), re.MULTILINE)

    try:
        yield Dashboard(wait_until(find_url, "the URL of the dashboard")[1], process)
    finally:
        process.kill()
