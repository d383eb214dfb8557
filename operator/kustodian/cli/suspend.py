"""`kustodian suspend`: sets `spec.suspend` on builds. `resume` uses the same code to clear it."""

import argparse
from functools import partial
from typing import TYPE_CHECKING

from kustodian.cli.connection import add_cluster_arguments, run_with_client
from kustodian.errors import KustodianError

if TYPE_CHECKING:
    from kustodian.kube.client import Client


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `suspend` and `resume` to `parser`."""
    parser.add_argument("builds", nargs="*", metavar="NAME")
    parser.add_argument("--all", action="store_true", help="all builds in the namespace")
    parser.add_argument("-l", "--selector", default="", help="the builds that match this label selector")
    parser.add_argument("-o", "--output", choices=("text", "json"), default="text")
    add_cluster_arguments(parser, all_namespaces=True)


def run(arguments: argparse.Namespace, suspended: bool = True) -> int:
    """Set `spec.suspend` to `suspended` on the builds that `arguments` select. Return 1 on any failure."""
    if bool(arguments.builds) == bool(arguments.all or arguments.selector):
        raise KustodianError("either name the builds, or select them with --all or --selector")
    return run_with_client(arguments, partial(_patch_builds, arguments, suspended))


async def _patch_builds(
    arguments: argparse.Namespace, suspended: bool, client: Client, namespace: str
) -> int:
    import asyncio

    from kustodian.api.tracking import is_pinned_manually
    from kustodian.builds.actions import set_suspended
    from kustodian.builds.pin_actions import resume_build
    from kustodian.builds.queries import get_build, list_builds
    from kustodian.builds.views import serialize_build_key
    from kustodian.cli.terminal import print_json, print_line, print_stderr

    builds = [await get_build(client, namespace, name) for name in dict.fromkeys(arguments.builds)]
    if not (builds := builds or await list_builds(client, namespace, arguments.selector)):
        raise KustodianError("no build matches")
    # During an incident, one failed patch must not prevent the other builds from being suspended.
    patches = (
        set_suspended(client, build, True) if suspended else resume_build(client, build) for build in builds
    )
    errors = await asyncio.gather(*patches, return_exceptions=True)
    patched_builds = [build for build, error in zip(builds, errors, strict=True) if error is None]
    if arguments.output == "json":
        items = [serialize_build_key(build.key) | {"suspended": suspended} for build in patched_builds]
        print_json({"items": items})
    else:
        for build in patched_builds:
            if not suspended and is_pinned_manually(build):
                print_line(f"{build.key} resumed; its commit is no longer pinned manually")
            elif build.spec.suspend == suspended:
                print_line(f"{build.key} was {'already' if suspended else 'not'} suspended")
            else:
                print_line(f"{build.key} {'suspended' if suspended else 'resumed'}")
    for build, error in zip(builds, errors, strict=True):
        if error:
            print_stderr(f"Error: {build.key}: {error}")
    return 0 if len(patched_builds) == len(builds) else 1
