"""`kustodian pin`: updates commits and pins. It resolves all builds first, so a failure changes no file."""

import argparse
from collections.abc import Callable
from typing import TYPE_CHECKING

from kustodian.cli.render_options import add_render_arguments, create_render_options
from kustodian.cli.terminal import (
    Style,
    Styled,
    abbreviate_digest,
    print_json,
    print_line,
    print_stderr,
    show_progress,
)
from kustodian.errors import KustodianError

if TYPE_CHECKING:
    from kustodian.manifest.values import JsonObject
    from kustodian.pinning.build_file import BuildDocument, BuildFile
    from kustodian.pinning.updater import PinUpdate, PinUpdater
    from kustodian.source.remotes.history import CommitInfo


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `pin` to `parser`."""
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="edited in place; a directory is searched for builds"
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--ref", help="the branch, tag or commit to update to (default: spec.source.ref)")
    mode.add_argument(
        "--from", dest="source_file", metavar="FILE", help="promote: copy the commit and pins of this build"
    )
    mode.add_argument(
        "--check", action="store_true", help="modify no file, and fail if any input is unpinned"
    )
    parser.add_argument(
        "--keep-pins", action="store_true", help="do not update existing pins of remote inputs"
    )
    parser.add_argument("--name", action="append", help="only the build with this name; may be repeated")
    parser.add_argument("-o", "--output", choices=("text", "json"), default="text")
    add_render_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    """Update, promote or check the builds in `arguments.files`."""
    from kustodian.pinning.updater import PinUpdater

    # An unset variable in a script must not select the default ref.
    if "" in (arguments.ref, arguments.source_file):
        raise KustodianError(f"{'--ref' if arguments.ref == '' else '--from'} is empty")
    files, updater = _load_build_files(arguments.files), PinUpdater(create_render_options(arguments))
    builds = [build for file in files for build in file.builds]
    for name in arguments.name or ():
        if all(build.name != name for build in builds):
            raise KustodianError(f'there is no build "{name}" in {", ".join(arguments.files)}')
    builds = [build for build in builds if not arguments.name or build.name in arguments.name]
    # A commit would stop a build from following its ref, so only one that is named or alone gets one.
    if arguments.check or (len(builds) > 1 and not arguments.name):
        for build in builds:
            if build.is_following_ref:
                print_stderr(f"{_format_title(build)}: skipped, because it has spec.track and no commit")
        builds = [build for build in builds if not build.is_following_ref]
    if arguments.check:
        return _check_pins(updater, builds, arguments.output)

    if arguments.source_file:
        source_builds = [
            build for file in _load_build_files([arguments.source_file]) for build in file.builds
        ]
        updates = _resolve_builds(builds, lambda build: updater.promote_build(build, source_builds))
    else:
        updates = _resolve_builds(
            builds, lambda build: updater.update_to_ref(build, arguments.ref, keep_pins=arguments.keep_pins)
        )
    for update in updates:
        with update.build.add_error_context():
            update.build.set_pins(update.commit, update.pins)
    for file in files:
        file.verify_edits()
    for file in files:
        file.save()

    if arguments.output == "json":
        print_json({"items": list(map(_serialize_update, updates))})
    for update in updates:
        if arguments.output == "text":
            _print_update(update)
        if update.warning:
            print_stderr(f"Warning: {_format_title(update.build)}: {update.warning}")
    return 0


def _load_build_files(paths: list[str]) -> list[BuildFile]:
    """Load the files in `paths`. Only one must contain a build, because a glob may match other manifests."""
    from kustodian.cli.input_files import find_build_files
    from kustodian.pinning.build_file import BuildFile

    files = [BuildFile(path) for path in find_build_files(paths)]
    if not any(file.builds for file in files):
        raise KustodianError(f"there is no KustomizeBuild in {', '.join(paths)}")
    return files


def _resolve_builds[T](builds: list[BuildDocument], resolve: Callable[[BuildDocument], T]) -> list[T]:
    """Call `resolve` on each of `builds`, showing progress and adding the build's location to errors."""
    results = []
    for build in builds:
        with show_progress(f"Resolving {_format_title(build)}"), build.add_error_context():
            results.append(resolve(build))
    return results


def _check_pins(updater: PinUpdater, builds: list[BuildDocument], output_format: str) -> int:
    """Print the unpinned inputs of `builds`, and raise KustodianError if there are any."""
    results = list(zip(builds, _resolve_builds(builds, updater.find_unpinned_inputs), strict=True))
    if output_format == "json":
        print_json(
            {"items": [_serialize_location(build) | {"unpinned": inputs} for build, inputs in results]}
        )
    else:
        for build, inputs in results:
            for description in inputs:
                print_line(f"{_format_title(build)}: ", Styled(f"{description} is not pinned", Style.RED))
            if not inputs:
                print_line(f"{_format_title(build)}: all inputs are pinned")
    if any(inputs for _, inputs in results):
        raise KustodianError("some inputs are not pinned; run `kustodian pin`")
    return 0


def _print_update(update: PinUpdate) -> None:
    from kustodian.pinning.updater import format_pin_input

    build, history, title = update.build, update.history, Styled(_format_title(update.build), Style.BOLD)
    if build.commit == update.commit:
        print_line(title, f": stays at {abbreviate_digest(update.commit)}")
    else:
        old_commit = abbreviate_digest(build.commit) if build.is_pinned else "unpinned"
        print_line(title, f": {old_commit} -> {abbreviate_digest(update.commit)}")
    if history:
        for sign, style, commits in (("+", Style.GREEN, history.added), ("-", Style.RED, history.removed)):
            for info in commits:
                label = Styled(f"{sign} {abbreviate_digest(info.commit)}", style)
                print_line(
                    "  ", label, f" {info.subject} ", Styled(f"({info.author}, {info.date})", Style.FAINT)
                )
        if history.has_more:
            print_line("  and more")
    elif build.is_pinned and not update.warning:
        print_line("  the commits between the two could not be fetched")
    for old_pin, new_pin in update.pin_changes:
        before, after = (
            abbreviate_digest(pin.get("commit") or pin.get("sha256")) if pin else ""
            for pin in (old_pin, new_pin)
        )
        change = f"{before or 'unpinned'} -> {after}" if new_pin else "no longer used"
        print_line(f"  {format_pin_input(new_pin or old_pin or {})}: ", change)


def _serialize_update(update: PinUpdate) -> JsonObject:
    build, history = update.build, update.history
    return _serialize_location(build) | {
        "from": build.commit if build.is_pinned else None,
        "to": update.commit,
        "changed": build.commit != update.commit or bool(update.pin_changes),
        "added": list(map(_serialize_commit, history.added)) if history else [],
        "removed": list(map(_serialize_commit, history.removed)) if history else [],
        "more": bool(history and history.has_more),
        "pins": [pin.to_api_dict() for pin in update.pins],
    }


def _serialize_commit(info: CommitInfo) -> JsonObject:
    return {"commit": info.commit, "author": info.author, "date": info.date, "subject": info.subject}


def _serialize_location(build: BuildDocument) -> JsonObject:
    return {"file": build.file, "namespace": build.namespace, "name": build.name}


def _format_title(build: BuildDocument) -> str:
    return f"{build.file}: {build.name}"
