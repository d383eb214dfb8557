"""`kustodian status`: lists builds, or shows the details of one."""

import argparse
import sys
from contextlib import redirect_stdout
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from kustodian.cli.connection import add_cluster_arguments, call_with_client
from kustodian.errors import KustodianError

if TYPE_CHECKING:
    from kustodian.api.build import KustomizeBuild
    from kustodian.builds.object_status import ObjectStatus
    from kustodian.kube.client import Client


class _ContextStatus(NamedTuple):
    """The result of the query in one kubeconfig context."""

    label: str
    """The name of the context, or an empty string if it is the only one."""
    namespace: str
    builds: list[KustomizeBuild]
    objects: list[ObjectStatus]
    is_successful: bool


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `status` to `parser`."""
    parser.add_argument("build", nargs="?", metavar="NAME", help="default: all builds in the namespace")
    parser.add_argument("-l", "--selector", default="", help="only the builds that match this label selector")
    parser.add_argument(
        "-w",
        "--watch",
        action="store_true",
        help="watch the rollout; exit with 0 once Ready, or 1 if it fails, needs approval or is suspended",
    )
    parser.add_argument("--timeout", metavar="DURATION", help="the timeout for --watch, such as 5m")
    parser.add_argument("-o", "--output", choices=("text", "wide", "json", "yaml"), default="text")
    add_cluster_arguments(parser, all_namespaces=True, multiple_contexts=True)


def run(arguments: argparse.Namespace) -> int:
    """Print the builds that `arguments` select. With `--watch`, return 1 unless all become Ready."""
    if arguments.build is not None and arguments.selector:
        raise KustodianError("specify a name or --selector, not both")
    if arguments.timeout and not arguments.watch:
        raise KustodianError("--timeout requires --watch")
    import asyncio

    return asyncio.run(_print_status(arguments))


async def _print_status(arguments: argparse.Namespace) -> int:
    import asyncio

    from kustodian.cli.errors import format_error
    from kustodian.cli.terminal import print_stderr

    contexts = list(dict.fromkeys(arguments.contexts)) or [""]
    has_several_contexts, is_structured = len(contexts) > 1, arguments.output in ("json", "yaml")

    async def query_context(context: str) -> _ContextStatus | None:
        label = context if has_several_contexts else ""
        try:
            return await call_with_client(arguments, context or None, partial(_read_status, arguments, label))
        except KustodianError as error:
            if not has_several_contexts:
                raise
            print_stderr(f'Error in the context "{context}": {format_error(error)}')
            return None

    with redirect_stdout(sys.stderr if is_structured else sys.stdout):
        results = await asyncio.gather(*map(query_context, contexts))
    statuses = [status for status in results if status]
    if is_structured:
        _print_document(arguments, statuses, has_several_contexts)
    elif statuses:
        _print_text(arguments, statuses)
    return 0 if all(status and status.is_successful for status in results) else 1


async def _read_status(
    arguments: argparse.Namespace, label: str, client: Client, namespace: str
) -> _ContextStatus:
    from kustodian.builds.object_status import list_object_statuses
    from kustodian.builds.queries import get_build, list_builds
    from kustodian.cli.watch import watch_rollout

    is_ready = True
    if arguments.build is None:
        builds = await list_builds(client, namespace, arguments.selector)
    else:
        builds = [await get_build(client, namespace, arguments.build)]
    if arguments.watch:
        builds, is_ready = await watch_rollout(client, builds, arguments.timeout, label=label)
    objects = [] if arguments.build is None else await list_object_statuses(client, builds[0])
    return _ContextStatus(label, namespace, builds, objects, is_ready)


def _print_document(
    arguments: argparse.Namespace, statuses: list[_ContextStatus], has_several_contexts: bool
) -> None:
    from kustodian.builds.views import serialize_build_details, serialize_build_summary
    from kustodian.cli.terminal import print_json
    from kustodian.manifest.dump import dump_documents

    is_list = arguments.build is None
    items = [
        ({"context": status.label} if status.label else {})
        | (serialize_build_summary(build) if is_list else serialize_build_details(build, status.objects))
        for status in statuses
        for build in status.builds
    ]
    document = {"items": items} if is_list or has_several_contexts else items[0]
    if arguments.output == "json":
        print_json(document)
    else:
        import orjson

        # The round trip replaces enumerations with their values.
        print(dump_documents([orjson.loads(orjson.dumps(document))]).decode(), end="")


def _print_text(arguments: argparse.Namespace, statuses: list[_ContextStatus]) -> None:
    from kustodian.cli.build_view import print_build_details, print_build_table
    from kustodian.cli.terminal import Style, Styled, print_line, print_stderr

    is_wide, namespaces = arguments.output == "wide", {status.namespace for status in statuses}
    namespace = namespaces.pop() if len(namespaces) == 1 else ""
    if arguments.build is not None:
        for index, status in enumerate(statuses):
            if status.label:
                print_line("\n" if index else "", Styled(f"Context {status.label}", Style.BOLD))
            print_build_details(status.builds[0], status.objects, is_wide=is_wide)
    elif builds := [(status.label, build) for status in statuses for build in status.builds]:
        print_build_table(builds, with_namespace=not namespace, is_wide=is_wide)
    else:
        print_stderr(f'No builds in the namespace "{namespace}".' if namespace else "No builds.")
