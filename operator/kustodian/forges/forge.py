"""What differs between forges, and the values that they exchange."""

from collections.abc import Awaitable, Callable, Collection
from typing import Any, NamedTuple, Protocol

from kustodian.api.notifier import CommitState
from kustodian.manifest.values import JsonObject
from kustodian.source.access.service_client import ServiceError
from kustodian.source.url import Url

ListItems = Callable[[str, str | None], Awaitable[list[Any]]]
"""Takes an API path, and the field of its response that holds the items, if any. Returns all pages."""


class ObservedStatus(NamedTuple):
    """The latest commit status or check run with `name`."""

    name: str
    state: str
    """`success`, or the forge's word for another state."""
    updated_at: str | None


class Forge(Protocol):
    """The paths and documents of one forge's API. A module of this package implements it."""

    @property
    def PAGE_SIZE(self) -> tuple[str, int]:
        """The query parameter for the page size, and its largest value."""

    def locate_repository(self, source: Url, server: Url | None) -> tuple[str, str]:
        """Return the API's URL, and the API path of the repository `source`. `server` overrides its host."""

    def build_headers(self, token: str) -> dict[str, str]:
        """Return the headers of a request that is authenticated with `token`."""

    def build_status(self, context: str, state: CommitState, description: str) -> JsonObject:
        """Return the body that sets the status `context`."""

    def is_unchanged_status(self, error: ServiceError) -> bool:
        """Return whether `error` only means that the commit already has the posted status."""

    async def list_statuses(
        self, list_items: ListItems, commit: str, names: Collection[str]
    ) -> list[ObservedStatus]:
        """Return the latest statuses of `commit`, including all with one of `names`."""


def split_repository_path(source: Url) -> list[str]:
    """Return the segments of the path of the clone URL `source`, without `.git`."""
    return source.path.strip("/").removesuffix(".git").split("/")


def get_web_server(source: Url, path: str = "") -> Url:
    """Return the URL of `path` on the host of the clone URL `source`, over HTTPS if that uses ssh."""
    if source.scheme == "ssh":
        return Url("https", "", "", source.host, 443, "/", "")
    return Url(source.scheme, "", "", source.host, source.port, f"/{path}", "")
