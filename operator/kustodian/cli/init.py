"""`kustodian init`: runs scaffold patterns in the current directory."""

import argparse

from kustodian.cli.terminal import print_json, print_line


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `init` to `parser`."""
    parser.add_argument(
        "--pattern",
        metavar="NAME",
        action="extend",
        type=lambda names: names.split(","),
        help="app (the default), addon, cluster, tenant, plugin, an installed pattern, or the path of one; "
        "repeat the flag or separate names with commas to run several in order",
    )
    parser.add_argument(
        "--name",
        dest="settings",
        metavar="NAME",
        action="append",
        type=lambda name: _parse_setting(f"name={name}"),
        help="the name of the application, add-on, tenant or plugin (default: the directory name)",
    )
    parser.add_argument(
        "--set",
        dest="settings",
        metavar="OPTION=VALUE",
        action="append",
        type=_parse_setting,
        help="set an option of a pattern; may be repeated. app, addon and cluster take url, ref, folder and "
        "git_secret; app also image, environments, tracked and recipients; addon image, version and channel; "
        "cluster root_namespace and ci; tenant takes developers, repository, path and git_secret; "
        "plugin takes group and kind",
    )
    parser.add_argument("--dry-run", action="store_true", help="list the files without writing them")
    parser.add_argument("-o", "--output", choices=("text", "json"), default="text")


def run(arguments: argparse.Namespace) -> int:
    """Run the patterns in `arguments.pattern`, and write the files that do not exist yet."""
    from pathlib import Path

    from kustodian.scaffold.pipeline import run_patterns
    from kustodian.scaffold.write import select_new_files, write_files

    directory = Path.cwd()
    state = run_patterns(arguments.pattern or ["app"], dict(arguments.settings or ()), directory)
    files = select_new_files(state.files, directory)
    if not arguments.dry_run:
        write_files(files, directory)
    if arguments.output == "json":
        print_json({"files": list(files), "nextSteps": state.next_steps})
        return 0
    for name in files:
        print_line("would create " if arguments.dry_run else "created ", name)
    if not files:
        print_line("There are no new files to write.")
    elif state.next_steps and not arguments.dry_run:
        print_line("\nNext:")
        for number, step in enumerate(state.next_steps, 1):
            print_line(f"  {number}. {step}")
    return 0


def _parse_setting(argument: str) -> tuple[str, str]:
    option, separator, value = argument.partition("=")
    if not option or not separator or not argument.isprintable():
        raise argparse.ArgumentTypeError(f"{argument!r} is not OPTION=VALUE on one line")
    return option, value
