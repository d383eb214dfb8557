"""Times every command as a whole process, on a small and a large input.

python -m benchmarks.commands
"""

import asyncio
import json
import shutil
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial

import yaml

from benchmarks.operator_harness import Harness, change_one_line, make_overlay_builds, open_harness
from benchmarks.timing import format_duration, print_header, print_row
from devcluster.cli_runner import CliRunner
from devcluster.cluster import KubeObject
from devcluster.repository import Repository
from devcluster.tenant import Tenant
from kustodian.cli.main import COMMANDS
from kustodian.kube.api_resource import BUILDS

RUN_COUNT = 3
APP_COUNTS = (2, 500)
BUILD_COUNTS = (1, 1000)


def measure_median(
    runner: CliRunner,
    command_line: str,
    expected_exit_code: int = 0,
    prepare: Callable[[], object] = lambda: None,
) -> float:
    """Return the median seconds of `command_line`. `prepare` runs before each run, and is not timed."""
    times = []
    for _ in range(RUN_COUNT):
        prepare()
        started_at = time.perf_counter()
        result = runner.wait_for_exit(runner.start_command(*command_line.split()))
        times.append(time.perf_counter() - started_at)
        if result.exit_code != expected_exit_code:
            raise RuntimeError(f"{command_line}: {result}")
    return statistics.median(times)


def measure_startup_commands(runner: CliRunner) -> Iterator[tuple[str, float]]:
    """Yield the label and seconds of each command that reads no input."""
    yield "`--help`", measure_median(runner, "kustodian --help")
    yield (
        "the slowest `COMMAND --help`",
        max(measure_median(runner, f"kustodian {name} --help") for name in COMMANDS),
    )
    yield "completing a flag", measure_median(runner, "kustodian __complete diff --")
    yield "`plugin list`", measure_median(runner, "kustodian plugin list")

    def clear_directory() -> None:
        shutil.rmtree(runner.home)
        runner.home.mkdir()

    yield "`init --pattern=app`", measure_median(runner, "kustodian init --pattern=app", 0, clear_directory)


def measure_object_commands(
    runner: CliRunner, tenant: Tenant, repository: Repository
) -> Iterator[tuple[str, float]]:
    """Yield the label and seconds of each command on a deployed build with a one-line change.

    Every command starts with an empty git cache.
    """
    (deployed,) = make_overlay_builds(tenant, repository)
    deployed_commit = repository.head
    change_one_line(repository)
    (runner.home / "new.yaml").write_text(yaml.safe_dump_all(make_overlay_builds(tenant, repository)))

    def reset_inputs() -> None:
        shutil.rmtree(runner.home / ".cache", ignore_errors=True)
        (runner.home / "old.yaml").write_text(yaml.safe_dump(deployed))

    yield "`build -f`", measure_median(runner, "kustodian build -f new.yaml", 0, reset_inputs)
    yield "`pin`", measure_median(runner, "kustodian pin old.yaml --ref main", 0, reset_inputs)
    yield "`pin --from`", measure_median(runner, "kustodian pin old.yaml --from new.yaml", 0, reset_inputs)
    yield "`pin --check`", measure_median(runner, "kustodian pin old.yaml --check", 0, reset_inputs)
    yield (
        "`diff --from`",
        measure_median(runner, f"kustodian diff -f new.yaml --from {deployed_commit}", 1, reset_inputs),
    )
    yield "`diff`", measure_median(runner, "kustodian diff -f new.yaml", 1, reset_inputs)
    (runner.home / "objects.yaml").write_text(
        runner.wait_for_exit(runner.start_command("kustodian", "build", "-f", "new.yaml")).stdout
    )
    kubectl_diff = "kubectl diff --server-side --force-conflicts -f objects.yaml"
    yield "`kubectl diff` of the rendered objects, for comparison", measure_median(runner, kubectl_diff, 1)
    yield "`status NAME`", measure_median(runner, "kustodian status app")


def measure_status_commands(
    runner: CliRunner, set_pending_plan: Callable[[], object]
) -> Iterator[tuple[str, float]]:
    """Yield the label and seconds of each command that lists or patches builds."""
    yield "`status`", measure_median(runner, "kustodian status")
    yield "`status -o json`", measure_median(runner, "kustodian status -o json")
    yield "`kubectl get kb`, for comparison", measure_median(runner, "kubectl get kb")
    yield "`approve`", measure_median(runner, "kustodian approve build-0 --yes", 0, set_pending_plan)
    yield "`suspend`", measure_median(runner, "kustodian suspend build-0")
    yield "`resume`", measure_median(runner, "kustodian resume build-0")


async def copy_build(harness: Harness, tenant: Tenant, template: KubeObject, copy_count: int) -> None:
    """Create `copy_count` unserved builds with the status of `template` and a full history."""
    status = template["status"] | {"history": template["status"]["history"][:1] * 10, "observedGeneration": 1}

    async def create_copy(index: int) -> None:
        build = template | {
            "metadata": {"name": f"build-{index}", "namespace": tenant.name},
            "status": status,
        }
        await harness.client.apply(BUILDS, build, manager="benchmark")
        await harness.client.apply(BUILDS, build, manager="kustodian", subresource="status")

    await asyncio.gather(*map(create_copy, range(copy_count)))


def set_awaiting_approval(tenant: Tenant) -> None:
    """Patch the status of `build-0` of `tenant` with a new pending plan."""
    ready = {"type": "Ready", "status": "False", "reason": "AwaitingApproval"}
    status = {"conditions": [ready], "plan": {"id": str(time.time_ns())}}
    tenant.run_kubectl(
        "patch", "kb/build-0", "--subresource=status", "--type=merge", "-p", json.dumps({"status": status})
    )


def print_columns(headings: list[str], columns: list[dict[str, float]]) -> None:
    print_header("Command", *headings)
    for label in columns[0]:
        print_row(label, *(format_duration(column[label]) for column in columns))


async def main() -> None:
    async with open_harness() as harness:

        def create_runner(tenant: Tenant) -> CliRunner:
            return CliRunner(
                harness.directory / tenant.name, tenant.write_deployer_kubeconfig(harness.directory)
            )

        print_columns(["Time"], [dict(measure_startup_commands(create_runner(harness.create_tenant())))])

        with harness.create_operator() as operator:
            deployed = [
                (harness.create_tenant(operator), harness.create_repository(count)) for count in APP_COUNTS
            ]
            await harness.deploy(
                [
                    build
                    for tenant, repository in deployed
                    for build in make_overlay_builds(tenant, repository)
                ]
            )
        columns = [
            dict(measure_object_commands(create_runner(tenant), tenant, repository))
            for tenant, repository in deployed
        ]
        print_columns([f"{count * 4:,} objects" for count in APP_COUNTS], columns)

        template, columns = deployed[0][0].get_build("app").get(), []
        for count in BUILD_COUNTS:
            tenant = harness.create_tenant()
            await copy_build(harness, tenant, template, count)
            columns.append(
                dict(measure_status_commands(create_runner(tenant), partial(set_awaiting_approval, tenant)))
            )
        print_columns([f"{count:,} in the namespace" for count in BUILD_COUNTS], columns)


if __name__ == "__main__":
    asyncio.run(main())
