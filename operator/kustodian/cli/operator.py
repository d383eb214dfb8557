"""`kustodian operator`: runs the manager. Each flag defaults to an environment variable."""

import argparse
import os
import re
from collections.abc import Callable
from typing import Any

from kustodian.manager.settings import ManagerSettings

_SIZE_UNITS = {"": 1, "Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30, "k": 10**3, "M": 10**6, "G": 10**9}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `operator` to `parser`."""
    parser.epilog = (
        "Each flag defaults to an environment variable, such as KUSTODIAN_KEYS_DIR for --keys-dir."
    )

    def add_option(
        name: str,
        metavar: str,
        description: str,
        default: str | None = None,
        parse: Callable[[str], object] = str,
    ) -> None:
        parser.add_argument(
            f"--{name}",
            metavar=metavar,
            default=_read_variable(name) or default,
            help=f"{description} (default: {default.replace('%', '%%')})" if default else description,
            type=parse,
        )

    def add_list_option(name: str, description: str, parse: Callable[[str], str] = str) -> None:
        parser.add_argument(
            f"--{name}",
            metavar="PATTERN",
            action=_ExtendListAction,
            default=_read_variable(name),
            help=f"{description}; may be repeated",
            type=lambda value: [parse(item) for item in value.replace(",", " ").split()],
        )

    cache_home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    add_option(
        "listen",
        "HOST:PORT",
        "the address that serves /metrics, /healthz and /readyz",
        "127.0.0.1:8080",
        _parse_address,
    )
    add_option(
        "webhook-listen",
        "HOST:PORT",
        "the address that serves POST /hooks/NAMESPACE/BUILD (default: no webhooks)",
        parse=_parse_address,
    )
    add_option("keys-dir", "DIR", "a directory of SOPS keys, each named after the namespace that may use it")
    add_option(
        "cache-dir", "DIR", "the cache of fetched commits", os.path.join(cache_home, "kustodian", "operator")
    )
    add_option("cache-size", "SIZE", "the maximum size of the cache", "2Gi", _parse_size)
    add_option("render-timeout", "SECONDS", "the timeout of one render", "120", _parse_seconds)
    add_option("render-memory", "SIZE", "the memory limit of one render", "1Gi", _parse_size)
    add_option("shard-selector", "SELECTOR", "reconcile only the builds that match this label selector", "")
    add_option(
        "lease-duration",
        "SECONDS",
        "how long a standby waits for the leader to renew the Lease",
        "12",
        _parse_seconds,
    )
    add_option(
        "log-level",
        "LEVEL",
        "debug, info, warning or error",
        "info",
        _create_choice_parser("debug", "info", "warning", "error"),
    )
    add_option("log-format", "FORMAT", "json or text", "json", _create_choice_parser("json", "text"))
    add_list_option("allow-source", "fetch only from URLs that match this pattern (default: any)")
    add_list_option(
        "allow-private-host",
        "allow this host, IP address or CIDR range although it is loopback or private (default: none)",
        _parse_private_host,
    )


def run(arguments: argparse.Namespace) -> int:
    """Run the operator with the settings in `arguments` until it receives a termination signal."""
    from kustodian.manager.main import run_manager

    run_manager(create_settings(arguments))
    return 0


def create_settings(arguments: argparse.Namespace) -> ManagerSettings:
    """Return the settings in `arguments`."""
    return ManagerSettings(*(getattr(arguments, name) for name in ManagerSettings._fields))


class _ExtendListAction(argparse.Action):
    """Like argparse's `extend`, except that the first flag replaces the default from the environment."""

    def __call__(
        self, parser: object, namespace: argparse.Namespace, values: Any, option_string: str | None = None
    ) -> None:
        if not values:
            raise argparse.ArgumentError(self, "the pattern is empty")
        previous_values = getattr(namespace, self.dest)
        setattr(namespace, self.dest, values if previous_values is self.default else previous_values + values)


def _read_variable(flag_name: str) -> str:
    return os.environ.get(f"KUSTODIAN_{flag_name.upper().replace('-', '_')}", "")


def _parse_private_host(value: str) -> str:
    from kustodian.source.access.addresses import PrivateHostPattern

    try:
        PrivateHostPattern.parse(value)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return value


def _parse_address(value: str) -> tuple[str, int]:
    host, separator, port = value.rpartition(":")
    if not separator or not port.isdecimal() or int(port) > 65535:
        raise argparse.ArgumentTypeError(f"{value!r} is not HOST:PORT")
    return host.strip("[]"), int(port)


def _parse_size(value: str) -> int:
    if not (match := re.fullmatch(f"([1-9][0-9]*)({'|'.join(_SIZE_UNITS)})", value)):
        raise argparse.ArgumentTypeError(f"{value!r} is not a size such as 512Mi or 2Gi")
    return int(match[1]) * _SIZE_UNITS[match[2]]


def _parse_seconds(value: str) -> int:
    if not (match := re.fullmatch("([1-9][0-9]*)s?", value)):
        raise argparse.ArgumentTypeError(f"{value!r} is not a positive integer number of seconds")
    return int(match[1])


def _create_choice_parser(*choices: str) -> Callable[[str], str]:
    """Return an argparse type that accepts only `choices`.

    Unlike argparse's `choices` option, a type also validates the default, which comes from the environment.
    """

    def parse_choice(value: str) -> str:
        if value not in choices:
            raise argparse.ArgumentTypeError(f"{value!r} is not one of {', '.join(choices)}")
        return value

    return parse_choice
