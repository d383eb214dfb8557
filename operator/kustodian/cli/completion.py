"""`kustodian completion`: prints shell scripts that query the CLI for candidates, so they never go stale.

The response has the format that kubectl expects from a plugin: one candidate per line, then a directive.
"""

import argparse
import sys
from collections.abc import Iterable
from contextlib import suppress

from kustodian.cli.main import COMMANDS, run_command_line
from kustodian.cli.parser import Parser, create_parser
from kustodian.errors import KustodianError

_COMPLETE_FILES_DIRECTIVE, _NO_FILES_DIRECTIVE = ":0", ":4"
_LIST_TIMEOUT_SECONDS = 3

SCRIPTS = {
    "bash": """\
_kustodian() {
    local line words
    read -ra words <<< "${COMP_LINE:0:COMP_POINT}"
    [[ ${COMP_LINE:COMP_POINT-1:1} == " " ]] && words+=("")
    COMPREPLY=()
    while IFS= read -r line; do
        case $line in
            :0) compopt -o default 2>/dev/null ;;
            :*) ;;
            *) COMPREPLY+=("${line#-*=}") ;;
        esac
    done < <(kustodian __complete "${words[@]:1}" 2>/dev/null)
}
complete -F _kustodian kustodian
""",
    "zsh": """\
#compdef kustodian
_kustodian() {
    local -a lines=("${(@f)$(kustodian __complete "${(@)words[2,CURRENT]}" 2>/dev/null)}")
    compadd -- ${lines[1,-2]} || { [[ $lines[-1] == :0 ]] && { compset -P '-*='; _files } }
}
if [[ $funcstack[1] == _kustodian ]]; then _kustodian; else compdef _kustodian kustodian; fi
""",
    "fish": """\
function __kustodian_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l lines (kustodian __complete $words[2..] "$current" 2>/dev/null)
    string match -v ':*' -- $lines
    test "$lines[-1]" = :0; and __fish_complete_path "$current"
end
complete -c kustodian -f -a '(__kustodian_complete)'
""",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `completion` to `parser`."""
    parser.epilog = "For example, add this to ~/.bashrc: source <(kustodian completion bash)"
    parser.add_argument("shell", nargs="?", choices=SCRIPTS)
    parser.add_argument("--for", dest="tokens", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)


def run(arguments: argparse.Namespace) -> int:
    """Print the candidates for the last of `arguments.tokens`, or else the script for `arguments.shell`."""
    if arguments.tokens is not None:
        _print_candidates(arguments.tokens)
    elif arguments.shell:
        print(SCRIPTS[arguments.shell], end="")
    else:
        raise KustodianError(f"specify a shell: {', '.join(SCRIPTS)}")
    return 0


def complete_for_kubectl() -> int:
    """Run as `kubectl_complete-kustodian`, the executable through which kubectl completes this plugin."""
    return run_command_line(["__complete", *sys.argv[1:]])


def _print_candidates(tokens: list[str]) -> None:
    *preceding, prefix = tokens or [""]
    flag, separator, value = prefix.partition("=") if prefix.startswith("--") else ("", "", "")
    candidates = (
        _find_candidates([*preceding, flag], value) if separator else _find_candidates(preceding, prefix)
    )
    for candidate in candidates or ():
        completion = f"{flag}={candidate}" if separator else candidate
        if completion.startswith(prefix):
            print(completion)
    print(_COMPLETE_FILES_DIRECTIVE if candidates is None else _NO_FILES_DIRECTIVE)


def _find_candidates(preceding: list[str], prefix: str) -> Iterable[str] | None:
    """Return the candidates for the token after `preceding`, or None if it is a path or free-form value."""
    if not preceding or preceding == ["help"]:
        return COMMANDS
    if preceding[0] not in COMMANDS:
        return ()
    parser = create_parser(preceding[0])
    for token in preceding[1:]:
        for action in parser.actions:
            if action.nargs == argparse.PARSER and isinstance(action.choices, dict):
                parser = action.choices.get(token, parser)
    for action in parser.actions:
        if preceding[-1] in action.option_strings and action.nargs != 0:
            return _find_values(action, preceding)
    if prefix.startswith("-"):
        visible_actions = (action for action in parser.actions if action.help != argparse.SUPPRESS)
        return [flag for action in visible_actions for flag in action.option_strings]
    return next(
        (_find_values(action, preceding) for action in parser.actions if not action.option_strings), ()
    )


def _find_values(action: argparse.Action, preceding: list[str]) -> Iterable[str] | None:
    if action.choices:
        return action.choices
    if action.dest in ("build", "builds", "namespace"):
        with suppress(KustodianError, TimeoutError):
            return _list_object_names(preceding, is_namespace=action.dest == "namespace")
        return ()
    return None


def _list_object_names(preceding: list[str], *, is_namespace: bool) -> list[str]:
    """Return the names of the Namespaces or builds in the cluster that the flags in `preceding` select."""
    import asyncio

    from kustodian.cli.connection import add_cluster_arguments, run_with_client
    from kustodian.kube.api_resource import BUILDS, NAMESPACES
    from kustodian.kube.client import Client

    async def list_names(client: Client, namespace: str) -> list[str]:
        request = client.list(NAMESPACES if is_namespace else BUILDS, namespace, metadata_only=True)
        return [item["metadata"]["name"] for item in await asyncio.wait_for(request, _LIST_TIMEOUT_SECONDS)]

    parser = Parser(add_help=False)
    add_cluster_arguments(parser)
    arguments, _ = parser.parse_known_args(preceding[:-1] if is_namespace else preceding)
    return run_with_client(arguments, list_names)
