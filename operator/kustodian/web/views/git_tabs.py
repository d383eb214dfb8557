"""The tabs that read the build's repository, with the user's own git credentials: history and plan."""

import asyncio
from functools import partial

from kustodian.api.build import KustomizeBuild
from kustodian.diff.live import diff_against_cluster
from kustodian.diff.report import DiffAction, DiffReport
from kustodian.kube.cluster import connect_cluster
from kustodian.render.local import RenderOptions
from kustodian.source.remotes.history import CommitInfo, read_commit_info
from kustodian.source.url import parse_url
from kustodian.web.background import BackgroundResult
from kustodian.web.cluster_cache import ClusterCache
from kustodian.web.views.tab import TabContext


def request_commit_info(context: TabContext, commit: str) -> BackgroundResult[CommitInfo]:
    """Return the author and subject of `commit` if they are fetched, and update the page once they are."""
    if not commit:
        return BackgroundResult()
    context.page.topics.add(key := (context.entry.build.spec.source.url, commit))
    return context.fleet.commits.request_result(key, partial(_fetch_commit_info, *key))


async def load_history_tab(context: TabContext) -> None:
    """Add the build's history to the page, each entry with its commit."""
    history = context.entry.build.status.history or ()
    context.page.variables["history"] = [
        (item, request_commit_info(context, item.commit)) for item in history
    ]


async def load_plan_tab(context: TabContext) -> None:
    """Add the field-level diff of the pending plan to the page."""
    build = context.entry.build
    if not (plan := context.page.variables["pending_plan"]):
        return
    context.page.topics.add(key := (context.entry.id, build.metadata.generation, plan.id))
    compute = partial(_compute_diff, context.cluster, build, context.fleet.render_options)
    result = context.fleet.diffs.request_result(key, compute)
    differences = result.value.differences if result.value else []
    context.page.variables |= {
        "diff": result,
        "differences": [item for item in differences if item.action is not DiffAction.INVALID],
        # The operator validated these, so the user lacks a permission or a key.
        "failed_differences": [item for item in differences if item.action is DiffAction.INVALID],
    }


def _fetch_commit_info(url: str, commit: str) -> CommitInfo:
    # The author of the build chose `url`, so it must not name a directory on the user's machine.
    parse_url(url)
    return read_commit_info(url, commit)


def _compute_diff(cluster: ClusterCache, build: KustomizeBuild, options: RenderOptions) -> DiffReport:
    """Run `kustodian diff` for `build`. A render blocks its event loop, so it gets a loop and a client."""

    async def connect_and_diff() -> DiffReport:
        async with connect_cluster(cluster.context, cluster.kubeconfig) as client:
            return await diff_against_cluster(client, build, options)

    parse_url(build.spec.source.url)
    return asyncio.run(connect_and_diff())
