"""Parses command lines with the conventions of kubectl and kustomize that argparse lacks."""

import argparse
import os
import sys
from importlib import import_module

from kustodian.cli.main import COMMANDS
from kustodian.errors import KustodianError, suggest_close_match

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

_FLAGS_WITH_VALUE = ("-n", "--namespace", "--context", "--kubeconfig", "-o", "--output")
_TRUE_VALUES, _FALSE_VALUES = ("1", "t", "true"), ("0", "f", "false")


class Parser(argparse.ArgumentParser):
    """An ArgumentParser that accepts Go's flag syntax, and raises KustodianError instead of exiting."""

    def __init__(self, **options: Any) -> None:
        # A script that abbreviates a flag would break when a similar flag is added.
        super().__init__(**{"allow_abbrev": False, "formatter_class": _create_formatter, **options})

    @property
    def actions(self) -> list[argparse.Action]:
        return self._actions

    def parse_command_line(self, argv: list[str]) -> argparse.Namespace:
        """Parse `argv`, where flags may appear between operands and a boolean flag may be `--flag=true`."""
        boolean_flags = {
            flag for action in self.actions if action.const is True for flag in action.option_strings
        }
        normalized_argv = []
        for token in argv:
            flag, _, value = token.partition("=")
            if flag not in boolean_flags or value.lower() not in (*_TRUE_VALUES, *_FALSE_VALUES):
                normalized_argv.append(token)
            elif value.lower() in _TRUE_VALUES:
                normalized_argv.append(flag)
        if any(action.nargs in ("+", "*") and not action.option_strings for action in self.actions):
            return self.parse_intermixed_args(normalized_argv)
        return self.parse_args(normalized_argv)

    def error(self, message: str) -> NoReturn:
        """Raise KustodianError with `message`, suggesting the closest match for an unknown flag."""
        unrecognized = message.partition("unrecognized arguments: ")[2]
        if unrecognized.startswith("-"):
            flag = unrecognized.split()[0].partition("=")[0]
            known_flags = [option for action in self.actions for option in action.option_strings]
            message = f"unknown flag: {flag}{suggest_close_match(flag, known_flags)}"
        raise KustodianError(f"{message}\nSee `{self.prog} --help`.")


def find_command(argv: list[str]) -> tuple[str, list[str]]:
    """Return the command in `argv` and its arguments. Flags may precede it: `kustodian -n shop status`."""
    for index, token in enumerate(argv):
        if token.startswith("-") or (index and argv[index - 1] in _FLAGS_WITH_VALUE):
            continue
        remaining_argv = argv[:index] + argv[index + 1 :]
        if token == "help":
            return find_command([*remaining_argv, "--help"])
        if token == "__complete":
            return "completion", ["--for", *remaining_argv]
        if token in COMMANDS:
            return token, remaining_argv
        hint = suggest_close_match(token, COMMANDS)
        raise KustodianError(f'unknown command "{token}"{hint}\nSee `{_get_program_name()} --help`.')
    if argv == ["--version"]:
        return "version", []
    if argv and {"-h", "--help"}.isdisjoint(argv):
        raise KustodianError(f"a command is missing\nSee `{_get_program_name()} --help`.")
    return "help", []


def create_parser(command: str) -> Parser:
    """Return the argument parser of `command`."""
    summary = COMMANDS[command]
    parser = Parser(
        prog=f"{_get_program_name()} {command}", description=f"{summary[0].upper()}{summary[1:]}."
    )
    import_module(f"kustodian.cli.{command}").add_arguments(parser)
    return parser


def run_command(command: str, argv: list[str]) -> int:
    """Run `command` with the arguments `argv`, and return its exit code."""
    if command == "help":
        print(f"usage: {_get_program_name()} COMMAND [ARGUMENTS]\n")
        print("Deploy pinned commits with kustomize.\n\ncommands:")
        print("\n".join(f"  {name:<12}{summary}" for name, summary in COMMANDS.items()))
        print(f"\nRun `{_get_program_name()} COMMAND --help` for the arguments of a command.")
        return 0
    return int(import_module(f"kustodian.cli.{command}").run(create_parser(command).parse_command_line(argv)))


def _get_program_name() -> str:
    return "kubectl kustodian" if os.path.basename(sys.argv[0]).startswith("kubectl-") else "kustodian"


def _create_formatter(prog: str) -> argparse.HelpFormatter:
    # argparse creates a formatter for each argument, and imports shutil unless it is passed a width.
    columns = os.get_terminal_size().columns if os.isatty(1) else 0
    return argparse.HelpFormatter(prog, max_help_position=32, width=min(columns or 100, 110))
