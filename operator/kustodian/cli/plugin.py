"""`kustodian plugin`: manages the plugin directory, and runs a Python plugin for upstream kustomize."""

import argparse
import sys
from typing import TYPE_CHECKING

from kustodian.cli.terminal import (
    abbreviate_digest,
    print_json,
    print_line,
    print_stderr,
    print_table,
    show_progress,
)

if TYPE_CHECKING:
    from kustodian.plugins.install.installer import InstalledPlugin

_FORCE_HELP = "even if its directory was created or modified manually"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the subcommands of `plugin` to `parser`."""
    subparsers = parser.add_subparsers(required=True)

    install_parser = subparsers.add_parser(
        "install", help="install the plugins in a directory, an archive or a commit"
    )
    install_parser.add_argument(
        "source", help="a directory, a tar or zip file or its URL, or GIT-URL[//path]?ref=COMMIT"
    )
    install_parser.add_argument("--sha256", default="", help="the expected SHA-256 digest of the archive")
    install_parser.add_argument("--force", action="store_true", help=f"replace a plugin {_FORCE_HELP}")
    install_parser.set_defaults(handler=_run_install)

    list_parser = subparsers.add_parser("list", help="list the installed plugins")
    list_parser.set_defaults(handler=_run_list)

    remove_parser = subparsers.add_parser("remove", help="remove a plugin")
    remove_parser.add_argument("name", help="GROUP/VERSION/KIND, or only KIND")
    remove_parser.add_argument("--force", action="store_true", help=f"remove it {_FORCE_HELP}")
    remove_parser.set_defaults(handler=_run_remove)

    for subparser in (install_parser, list_parser, remove_parser):
        subparser.add_argument("-o", "--output", choices=("text", "json"), default="text")

    run_parser = subparsers.add_parser("run", help="run a Python plugin as an exec plugin or a KRM function")
    run_parser.add_argument("file", help="the plugin's source file")
    run_parser.add_argument(
        "config",
        nargs="?",
        help="the plugin's configuration file; if omitted, a ResourceList is read from standard input",
    )
    run_parser.set_defaults(handler=_run_plugin)


def run(arguments: argparse.Namespace) -> int:
    """Run the subcommand that `arguments` select."""
    arguments.handler(arguments)
    return 0


def _run_install(arguments: argparse.Namespace) -> None:
    from kustodian.plugins.install.installer import install_plugins

    with show_progress("Installing"):
        installed = install_plugins(arguments.source, sha256=arguments.sha256, force=arguments.force)
    if arguments.output == "json":
        _print_plugins_json(installed)
        return
    for plugin in installed:
        print_line(f"Installed {plugin.name} ({plugin.digest}) in {plugin.directory}")


def _run_list(arguments: argparse.Namespace) -> None:
    from kustodian.plugins.install.installer import list_installed_plugins

    plugins = list_installed_plugins()
    if arguments.output == "json":
        _print_plugins_json(plugins)
    elif plugins:
        rows = [
            (
                plugin.name,
                abbreviate_digest(plugin.version) if plugin.directory else plugin.version,
                plugin.digest[:19] + (" (modified)" if plugin.is_modified else ""),
                plugin.source or plugin.directory,
            )
            for plugin in plugins
        ]
        print_table([("NAME", "VERSION", "DIGEST", "SOURCE"), *rows])
    else:
        print_stderr("No plugins are installed.")


def _run_remove(arguments: argparse.Namespace) -> None:
    from kustodian.plugins.install.installer import remove_plugin

    plugin = remove_plugin(arguments.name, force=arguments.force)
    if arguments.output == "json":
        _print_plugins_json([plugin])
    else:
        print_line(f"Removed {plugin.name} from {plugin.directory}")


def _print_plugins_json(plugins: list[InstalledPlugin]) -> None:
    print_json({"items": [plugin.to_json_dict() for plugin in plugins]})


def _run_plugin(arguments: argparse.Namespace) -> None:
    from kustodian.plugins.exec_adapter import run_as_exec_plugin

    sys.stdout.buffer.write(run_as_exec_plugin(arguments.file, arguments.config, sys.stdin.buffer.read()))
