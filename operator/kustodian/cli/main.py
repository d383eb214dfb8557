"""The entry point of `kustodian`: dispatches to the module of the requested command, and exits.

A small build takes less time than importing argparse and finalizing the interpreter, so this module defers
its imports and exits without finalization.
"""

import atexit
import gc
import os
import sys

# Each key is a module of this package that defines `add_arguments(parser)` and `run(arguments) -> exit code`.
COMMANDS = {
    "build": "render a kustomization, or render a KustomizeBuild as the operator would",
    "pin": "update a KustomizeBuild's commit, and pin its remote inputs",
    "diff": "show what a KustomizeBuild would create, change, delete and retain",
    "status": "list builds, or show the objects, plan and history of one",
    "health": "evaluate the health of objects in files, and try health checks",
    "dashboard": "serve a web page with all builds, on loopback and with your credentials",
    "approve": "show a build's pending plan, and approve it",
    "suspend": "stop applying, correcting drift and pruning for a build",
    "resume": "resume a build that is suspended, rolled back or pinned manually",
    "rollback": "pin a build's previous healthy commit, until it is resumed",
    "reconcile": "poll and reconcile a build now, and wait for the result",
    "init": "generate the files of a new application, add-on, cluster or plugin",
    "migrate": "print the manifests that replace the objects of Flux or Argo CD",
    "plugin": "install, list and remove plugins",
    "operator": "run the operator",
    "completion": "print the completion script for a shell",
    "version": "print the version",
}

_EXIT_INTERRUPTED, _EXIT_BROKEN_PIPE = 130, 141


def main() -> int:
    """Run the command in `sys.argv` as the whole process. Otherwise use `run_command_line`."""
    argv, exit_code = sys.argv[1:], 1

    # Registered first, so it runs after all other exit handlers, when only freeing memory remains.
    @atexit.register
    def exit_immediately() -> None:
        os._exit(exit_code)

    if argv[:1] == ["operator"]:
        atexit.unregister(exit_immediately)
    else:
        # Manifests contain no reference cycles, yet each garbage collection would traverse all of them.
        gc.set_threshold(1_000_000)
    exit_code = run_command_line(argv)
    return exit_code


def run_command_line(argv: list[str]) -> int:
    """Run the command line `argv`, and return its exit code. An error is printed without a traceback."""
    command = "help"
    try:
        command, argv = _split_command(argv)
        try:
            return _dispatch_command(command, argv)
        finally:
            sys.stdout.flush()
    except SystemExit as exit_request:
        if not exit_request.code:
            return 0
    except KeyboardInterrupt:
        return _EXIT_INTERRUPTED
    except BrokenPipeError:
        return _EXIT_BROKEN_PIPE
    except Exception as error:
        from kustodian.cli.errors import format_error

        print(f"Error: {format_error(error)}", file=sys.stderr)
    # `diff` reserves 1 for differences, as `kubectl diff` does.
    return 2 if command == "diff" else 1


def _split_command(argv: list[str]) -> tuple[str, list[str]]:
    if argv and argv[0] in COMMANDS:
        return argv[0], argv[1:]
    from kustodian.cli.parser import find_command

    return find_command(argv)


def _dispatch_command(command: str, argv: list[str]) -> int:
    if command == "build" and len(argv) <= 1 and not "".join(argv).startswith("-"):
        from kustodian.cli.build import run_without_flags

        return run_without_flags(*argv)
    from kustodian.cli.parser import run_command

    return run_command(command, argv)
