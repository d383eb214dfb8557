"""Measures the operator with a very large build, over many commits, and during failover.

python -m benchmarks.operator_limits [size] [life] [failover]
"""

import asyncio
import sys
import time
from contextlib import aclosing
from itertools import cycle
from statistics import median

from benchmarks.operator_harness import (
    Harness,
    change_one_line,
    get_cpu_seconds,
    get_memory_mebibytes,
    make_overlay_builds,
    open_harness,
    wait_until_drained,
)
from benchmarks.timing import format_duration, print_header, print_row
from devcluster.operator_process import OperatorProcess
from devcluster.tenant import Tenant
from kustodian.kube.api_resource import CONFIG_MAPS
from kustodian.kube.informer import watch_objects

APP_COUNTS = (500, 5000)
COMMIT_COUNT = 1000

Row = list[str]


async def measure_large_build(harness: Harness) -> list[Row]:
    """Measure the install of a large build, and another tenant's drift correction during it."""
    rows = []
    for app_count in APP_COUNTS:
        repository = harness.create_repository(app_count)
        with harness.create_operator() as operator:
            tenant, other_tenant = harness.create_tenant(operator), harness.create_tenant(operator)
            await harness.deploy(make_overlay_builds(other_tenant, harness.create_repository(10)))
            # Rotate through the objects, because repeated drift of one object triggers backoff.
            config_map_names = cycle(other_tenant.list_names("ConfigMap"))
            cpu_before = get_cpu_seconds(operator)
            install_task = asyncio.create_task(harness.deploy(make_overlay_builds(tenant, repository)))
            correction_times = []
            while not install_task.done():
                correction_times.append(
                    await _measure_drift_correction(harness, other_tenant, next(config_map_names))
                )
                await asyncio.wait([install_task], timeout=3)
            wait_until_drained(operator)
            cpu_seconds = get_cpu_seconds(operator) - cpu_before
            change_one_line(repository)
            update_seconds = await harness.deploy(make_overlay_builds(tenant, repository))
            peak_mebibytes = get_memory_mebibytes(operator)
            objects = f"{app_count * 4:,} objects"
            rows += [
                [
                    f"first install of {objects}",
                    f"{await install_task:.1f} s; {cpu_seconds:.1f} s of our CPU; {peak_mebibytes:.0f} MiB",
                ],
                [
                    "another tenant's drift meanwhile",
                    f"median {median(correction_times):.2f} s; worst {max(correction_times):.2f} s",
                ],
                [f"a one-line change in {objects}", format_duration(update_seconds)],
            ]
    return rows


async def _measure_drift_correction(harness: Harness, tenant: Tenant, name: str) -> float:
    """Delete the ConfigMap `name` of `tenant`, and return the seconds until it is recreated."""
    async with aclosing(watch_objects(harness.client, CONFIG_MAPS, tenant.name, name=name)) as events:
        await anext(events)
        started_at = time.perf_counter()
        await harness.client.delete(CONFIG_MAPS, tenant.name, name)
        while (await anext(events)).is_deleted:
            pass
        return time.perf_counter() - started_at


async def measure_memory_growth(harness: Harness) -> list[Row]:
    """Sample the operator's resident memory while it deploys `COMMIT_COUNT` commits."""
    repository = harness.create_repository(5)
    memory_samples = []
    with harness.create_operator("--cache-size=8Mi") as operator:
        tenant = harness.create_tenant(operator)
        for commit_number in range(1, COMMIT_COUNT + 1):
            change_one_line(repository)
            await harness.deploy(make_overlay_builds(tenant, repository))
            if commit_number in (COMMIT_COUNT // 10, COMMIT_COUNT // 2, COMMIT_COUNT):
                memory_samples.append(
                    f"{get_memory_mebibytes(operator, 'VmRSS'):.0f} MiB after {commit_number:,}"
                )
    return [["memory by commit count", "; ".join(memory_samples)]]


async def measure_failover(harness: Harness) -> list[Row]:
    """Measure from the signal to the leader until a standby with an empty cache deploys a new commit."""
    rows = []
    for name, stop_operator in (("SIGTERM", OperatorProcess.stop), ("kill -9", OperatorProcess.kill)):
        repository = harness.create_repository(5)
        with harness.create_operator() as leader:
            tenant = harness.create_tenant(leader)
            await harness.deploy(make_overlay_builds(tenant, repository))
            with harness.create_operator(standby_for=leader):
                change_one_line(repository)
                await asyncio.sleep(2)
                started_at = time.perf_counter()
                stop_operator(leader)
                await harness.deploy(make_overlay_builds(tenant, repository))
                rows.append([f"failover after {name}", f"{time.perf_counter() - started_at:.1f} s"])
    return rows


async def main(selected_names: list[str]) -> None:
    scenarios = {"failover": measure_failover, "life": measure_memory_growth, "size": measure_large_build}
    if not set(selected_names) <= scenarios.keys():
        sys.exit(__doc__)
    async with open_harness() as harness:
        rows = [row for name in selected_names or scenarios for row in await scenarios[name](harness)]
    print_header("Scenario", "Result")
    for row in rows:
        print_row(*row)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
