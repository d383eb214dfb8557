"""`kustodian diff`: compares builds with the cluster, with a commit, or with earlier build files."""

import argparse
import sys
from functools import partial
from typing import TYPE_CHECKING

from kustodian.cli.connection import add_cluster_arguments, run_with_client
from kustodian.cli.render_options import add_render_arguments, create_render_options
from kustodian.cli.terminal import format_count, show_progress
from kustodian.errors import KustodianError

if TYPE_CHECKING:
    from kustodian.api.build import KustomizeBuild
    from kustodian.api.names import NamespacedName
    from kustodian.diff.report import DiffReport
    from kustodian.diff.target import DiffTarget
    from kustodian.kube.client import Client


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `diff` to `parser`."""
    parser.epilog = "The exit code is 0 if there are no differences, 1 if there are any, and 2 on an error."
    parser.add_argument(
        "-f",
        "--filename",
        metavar="FILE",
        action="append",
        required=True,
        help="a file or directory with KustomizeBuilds, or - for standard input; may be repeated",
    )
    parser.add_argument(
        "--to",
        dest="target",
        metavar="REF_OR_DIRECTORY",
        help="render this commit, branch, tag or work tree instead of the commit of each build",
    )
    parser.add_argument(
        "--from",
        dest="base_commit",
        metavar="COMMIT",
        help="compare with the render of this commit, branch or tag instead of a cluster",
    )
    parser.add_argument(
        "--from-file",
        metavar="FILE",
        help="compare with an earlier version of the builds instead of a cluster",
    )
    parser.add_argument("-o", "--output", choices=("text", "markdown", "json"), default="text")
    add_cluster_arguments(parser)
    add_render_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    """Print the differences of the builds in `arguments.filename`. Return 1 if there are any."""
    from kustodian.cli.diff_view import PRINTERS
    from kustodian.cli.input_files import find_build_files
    from kustodian.diff.report import DiffAction, omit_unchanged_reports
    from kustodian.diff.target import open_target
    from kustodian.render.local import read_builds

    baselines = arguments.base_commit, arguments.from_file
    if "" in baselines or all(baselines):
        raise KustodianError("specify either --from COMMIT or --from-file FILE, with a non-empty value")
    if arguments.target == "":
        raise KustodianError("--to needs a commit, a branch, a tag or a directory")
    builds = [(path, build) for path in find_build_files(arguments.filename) for build in read_builds(path)]
    if not builds:
        raise KustodianError(f"there is no KustomizeBuild in {', '.join(arguments.filename)}")
    for path, build in builds:
        if arguments.namespace and build.metadata.namespace not in ("", arguments.namespace):
            raise KustodianError(f'{build.key} is not in the namespace "{arguments.namespace}"', file=path)

    with open_target(arguments.target) as target:
        reports = _compute_reports(arguments, builds, target)
    PRINTERS[arguments.output](omit_unchanged_reports([target.label_report(report) for report in reports]))

    actions = [difference.action for report in reports for difference in report.differences]
    if invalid_count := actions.count(DiffAction.INVALID):
        raise KustodianError(f"{format_count(invalid_count, 'object')} cannot be applied")
    return 1 if set(actions) - {DiffAction.SKIP} else 0


def _compute_reports(
    arguments: argparse.Namespace, builds: list[tuple[str, KustomizeBuild]], target: DiffTarget
) -> list[DiffReport]:
    from kustodian.kube.kubeconfig import MissingKubeconfigError

    if not arguments.base_commit and not arguments.from_file:
        try:
            return run_with_client(arguments, partial(_diff_live, arguments, builds, target))
        except MissingKubeconfigError:
            if not arguments.target:
                raise
            print("There is no kubeconfig: comparing with each build's own commit or ref.", file=sys.stderr)
    with show_progress("Rendering"):
        return _diff_offline(arguments, builds, target)


def _diff_offline(
    arguments: argparse.Namespace, builds: list[tuple[str, KustomizeBuild]], target: DiffTarget
) -> list[DiffReport]:
    from kustodian.cli.input_files import find_build_files
    from kustodian.diff.offline import diff_build_inputs
    from kustodian.diff.target import DiffTarget
    from kustodian.render.local import read_builds

    old_builds = builds
    if arguments.from_file:
        old_builds = [
            (path, build)
            for path in find_build_files([arguments.from_file])
            for build in read_builds(path, required=False)
            # A build with a placeholder was never pinned, so it has deployed nothing.
            if set(build.spec.source.commit) != {"0"}
        ]
    namespace = arguments.namespace or "default"
    old_inputs, new_inputs = (
        side_target.create_inputs(
            [(path, _apply_default_namespace(build, namespace)) for path, build in side_builds]
        )
        for side_target, side_builds in ((DiffTarget(arguments.base_commit), old_builds), (target, builds))
    )
    options, reports = create_render_options(arguments), []
    visited_keys: set[NamespacedName] = set()
    # A build that inherits its commit is compared as a child, if its parent is among the inputs.
    child_keys = {item.build.key for item in (*old_inputs, *new_inputs) if item.needs_parent}
    for is_child in (False, True):
        old, new = (
            [item for item in inputs if (item.build.key in child_keys) == is_child]
            for inputs in (old_inputs, new_inputs)
        )
        reports += diff_build_inputs(old, new, options, visited_keys)
    return reports


async def _diff_live(
    arguments: argparse.Namespace,
    builds: list[tuple[str, KustomizeBuild]],
    target: DiffTarget,
    client: Client,
    namespace: str,
) -> list[DiffReport]:
    from kustodian.diff.live_tree import diff_live_builds

    with show_progress("Comparing with the cluster"):
        inputs = target.create_inputs(
            [(path, _apply_default_namespace(build, namespace)) for path, build in builds]
        )
        return await diff_live_builds(client, inputs, create_render_options(arguments))


def _apply_default_namespace(build: KustomizeBuild, namespace: str) -> KustomizeBuild:
    """Return a copy of `build` that is in `namespace` unless it specifies its own."""
    metadata = build.metadata.model_copy(update={"namespace": build.metadata.namespace or namespace})
    return build.model_copy(update={"metadata": metadata})
