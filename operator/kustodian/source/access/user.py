"""Contacts servers as the user who runs the CLI."""

import math
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from kustodian.source.cancellation import CancellationCheck
from kustodian.source.git.command import run_git

if TYPE_CHECKING:
    from kustodian.source.http.client import HttpClient

# When the CLI runs in a git hook, these refer to the hook's repository.
_REPOSITORY_VARIABLES = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
)


class UserAccess:
    """A `RemoteAccess` with the user's git configuration, credential helpers, ssh agent and proxies."""

    credentials_hint = "check that `git ls-remote` works with this URL"
    first_byte_timeout = math.inf  # The user may be typing a password.

    def run_git(
        self, arguments: Sequence[str], url: str, refs: Sequence[str], check_cancelled: CancellationCheck
    ) -> str:
        environment = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
        environment["LC_ALL"] = "C"
        return run_git(
            [*arguments, "--", url, *refs], environment, check_cancelled=check_cancelled, interactive=True
        )

    def create_http_client(self, check_cancelled: CancellationCheck) -> HttpClient:
        from kustodian.source.access.user_logins import find_authorization
        from kustodian.source.http.client import HttpClient

        return HttpClient(check_cancelled, find_authorization=find_authorization)
