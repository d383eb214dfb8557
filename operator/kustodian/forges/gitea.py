"""Gitea, whose statuses are modelled on GitHub's."""

from collections.abc import Collection

from kustodian.forges.forge import ListItems, ObservedStatus, get_web_server, split_repository_path
from kustodian.forges.github import build_status as build_status
from kustodian.forges.github import is_unchanged_status as is_unchanged_status
from kustodian.source.url import Url

PAGE_SIZE = "limit", 50


def locate_repository(source: Url, server: Url | None) -> tuple[str, str]:
    """Return the API's URL on `server`, and the API path of the repository `source`."""
    segments = split_repository_path(source)
    server = server or get_web_server(source, "/".join(segments[:-2]))
    root = server.path.rstrip("/").removesuffix("/api/v1")
    return f"{server.scheme}://{server.authority}{root}/api/v1", f"/repos/{'/'.join(segments[-2:])}"


def build_headers(token: str) -> dict[str, str]:
    """Return the headers for the access `token`."""
    return {"Authorization": f"token {token}"}


async def list_statuses(list_items: ListItems, commit: str, names: Collection[str]) -> list[ObservedStatus]:
    """Return the latest status of each context of `commit`."""
    return [
        ObservedStatus(item["context"], item["status"], item["updated_at"])
        for item in await list_items(f"/commits/{commit}/status", "statuses")
    ]
