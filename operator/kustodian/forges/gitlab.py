"""GitLab, which lists the jobs of a pipeline among the statuses of its commit."""

from collections.abc import Collection
from urllib.parse import quote, unquote

from kustodian.api.notifier import CommitState
from kustodian.forges.forge import ListItems, ObservedStatus, get_web_server, split_repository_path
from kustodian.manifest.values import JsonObject
from kustodian.source.access.service_client import ServiceError
from kustodian.source.url import Url

PAGE_SIZE = "per_page", 100


def locate_repository(source: Url, server: Url | None) -> tuple[str, str]:
    """Return the API's URL on `server`, and the API path of the project `source`."""
    server = server or get_web_server(source)
    root = server.path.rstrip("/").removesuffix("/api/v4")
    project = "/".join(split_repository_path(source))
    if source.scheme != "ssh":
        project = project.removeprefix(f"{root.lstrip('/')}/")
    return (
        f"{server.scheme}://{server.authority}{root}/api/v4",
        f"/projects/{quote(unquote(project), safe='')}",
    )


def build_headers(token: str) -> dict[str, str]:
    """Return the headers for a personal, project or group access `token`."""
    return {"PRIVATE-TOKEN": token}


def build_status(context: str, state: CommitState, description: str) -> JsonObject:
    """Return the body that sets the status `context`."""
    name = "failed" if state is CommitState.FAILURE else state.lower()
    return {"name": context, "state": name, "description": description}


def is_unchanged_status(error: ServiceError) -> bool:
    """Return whether GitLab refused a transition from pending to pending."""
    return error.is_invalid_request and b"via :enqueue from :pending" in error.response.body


async def list_statuses(list_items: ListItems, commit: str, names: Collection[str]) -> list[ObservedStatus]:
    """Return the newest status of each name. Several pipelines may have run for `commit`."""
    items = await list_items(f"/repository/commits/{commit}/statuses", None)
    latest_items = {item["name"]: item for item in sorted(items, key=lambda item: item["id"])}
    return [ObservedStatus(name, item["status"], item["finished_at"]) for name, item in latest_items.items()]
