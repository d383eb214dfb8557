"""Gets, lists and watches builds. It requires only read permission on KustomizeBuilds in their namespace."""

from collections.abc import AsyncIterator
from contextlib import aclosing

from kustodian.api.build import KustomizeBuild
from kustodian.api.names import NamespacedName
from kustodian.api.readiness import APPROVED_REASON, BuildPhase, summarize_build
from kustodian.api.status import PendingPlan, Reason
from kustodian.errors import KustodianError, suggest_close_match
from kustodian.kube.api_resource import BUILDS
from kustodian.kube.client import Client
from kustodian.kube.errors import ApiError
from kustodian.kube.informer import watch_objects


async def list_builds(client: Client, namespace: str, selector: str = "") -> list[KustomizeBuild]:
    """Return the sorted builds that match `selector` in `namespace`, or in all namespaces if it is empty."""
    try:
        documents = await client.list(BUILDS, namespace, selector=selector)
    except ApiError as error:
        if error.is_not_found:
            raise KustodianError("the cluster has no KustomizeBuild kind; is Kustodian installed?") from None
        raise
    return sorted(map(KustomizeBuild.parse, documents), key=lambda build: build.key)


async def get_build(client: Client, namespace: str, name: str) -> KustomizeBuild:
    """Return the build `name` in `namespace`. If `namespace` is empty, `name` must be unique cluster-wide."""
    if namespace and name and (document := await client.get(BUILDS, namespace, name)):
        return KustomizeBuild.parse(document)
    builds: list[KustomizeBuild] = []
    try:
        builds = await list_builds(client, namespace)
    except ApiError:
        if not namespace:
            raise
    matches = [build for build in builds if build.metadata.name == name]
    if len(matches) == 1:
        return matches[0]
    if matches:
        namespaces = ", ".join(build.metadata.namespace for build in matches)
        raise KustodianError(f'there is a build "{name}" in each of {namespaces}; select a namespace with -n')
    scope = f'the namespace "{namespace}"' if namespace else "any namespace"
    hint = suggest_close_match(name, (build.metadata.name for build in builds))
    raise KustodianError(f'there is no build "{name}" in {scope}{hint}')


async def watch_until_finished(client: Client, builds: list[KustomizeBuild]) -> AsyncIterator[KustomizeBuild]:
    """Yield each of `builds`, and again whenever its summary changes, until none is in progress."""
    summaries = {build.key: summarize_build(build) for build in builds}
    for build in builds:
        yield build
    unfinished_keys = {key for key, summary in summaries.items() if summary.phase is BuildPhase.IN_PROGRESS}
    if not unfinished_keys:
        return
    namespaces = {key.namespace for key in summaries}
    namespace = namespaces.pop() if len(namespaces) == 1 else None
    async with aclosing(watch_objects(client, BUILDS, namespace, known_keys=summaries)) as events:
        async for event in events:
            key = NamespacedName(event.namespace, event.name)
            if key not in summaries:
                continue
            if event.is_deleted:
                raise KustodianError(f"the build {key} was deleted")
            build = KustomizeBuild.parse(event.object)
            if (summary := summarize_build(build)) != summaries[key]:
                summaries[key] = summary
                yield build
                if summary.phase is BuildPhase.IN_PROGRESS:
                    unfinished_keys.add(key)
                else:
                    unfinished_keys.discard(key)
            if not unfinished_keys:
                return


def get_pending_plan(build: KustomizeBuild) -> PendingPlan:
    """Return the plan of `build` that is awaiting approval, or raise KustodianError if it has none."""
    reason = summarize_build(build).reason
    if build.status.plan is None or reason not in (Reason.AWAITING_APPROVAL, APPROVED_REASON):
        raise KustodianError(f"{build.key} has no plan awaiting approval; it is {reason}")
    return build.status.plan
