"""`kustodian rollback`: pins an earlier commit until `kustodian resume`."""

import argparse
from functools import partial
from typing import TYPE_CHECKING

from kustodian.cli.connection import add_cluster_arguments, run_with_client

if TYPE_CHECKING:
    from kustodian.kube.client import Client


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `rollback` to `parser`."""
    parser.add_argument("build", metavar="NAME")
    parser.add_argument("--to", default="", metavar="COMMIT", help="default: the previous healthy commit")
    parser.add_argument("-o", "--output", choices=("text", "json"), default="text")
    add_cluster_arguments(parser, all_namespaces=True)


def run(arguments: argparse.Namespace) -> int:
    """Roll back the build that `arguments` name."""
    return run_with_client(arguments, partial(_roll_back, arguments))


async def _roll_back(arguments: argparse.Namespace, client: Client, namespace: str) -> int:
    from kustodian.builds.pin_actions import roll_back_build
    from kustodian.builds.queries import get_build
    from kustodian.builds.views import serialize_build_key
    from kustodian.cli.terminal import abbreviate_digest, print_json, print_line, print_stderr

    build = await get_build(client, namespace, arguments.build)
    old_commit, commit = build.spec.source.commit, await roll_back_build(client, build, arguments.to)
    if arguments.output == "json":
        print_json(serialize_build_key(build.key) | {"from": old_commit or None, "to": commit})
    else:
        operands = f"-n {build.key.namespace} {build.key.name}"
        print_line(
            f"{build.key}: {abbreviate_digest(old_commit) or 'unpinned'} -> {abbreviate_digest(commit)}"
        )
        print_line(f"Watch the rollout with `kustodian status --watch {operands}`.")
        print_line(f"`spec.track` and parent builds leave this commit until `kustodian resume {operands}`.")
    if build.spec.suspend:
        print_stderr("Warning: the build is suspended; set spec.suspend to false to deploy the commit")
    return 0
