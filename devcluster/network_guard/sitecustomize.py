"""With this directory on PYTHONPATH, a process can connect only to the addresses in NETWORK_GUARD_ALLOWED.

Any other attempt raises before it connects, and is logged to the file NETWORK_GUARD_LOG. A test can therefore
pass the operator an address that it must reject, and no packet is sent even if that check is broken.
"""

import os
import sys
from typing import Any

_ALLOWED_ADDRESSES = os.environ["NETWORK_GUARD_ALLOWED"].split()
_LOG_PATH = os.environ["NETWORK_GUARD_LOG"]
_NETWORK_COMMANDS = {"fetch", "ls-remote", "clone", "pull", "ssh"}


def _get_destination(event: str, arguments: tuple[Any, ...]) -> str | None:
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        return "{}:{}".format(*arguments[1])
    if event == "socket.getaddrinfo":
        return "{}:{}".format(*arguments)
    if event == "subprocess.Popen" and not _NETWORK_COMMANDS.isdisjoint(map(str, arguments[1])):
        return " ".join(map(str, arguments[1]))
    return None


def _check_destination(event: str, arguments: tuple[Any, ...]) -> None:
    destination = _get_destination(event, arguments)
    if destination and not any(allowed in destination for allowed in _ALLOWED_ADDRESSES):
        with open(_LOG_PATH, "a") as log:
            print(event, destination, file=log)
        raise PermissionError(f"the network guard blocked {event}")


sys.addaudithook(_check_destination)
