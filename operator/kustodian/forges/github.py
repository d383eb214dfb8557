"""GitHub and GitHub Enterprise. GitHub Actions report check runs, which count as statuses here."""

from collections.abc import Collection

from kustodian.api.notifier import CommitState
from kustodian.forges.forge import ListItems, ObservedStatus, get_web_server, split_repository_path
from kustodian.manifest.values import JsonObject
from kustodian.source.access.github_app import API_HEADERS, get_api_url
from kustodian.source.access.service_client import ServiceError
from kustodian.source.url import Url

PAGE_SIZE = "per_page", 100


def locate_repository(source: Url, server: Url | None) -> tuple[str, str]:
    """Return the API's URL on `server`, and the API path of the repository `source`."""
    repository = "/".join(split_repository_path(source)[-2:])
    return get_api_url(server or get_web_server(source)), f"/repos/{repository}"


def build_headers(token: str) -> dict[str, str]:
    """Return the headers for a personal access token or an installation `token`."""
    return API_HEADERS | {"Authorization": f"Bearer {token}"}


def build_status(context: str, state: CommitState, description: str) -> JsonObject:
    """Return the body that sets `context`. GitHub has no state for a cancellation, so that is an error."""
    name = "error" if state is CommitState.CANCELED else state.lower()
    return {"context": context, "state": name, "description": description}


def is_unchanged_status(error: ServiceError) -> bool:
    """Return False, because GitHub accepts a repeated status."""
    return False


async def list_statuses(list_items: ListItems, commit: str, names: Collection[str]) -> list[ObservedStatus]:
    """Return the statuses of `commit`, and its check runs if one of `names` is no status."""
    statuses = [
        ObservedStatus(item["context"], item["state"], item["updated_at"])
        for item in await list_items(f"/commits/{commit}/status", "statuses")
    ]
    # Reading check runs takes another permission, which a token for statuses need not have.
    if {status.name for status in statuses}.issuperset(names):
        return statuses
    return statuses + [
        ObservedStatus(item["name"], item["conclusion"] or item["status"], item["completed_at"])
        for item in await list_items(f"/commits/{commit}/check-runs", "check_runs")
        if item["conclusion"] != "skipped"
    ]
