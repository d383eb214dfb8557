"""kubectl's flags that select a cluster and a namespace, and the client that they configure."""

import argparse
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kustodian.kube.client import Client


def add_cluster_arguments(
    parser: argparse.ArgumentParser, *, all_namespaces: bool = False, multiple_contexts: bool = False
) -> None:
    """Add the cluster flags to `parser`, including `-A` if `all_namespaces` is set.

    With `multiple_contexts`, `--context` may be repeated, and is stored in the list `contexts`.
    """
    group = parser.add_argument_group("cluster")
    group.add_argument("-n", "--namespace", help="default: the namespace of the context")
    if all_namespaces:
        group.add_argument("-A", "--all-namespaces", action="store_true", help="search all namespaces")
    if multiple_contexts:
        group.add_argument(
            "--context",
            dest="contexts",
            metavar="CONTEXT",
            action="append",
            default=[],
            help="the kubeconfig context to use; may be repeated",
        )
    else:
        group.add_argument("--context", help="the kubeconfig context to use")
    group.add_argument("--kubeconfig", metavar="FILE", help="default: $KUBECONFIG, or ~/.kube/config")


def run_with_client[T](arguments: argparse.Namespace, callback: Callable[[Client, str], Awaitable[T]]) -> T:
    """Run `callback` with the client and the namespace that `arguments` select. `-A` makes it empty."""
    import asyncio

    return asyncio.run(call_with_client(arguments, arguments.context, callback))


async def call_with_client[T](
    arguments: argparse.Namespace, context: str | None, callback: Callable[[Client, str], Awaitable[T]]
) -> T:
    """Call `callback` with a client for `context`, and with the namespace that `arguments` select in it."""
    from kustodian.kube.cluster import connect_cluster

    async with connect_cluster(context, arguments.kubeconfig) as client:
        all_namespaces = getattr(arguments, "all_namespaces", False)
        return await callback(client, "" if all_namespaces else arguments.namespace or client.namespace)
