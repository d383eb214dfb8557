"""Performs the actions of the build page, with the functions that the CLI commands use."""

from collections.abc import Awaitable, Callable

from aiohttp import web

from kustodian.api.build import KustomizeBuild
from kustodian.builds.actions import approve_plan, set_suspended
from kustodian.builds.pin_actions import request_reconcile, resume_build, roll_back_build
from kustodian.builds.queries import get_build, get_pending_plan
from kustodian.errors import KustodianError
from kustodian.kube.client import Client
from kustodian.kube.errors import ApiError
from kustodian.web.fleet import Fleet
from kustodian.web.views.build import resolve_build_path


async def handle_action(fleet: Fleet, request: web.Request) -> web.Response:
    """Perform the action that the path of `request` names, and respond with one sentence of plain text.

    The form field `target` is the plan ID or the commit that the user saw and confirmed.
    """
    cluster, build_id = resolve_build_path(fleet, request)
    if not (perform_action := _ACTIONS.get(request.match_info["action"])):
        raise web.HTTPNotFound
    target = str((await request.post()).get("target", ""))
    try:
        client = cluster.get_connection().client
        build = await get_build(client, build_id.namespace, build_id.name)
        return web.Response(text=await perform_action(client, build, target))
    except KustodianError as error:
        is_forbidden = isinstance(error, ApiError) and error.is_forbidden
        return web.Response(text=str(error), status=403 if is_forbidden else 409)


async def _approve_plan(client: Client, build: KustomizeBuild, plan_id: str) -> str:
    if (pending_id := get_pending_plan(build).id) != plan_id:
        raise KustodianError(f'the pending plan is {pending_id}, not "{plan_id}"; nothing was approved')
    await approve_plan(client, build)
    return f"Approved plan {plan_id}."


async def _suspend_build(client: Client, build: KustomizeBuild, _: str) -> str:
    await set_suspended(client, build, True)
    return f"Suspended {build.key}."


async def _resume_build(client: Client, build: KustomizeBuild, _: str) -> str:
    await resume_build(client, build)
    return f"Resumed {build.key}."


async def _reconcile_build(client: Client, build: KustomizeBuild, _: str) -> str:
    await request_reconcile(client, build)
    return f"Requested a reconcile of {build.key}."


async def _roll_back_build(client: Client, build: KustomizeBuild, commit: str) -> str:
    if not commit:
        raise KustodianError("the form field `target` must name the commit to roll back to")
    return f"Pinned {build.key} to {await roll_back_build(client, build, commit)}."


_ACTIONS: dict[str, Callable[[Client, KustomizeBuild, str], Awaitable[str]]] = {
    "approve": _approve_plan,
    "suspend": _suspend_build,
    "resume": _resume_build,
    "reconcile": _reconcile_build,
    "rollback": _roll_back_build,
}
