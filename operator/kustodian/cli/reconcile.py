"""`kustodian reconcile`: polls and reconciles a build now, and waits for the result."""

import argparse
import sys
from contextlib import redirect_stdout
from functools import partial
from typing import TYPE_CHECKING

from kustodian.cli.connection import add_cluster_arguments, run_with_client

if TYPE_CHECKING:
    from kustodian.kube.client import Client


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `reconcile` to `parser`."""
    parser.add_argument("build", metavar="NAME")
    parser.add_argument(
        "--timeout", metavar="DURATION", help="how long to wait, such as 5m (default: no limit)"
    )
    parser.add_argument("-o", "--output", choices=("text", "json"), default="text")
    add_cluster_arguments(parser, all_namespaces=True)


def run(arguments: argparse.Namespace) -> int:
    """Reconcile the build that `arguments` name. Return 1 unless it is Ready and its head has not failed."""
    return run_with_client(arguments, partial(_reconcile, arguments))


async def _reconcile(arguments: argparse.Namespace, client: Client, namespace: str) -> int:
    from kustodian.api.tracking import FAILURE_REASONS, get_tracking_condition
    from kustodian.builds.pin_actions import request_reconcile
    from kustodian.builds.queries import get_build
    from kustodian.builds.views import serialize_build_summary
    from kustodian.cli.terminal import print_json, print_line
    from kustodian.cli.watch import watch_rollout

    is_json = arguments.output == "json"
    build = await request_reconcile(client, await get_build(client, namespace, arguments.build))
    with redirect_stdout(sys.stderr if is_json else sys.stdout):
        (build,), is_ready = await watch_rollout(client, [build], arguments.timeout)
    tracking = get_tracking_condition(build)
    if is_json:
        print_json(serialize_build_summary(build))
    elif tracking and tracking.status != "True":
        print_line(f"{build.key} is not up to date: {tracking.reason}")
        for line in tracking.message.splitlines():
            print_line(f"  {line}")
    return 0 if is_ready and not (tracking and tracking.reason in FAILURE_REASONS) else 1
