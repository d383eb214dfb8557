"""The page of one build: its state, its actions, and one tab."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from aiohttp import web

from kustodian.builds.pin_actions import find_rollback_target
from kustodian.builds.queries import get_build, get_pending_plan
from kustodian.errors import KustodianError
from kustodian.kube.access_review import has_permission
from kustodian.kube.api_resource import BUILDS
from kustodian.web.build_entry import BuildEntry, BuildId
from kustodian.web.cluster_cache import ClusterCache, ConnectionState
from kustodian.web.fleet import Fleet
from kustodian.web.page import Page
from kustodian.web.views.git_tabs import load_history_tab, load_plan_tab, request_commit_info
from kustodian.web.views.object_tabs import load_events_tab, load_logs_tab, load_objects_tab
from kustodian.web.views.tab import TabContext

_LOAD_TIMEOUT_SECONDS = 20
# Each tab has the template `tab_NAME.html`. That of `drift` needs only the build's status.
_TAB_LOADERS: dict[str, Callable[[TabContext], Awaitable[None]] | None] = {
    "objects": load_objects_tab,
    "plan": load_plan_tab,
    "drift": None,
    "history": load_history_tab,
    "events": load_events_tab,
    "logs": load_logs_tab,
}


async def show_build(fleet: Fleet, request: web.Request) -> Page:
    """Return the build and the tab that the path of `request` names."""
    cluster, build_id = resolve_build_path(fleet, request)
    if (tab := request.match_info.get("tab", "objects")) not in _TAB_LOADERS:
        raise web.HTTPNotFound
    page = Page(f"tab_{tab}.html", build_id.name, {"tab": tab, "tabs": list(_TAB_LOADERS), "tab_error": ""})
    page.topics.add(build_id)
    try:
        entry = cluster.entries.get(build_id) or await _read_entry(cluster, build_id)
    except KustodianError as error:
        page.template, page.http_status = "build_unavailable.html", 404
        page.variables |= {"build_id": build_id, "error_message": str(error)}
        return page

    context = TabContext(fleet, cluster, entry, request.query, page)
    page.variables |= {
        "entry": entry,
        "images": cluster.get_images(build_id),
        "commit_info": request_commit_info(context, entry.build.spec.source.commit).value,
        "related_builds": _list_related_builds(context),
        "rollback_target": find_rollback_target(entry.build),
        "pending_plan": None,
        "disabled_reason": "The cluster is not connected.",
    }
    with suppress(KustodianError):
        page.variables["pending_plan"] = get_pending_plan(entry.build)
    try:
        async with asyncio.timeout(_LOAD_TIMEOUT_SECONDS):
            await _load_live_data(context, tab)
    except KustodianError as error:
        page.variables["tab_error"] = str(error)
    except TimeoutError:
        page.variables["tab_error"] = f"the API server did not respond within {_LOAD_TIMEOUT_SECONDS} s"
    return page


async def _load_live_data(context: TabContext, tab: str) -> None:
    """Add the user's permission, and the data of `tab`, to the page."""
    if context.cluster.state is ConnectionState.DISCONNECTED:
        raise KustodianError("the cluster is not connected")
    is_allowed = await has_permission(context.client, "patch", BUILDS, *context.entry.build.key)
    context.page.variables["disabled_reason"] = (
        "" if is_allowed else "You have no permission to patch this build."
    )
    if load_tab := _TAB_LOADERS[tab]:
        await load_tab(context)


def resolve_build_path(fleet: Fleet, request: web.Request) -> tuple[ClusterCache, BuildId]:
    """Return the cluster of `fleet` and the build that the path of `request` names."""
    build_id = BuildId(*(request.match_info[field] for field in BuildId._fields))
    if build_id.context not in fleet.clusters:
        raise web.HTTPNotFound(text="The dashboard was not started with this context; add it with --context.")
    return fleet.clusters[build_id.context], build_id


async def _read_entry(cluster: ClusterCache, build_id: BuildId) -> BuildEntry:
    """Read a build that is not cached, as one outside the watched namespace is."""
    build = await get_build(cluster.get_connection().client, build_id.namespace, build_id.name)
    return BuildEntry.from_build(cluster.context, build)


def _list_related_builds(context: TabContext) -> dict[str, list[tuple[BuildId, BuildEntry | None]]]:
    """Return the parent, the dependencies and the dependents of the build, and subscribe to their changes."""
    entry, entries = context.entry, context.cluster.entries
    related_ids = {
        "Parent": [entry.parent_id] if entry.parent_id else [],
        "Depends on": entry.dependency_ids,
        "Required by": sorted(other.id for other in entries.values() if entry.id in other.dependency_ids),
    }
    context.page.topics.update(*related_ids.values())
    return {label: [(id_, entries.get(id_)) for id_ in ids] for label, ids in related_ids.items() if ids}
