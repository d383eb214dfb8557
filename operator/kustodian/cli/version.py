"""`kustodian version`: prints the version of the installed package."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Leave `parser` unchanged: `version` has no arguments."""


def run(arguments: argparse.Namespace) -> int:
    """Print the version."""
    from importlib.metadata import version

    print(f"kustodian {version('kustodian')}")
    return 0
