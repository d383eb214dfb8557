"""`kustodian dashboard`: serves the web page on loopback, with the user's own credentials."""

import argparse
import os

from kustodian.cli.connection import add_cluster_arguments
from kustodian.cli.render_options import add_render_arguments, create_render_options

# Pages fetch the repositories that other people's builds name, and nobody watches the terminal for a prompt.
_GIT_ENVIRONMENT = {
    "GIT_ALLOW_PROTOCOL": "https:http:ssh",
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `dashboard` to `parser`."""
    parser.epilog = (
        "Without --namespace it shows all namespaces, or that of the context if you may list no more."
    )
    parser.add_argument(
        "--listen",
        metavar="HOST:PORT",
        default="127.0.0.1:0",
        help="a loopback address; default: a free port",
    )
    parser.add_argument("--open", action="store_true", help="open the URL in the default browser")
    add_cluster_arguments(parser, all_namespaces=True, multiple_contexts=True)
    add_render_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    """Print the URL of the dashboard, and serve it until SIGINT or SIGTERM."""
    import asyncio
    import logging
    from contextlib import suppress

    # The page shows each watch that fails.
    logging.getLogger("kustodian.kube.informer").setLevel(logging.ERROR)
    os.environ.update(_GIT_ENVIRONMENT)
    with suppress(KeyboardInterrupt):
        asyncio.run(_serve_contexts(arguments))
    return 0


async def _serve_contexts(arguments: argparse.Namespace) -> None:
    import threading
    import webbrowser

    from kustodian.cli.terminal import print_stderr
    from kustodian.kube.kubeconfig import load_context
    from kustodian.web.fleet import Fleet
    from kustodian.web.security import parse_listen_address
    from kustodian.web.server import serve_dashboard

    def announce_url(url: str) -> None:
        print(url, flush=True)
        print_stderr(
            "Open this URL, and keep it private: it acts with your credentials. Press Ctrl-C to stop."
        )
        if arguments.open:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

    host, port = parse_listen_address(arguments.listen)
    names = (load_context(name, arguments.kubeconfig).name for name in arguments.contexts or [None])
    contexts = [name or "in-cluster" for name in names]
    namespace = "" if arguments.all_namespaces else arguments.namespace or ""
    fleet = Fleet(contexts, arguments.kubeconfig, namespace, create_render_options(arguments))
    await serve_dashboard(fleet, host, port, announce_url)
