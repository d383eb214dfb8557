"""`kustodian approve`: shows the pending plan of a build, and approves it."""

import argparse
from functools import partial
from typing import TYPE_CHECKING

from kustodian.cli.connection import add_cluster_arguments, run_with_client
from kustodian.errors import KustodianError

if TYPE_CHECKING:
    from kustodian.api.build import KustomizeBuild
    from kustodian.kube.client import Client

_PLAN_TIMEOUT_SECONDS = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `approve` to `parser`."""
    parser.add_argument("build", metavar="NAME")
    parser.add_argument("-y", "--yes", action="store_true", help="do not prompt for confirmation")
    parser.add_argument("--plan", metavar="ID", help="approve only if the pending plan has this ID")
    parser.add_argument("-o", "--output", choices=("text", "json"), default="text")
    add_cluster_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    """Print the pending plan of `arguments.build`, and approve it after confirmation."""
    import sys
    from contextlib import redirect_stdout

    from kustodian.api.readiness import summarize_build
    from kustodian.builds.actions import approve_plan
    from kustodian.builds.queries import get_pending_plan
    from kustodian.builds.views import serialize_build_key
    from kustodian.cli.build_view import print_plan
    from kustodian.cli.terminal import print_json, print_line, prompt_confirmation

    build = run_with_client(arguments, partial(_wait_for_plan, arguments.build))
    plan = get_pending_plan(build)
    if arguments.plan not in (None, plan.id):
        raise KustodianError(f"the pending plan of {build.key} is {plan.id}, not {arguments.plan}")
    with redirect_stdout(sys.stderr if arguments.output == "json" else sys.stdout):
        print_line(f"{build.key} at {build.spec.source.commit}\n  {summarize_build(build).message}\n")
        print_plan(plan)
        print_line()
        if not arguments.yes and not prompt_confirmation("Apply this plan?"):
            raise KustodianError("not approved; answer yes, or pass --yes")
    run_with_client(arguments, lambda client, _: approve_plan(client, build))
    if arguments.output == "json":
        print_json(serialize_build_key(build.key) | {"approved": plan.to_api_dict()})
    else:
        command = f"kustodian status {build.key.name} -n {build.key.namespace} --watch"
        print_line(f"Approved. Watch the rollout with: {command}")
    return 0


async def _wait_for_plan(name: str, client: Client, namespace: str) -> KustomizeBuild:
    """Return the build `name`. If its spec was just applied, first wait for the operator to plan it."""
    import asyncio
    from contextlib import suppress

    from kustodian.api.readiness import PENDING_REASON, summarize_build
    from kustodian.builds.queries import get_build, watch_until_finished
    from kustodian.cli.terminal import show_progress

    build = await get_build(client, namespace, name)
    if summarize_build(build).reason == PENDING_REASON:
        with show_progress("Waiting for the operator's plan"), suppress(TimeoutError):
            async with asyncio.timeout(_PLAN_TIMEOUT_SECONDS):
                async for latest in watch_until_finished(client, [build]):
                    build = latest
    return build
