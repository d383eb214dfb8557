"""`status --watch`: prints each state change of a rollout."""

import asyncio
import sys
import time

from kustodian.api.build import KustomizeBuild
from kustodian.api.readiness import BuildPhase, summarize_build
from kustodian.api.spec import parse_duration
from kustodian.builds.queries import watch_until_finished
from kustodian.cli.build_view import style_reason
from kustodian.cli.terminal import Style, Styled, print_line, print_stderr
from kustodian.errors import KustodianError
from kustodian.kube.client import Client


async def watch_rollout(
    client: Client, builds: list[KustomizeBuild], timeout: str | None, *, label: str = ""
) -> tuple[list[KustomizeBuild], bool]:
    """Print the state changes of `builds` until none is in progress or the duration `timeout` expires.

    Return their latest versions, and whether all are Ready. `label` names their context in each line.
    """
    if not builds:
        raise KustodianError("there is no build to watch")
    builds_by_key = {build.key: build for build in builds}
    try:
        async with asyncio.timeout(_parse_timeout(timeout)):
            async for build in watch_until_finished(client, builds):
                builds_by_key[build.key] = build
                summary = summarize_build(build)
                timestamp = Styled(time.strftime("%H:%M:%S"), Style.FAINT)
                name = f"{label}  {build.key}".lstrip()
                print_line(timestamp, f"  {name}  ", style_reason(summary), f"  {summary.message}")
                sys.stdout.flush()
        print_line()
    except TimeoutError:
        print_stderr(f"Timed out after {timeout}.")
    latest_builds = list(builds_by_key.values())
    return latest_builds, all(summarize_build(build).phase is BuildPhase.READY for build in latest_builds)


def _parse_timeout(timeout: str | None) -> float | None:
    if timeout is None:
        return None
    if not (seconds := parse_duration(f"{timeout}s" if timeout.isdecimal() else timeout)):
        raise KustodianError(f'--timeout must be a duration such as 90s or 1h30m, not "{timeout}"')
    return seconds
