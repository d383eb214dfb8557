"""Starts the host's Chromium, headless and without its background network traffic."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, sync_playwright

_FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


@contextmanager
def launch_browser() -> Iterator[Browser]:
    """Yield the browser that $CHROMIUM names, by default `chromium` on $PATH."""
    if not (executable := shutil.which(os.environ.get("CHROMIUM", "chromium"))):
        raise RuntimeError("Chromium is not on PATH: run `make chromium`, or set CHROMIUM to its executable")
    with sync_playwright() as playwright:
        # Chromium does not start as root with its sandbox.
        yield playwright.chromium.launch(
            executable_path=executable, args=_FLAGS, chromium_sandbox=os.geteuid() != 0
        )
