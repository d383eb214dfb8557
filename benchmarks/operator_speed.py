"""Compares the operator with a kustomize pipeline and with direct applies, on one real API server.

    python -m benchmarks.operator_speed

The operator is timed from the request that writes the spec until a watch shows Ready, with `wait: false`.
Each tool writes as a ServiceAccount with the `admin` role. First installs start with an empty cache.
"""

import asyncio
import os
import time
from statistics import median

import yaml

from benchmarks.operator_harness import (
    Harness,
    change_one_line,
    get_memory_mebibytes,
    make_overlay_builds,
    open_harness,
    wait_until_drained,
)
from benchmarks.timing import format_duration, measure_command, print_header, print_row
from devcluster.manifests import merge_metadata
from devcluster.operator_process import KUSTODIAN_EXECUTABLE
from devcluster.repository import Repository
from devcluster.tenant import Tenant
from kustodian.kube.cluster import connect_cluster
from kustodian.kube.discovery import Discovery

APP_COUNT = 500
BUILD_COUNT = 1000
ROUND_COUNT = 3
IDLE_SECONDS = 15

PIPELINE_SCRIPT = """
git init --quiet && git fetch --quiet --depth=1 "$0" "$1" && git checkout --quiet FETCH_HEAD &&
kustomize build overlay | kubectl apply --server-side --filename=- > /dev/null
"""

Row = list[str]


def measure_pipeline(harness: Harness, tenant: Tenant, repository: Repository) -> float:
    """Return the seconds that git, kustomize and kubectl take to deploy `repository` for `tenant`."""
    checkout = harness.directory / tenant.name
    checkout.mkdir(exist_ok=True)
    environment = os.environ | {
        "KUBECONFIG": str(tenant.write_deployer_kubeconfig(harness.directory)),
        "KUBECACHEDIR": str(harness.directory / "kubectl-cache"),
    }
    command = ["bash", "-o", "pipefail", "-c", PIPELINE_SCRIPT, repository.url, repository.head]
    return measure_command(command, cwd=checkout, env=environment).seconds


async def measure_large_build(harness: Harness) -> list[Row]:
    """Compare the first install and a one-line update of one large build with the pipeline."""
    install_times, update_times, write_counts, memory_peaks = [], [], [], []
    repository = harness.create_repository(APP_COUNT)
    for _ in range(ROUND_COUNT):
        with harness.create_operator() as operator:
            operator_tenant, pipeline_tenant = harness.create_tenant(operator), harness.create_tenant()

            async def measure_both(
                operator_tenant: Tenant = operator_tenant, pipeline_tenant: Tenant = pipeline_tenant
            ) -> tuple[float, float]:
                pipeline_seconds = measure_pipeline(harness, pipeline_tenant, repository)
                operator_seconds = await harness.deploy(make_overlay_builds(operator_tenant, repository))
                return operator_seconds, pipeline_seconds

            wait_until_drained(operator)
            install_times.append(await measure_both())
            wait_until_drained(operator)
            change_one_line(repository)
            audit = operator.start_audit()
            update_times.append(await measure_both())
            wait_until_drained(operator)
            write_counts.append(len(audit.get_writes()))
            memory_peaks.append(get_memory_mebibytes(operator))
            assert operator_tenant.list_names("Deployment") == pipeline_tenant.list_names("Deployment")
    return [
        _format_comparison(
            f"first install of {APP_COUNT * 4:,} objects", install_times, f"{max(memory_peaks):.0f} MiB"
        ),
        _format_comparison("a one-line change in them", update_times, f"{max(write_counts)} write requests"),
    ]


def _format_comparison(scenario: str, rounds: list[tuple[float, float]], detail: str) -> Row:
    operator_seconds, pipeline_seconds = map(median, zip(*rounds, strict=True))
    return [
        scenario,
        format_duration(operator_seconds),
        f"pipeline {pipeline_seconds:.2f} s",
        f"{pipeline_seconds / operator_seconds:.1f} times as fast; {detail}",
    ]


async def measure_direct_applies(harness: Harness, repository: Repository) -> float:
    """Return the seconds to apply the objects of `repository`, with no fetch, render or inventory."""
    tenant = harness.create_tenant()
    rendered = measure_command([KUSTODIAN_EXECUTABLE, "build", repository.path / "overlay"]).output
    async with connect_cluster(kubeconfig=str(tenant.write_deployer_kubeconfig(harness.directory))) as client:
        discovery = Discovery(client)
        objects = [
            (
                await discovery.resolve(manifest["apiVersion"], manifest["kind"]),
                merge_metadata(manifest, namespace=tenant.name),
            )
            for manifest in yaml.load_all(rendered, yaml.CSafeLoader)
        ]
        started_at = time.perf_counter()
        await asyncio.gather(
            *(client.apply(resource, manifest, manager="bare") for resource, manifest in objects)
        )
        return time.perf_counter() - started_at


async def measure_small_builds(harness: Harness) -> list[Row]:
    """Measure the install of `BUILD_COUNT` builds, an operator restart, and the requests when idle."""
    repository = harness.create_repository(BUILD_COUNT)
    baseline_seconds = await measure_direct_applies(harness, repository)
    with harness.create_operator() as operator:
        tenant = harness.create_tenant(operator)
        wait_until_drained(operator)
        names = [f"app-{index}" for index in range(BUILD_COUNT)]
        operator_seconds = await harness.deploy(
            [tenant.make_build_manifest(repository, name, f"apps/{name}", wait=False) for name in names]
        )
        wait_until_drained(operator)
        peak_mebibytes = get_memory_mebibytes(operator)

        operator.stop()
        audit, started_at = operator.start_audit(), time.perf_counter()
        operator.start()
        while (operator.get_metric_value("kustodian_reconciles_total", result="done") or 0) < BUILD_COUNT:
            await asyncio.sleep(0.5)
        restart_seconds = time.perf_counter() - started_at
        wait_until_drained(operator)
        managed_write_count, write_count = len(audit.get_managed_writes()), len(audit.get_writes())
        restart_summary = f"{managed_write_count} managed objects written; {write_count} write requests"

        audit, git_request_count = operator.start_audit(), len(harness.git_server.requests)
        await asyncio.sleep(IDLE_SECONDS)
        git_request_count = len(harness.git_server.requests) - git_request_count
        idle_summary = f"{len(audit.get_writes())} writes but the Lease; {git_request_count} git requests"
    return [
        [
            f"{BUILD_COUNT:,} builds of 4 objects",
            format_duration(operator_seconds),
            f"direct concurrent applies {baseline_seconds:.1f} s",
            f"{operator_seconds / baseline_seconds:.1f} times as long; {peak_mebibytes:.0f} MiB",
        ],
        ["restart with those builds", format_duration(restart_seconds), "", restart_summary],
        [f"idle for {IDLE_SECONDS} s", "", "", idle_summary],
    ]


async def main() -> None:
    async with open_harness() as harness:
        rows = [*await measure_large_build(harness), *await measure_small_builds(harness)]
    print_header("Scenario", "Kustodian", "Baseline", "Result")
    for row in rows:
        print_row(*row)


if __name__ == "__main__":
    asyncio.run(main())
