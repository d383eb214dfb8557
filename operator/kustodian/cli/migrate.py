"""`kustodian migrate`: prints the manifests that replace the objects of Flux or Argo CD."""

import argparse
import sys
from typing import TYPE_CHECKING

from kustodian.cli.connection import add_cluster_arguments, run_with_client
from kustodian.cli.render_options import add_render_arguments, create_render_options
from kustodian.cli.terminal import format_count, print_stderr, show_progress
from kustodian.errors import KustodianError

if TYPE_CHECKING:
    from kustodian.migration.conversion import Conversion


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `migrate` to `parser`."""
    parser.add_argument(
        "-f",
        "--filename",
        dest="paths",
        metavar="PATH",
        action="append",
        help="a file, a directory, or - for standard input; may be repeated (default: the cluster)",
    )
    parser.add_argument("--pin", action="store_true", help="pin each build to the commit that is deployed")
    add_render_arguments(parser)
    add_cluster_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    """Print the manifests to stdout, and the findings and steps to stderr. Return 1 if there is a problem."""
    from kustodian.manifest.dump import dump_documents
    from kustodian.migration.handover import format_handover
    from kustodian.migration.inputs import read_cluster, read_files
    from kustodian.migration.objects import CONVERTED_KINDS
    from kustodian.migration.planner import plan_migration
    from kustodian.migration.repositories import Repositories

    if arguments.paths:
        objects, warnings = read_files(arguments.paths, arguments.namespace or "")
    else:
        objects, warnings = run_with_client(arguments, lambda client, _: read_cluster(client))
        objects = [
            item
            for item in objects
            if item.key.kind not in CONVERTED_KINDS or arguments.namespace in (None, item.key.namespace)
        ]
    for warning in warnings:
        _print_comment(f"Warning: {warning}")
    if not any(item.key.kind in CONVERTED_KINDS for item in objects):
        raise KustodianError(f"the input has nothing to convert; the kinds are {', '.join(CONVERTED_KINDS)}")
    with show_progress("Rendering"):
        migration = plan_migration(objects, Repositories(create_render_options(arguments)), arguments.pin)

    conversions = migration.conversions
    manifests = [conversion.manifest for conversion in conversions if conversion.manifest]
    sys.stdout.buffer.write(dump_documents([*migration.prerequisites, *manifests]))
    for line in format_handover(migration):
        print_stderr(line)
    _print_findings(conversions)
    return int(any(conversion.problems for conversion in conversions))


def _print_findings(conversions: list[Conversion]) -> None:
    """Print the notes, the problems and a count of `conversions`. Objects with an equal note share a line."""
    objects_by_note: dict[str, list[str]] = {}
    for conversion in conversions:
        for field, message in conversion.notes:
            objects_by_note.setdefault(f"{field}: {message}", []).append(str(conversion.origin.key))
    for note, objects in objects_by_note.items():
        _print_comment(f"Note: {', '.join(objects)}: {note}")
    for conversion in conversions:
        for field, message in conversion.problems:
            _print_comment(f"Problem: {conversion.origin.key}: {field}: {message}")
    complete_count = sum(not conversion.problems for conversion in conversions)
    _print_comment(
        f"Converted {complete_count} of {format_count(len(conversions), 'object')} without a problem."
    )


def _print_comment(text: str) -> None:
    """Print `text` as a shell comment, so that all of standard error is a script."""
    print_stderr("# " + text.replace("\n", "\n# "))
