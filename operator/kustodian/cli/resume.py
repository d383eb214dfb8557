"""`kustodian resume`: clears `spec.suspend` and the manual pin of builds."""

import argparse

from kustodian.cli import suspend

add_arguments = suspend.add_arguments


def run(arguments: argparse.Namespace) -> int:
    """Resume the builds that `arguments` select."""
    return suspend.run(arguments, suspended=False)
