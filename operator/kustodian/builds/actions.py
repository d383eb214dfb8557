"""Approves, suspends and resumes builds. It requires only permissions on KustomizeBuilds."""

from kustodian.api import names
from kustodian.api.build import KustomizeBuild
from kustodian.api.readiness import PENDING_REASON, summarize_build
from kustodian.builds.queries import get_build, get_pending_plan
from kustodian.errors import KustodianError
from kustodian.kube.api_resource import BUILDS
from kustodian.kube.client import Client

CLI_FIELD_MANAGER = "kustodian-cli"


async def approve_plan(client: Client, build: KustomizeBuild) -> None:
    """Approve the pending plan of `build`, or raise KustodianError if it changed after `build` was read.

    The operator never applies a different plan under the same ID, so this check only informs the user.
    """
    plan = get_pending_plan(build)
    latest = await get_build(client, *build.key)
    if summarize_build(latest).reason == PENDING_REASON or get_pending_plan(latest).id != plan.id:
        raise KustodianError(f"the plan of {build.key} changed after it was shown; nothing was approved")
    patch = {"metadata": {"annotations": {names.APPROVE: plan.id}}}
    await client.patch(BUILDS, *build.key, patch, manager=CLI_FIELD_MANAGER)


async def set_suspended(client: Client, build: KustomizeBuild, suspended: bool) -> None:
    """Set `spec.suspend` of `build` to `suspended`."""
    await client.patch(BUILDS, *build.key, {"spec": {"suspend": suspended}}, manager=CLI_FIELD_MANAGER)
