"""Measures a push that changes one of many tracked builds: `python -m benchmarks.tracking`."""

import argparse
import asyncio
import statistics
import time
from contextlib import aclosing

import urllib3

from benchmarks.operator_harness import Harness, change_one_line, open_harness, wait_until_drained
from devcluster.build import BUILD_KIND
from devcluster.polling import wait_until
from devcluster.process import LOOPBACK, find_free_port
from devcluster.tenant import Tenant
from kustodian.kube.api_resource import BUILDS
from kustodian.kube.informer import watch_objects

_TOKEN = "benchmark"
# Longer than the intervals within which webhooks and polls are combined.
_PAUSE_SECONDS = 1.5


async def measure_pushes(harness: Harness, build_count: int, push_count: int) -> None:
    """Track one repository with `build_count` builds, and print the cost of each of `push_count` pushes."""
    repository, address = harness.create_repository(build_count), f"{LOOPBACK}:{find_free_port()}"
    with harness.create_operator(f"--webhook-listen={address}") as operator:
        tenant = harness.create_tenant(operator)
        track = {"interval": "1h", "webhook": {"secretRef": tenant.apply_secret("hook", {"token": _TOKEN})}}
        for name in (f"app-{index}" for index in range(build_count)):
            tenant.apply(
                tenant.make_tracked_manifest(repository, name, f"apps/{name}", track=track, wait=False)
            )
        wait_until(lambda: _count_current_builds(tenant) == build_count, "all builds to be up to date", 900)
        wait_until_drained(operator)
        durations = []
        for _ in range(push_count):
            await asyncio.sleep(_PAUSE_SECONDS)
            change_one_line(repository)
            audit, fetch_count = operator.start_audit(), harness.git_server.fetch_count
            durations.append(await _time_webhook(harness, tenant, address, repository.head))
            wait_until_drained(operator)
            print(
                f"applied after {durations[-1]:.3f} s; "
                f"fetches: {harness.git_server.fetch_count - fetch_count}; "
                f"writes, with dry runs and events: {len(audit.get_writes())}"
            )
    print(
        f"{build_count} tracked builds: median {statistics.median(durations):.3f} s from webhook to applied"
    )


async def _time_webhook(harness: Harness, tenant: Tenant, address: str, commit: str) -> float:
    """Send a webhook to `address`, and return the seconds until a build of `tenant` has applied `commit`."""
    url, started_at = f"http://{address}/hooks/{tenant.name}/app-0", None
    pending_names = tenant.list_names(BUILD_KIND)
    async with asyncio.timeout(60), aclosing(watch_objects(harness.client, BUILDS, tenant.name)) as events:
        async for event in events:
            # The webhook is sent after the watch has listed all builds.
            pending_names.discard(event.name)
            if started_at is None and not pending_names:
                started_at = time.perf_counter()
                assert urllib3.request("POST", url, headers={"X-Gitlab-Token": _TOKEN}).status == 202
            if started_at and event.object["status"].get("appliedCommit") == commit:
                return time.perf_counter() - started_at
    raise RuntimeError("the watch ended")


def _count_current_builds(tenant: Tenant) -> int:
    return sum(
        {
            condition["type"]
            for condition in build["status"].get("conditions", [])
            if condition["status"] == "True"
        }
        == {"Ready", "UpToDate"}
        for build in tenant.list(BUILD_KIND)
    )


async def _run_benchmark(build_count: int, push_count: int) -> None:
    async with open_harness() as harness:
        await measure_pushes(harness, build_count, push_count)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--builds", type=int, default=200)
    parser.add_argument("--pushes", type=int, default=5)
    arguments = parser.parse_args()
    asyncio.run(_run_benchmark(arguments.builds, arguments.pushes))
