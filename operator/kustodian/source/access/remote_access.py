"""The interface through which a fetch contacts a server."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from kustodian.source.cancellation import CancellationCheck

if TYPE_CHECKING:
    from kustodian.source.http.client import HttpClient


class RemoteAccess(Protocol):
    """Contacts servers with the credentials and egress rules of one identity."""

    credentials_hint: str
    """The remedy that an error message suggests when authentication fails."""
    first_byte_timeout: float
    """The seconds that git may take to receive the first object."""

    def run_git(
        self, arguments: Sequence[str], url: str, refs: Sequence[str], check_cancelled: CancellationCheck
    ) -> str:
        """Run `git <arguments> -- <url> <refs>`, and return its standard output."""

    def create_http_client(self, check_cancelled: CancellationCheck) -> HttpClient:
        """Return a client whose requests abort when `check_cancelled` raises."""
