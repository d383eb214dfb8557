"""Compares builds and their descendants with the cluster."""

from collections import deque
from collections.abc import Sequence

from kustodian.api.build import KustomizeBuild
from kustodian.api.names import NamespacedName
from kustodian.api.tracking import is_pinned_manually
from kustodian.diff.children import BuildDiff, is_inheriting, report_child_error
from kustodian.diff.inputs import BuildInput
from kustodian.diff.live import add_cluster_capabilities, diff_live_build
from kustodian.diff.offline import diff_build_inputs
from kustodian.diff.report import DiffAction, DiffReport
from kustodian.errors import KustodianError
from kustodian.kube.api_resource import BUILDS
from kustodian.kube.client import Client
from kustodian.kube.object_ref import BUILD
from kustodian.render.local import RenderOptions


async def diff_live_builds(
    client: Client, inputs: Sequence[BuildInput], options: RenderOptions
) -> list[DiffReport]:
    """Report what applying `inputs` would change in the cluster of `client`, also through their children."""
    options = await add_cluster_capabilities(client, options)
    reports: list[DiffReport] = []
    visited_keys: set[NamespacedName] = set()
    # Variables come from the cluster, not from the file.
    inputs = [item._replace(variables=None) for item in inputs]
    queue = deque(item for item in inputs if not item.needs_parent)
    # These are compared as children, if their parent is among `inputs`.
    deferred_inputs = deque(item for item in inputs if item.needs_parent)
    while queue or deferred_inputs:
        build_input = (queue or deferred_inputs).popleft()
        if (key := build_input.build.key) in visited_keys:
            continue
        is_commit_managed = build_input.is_child or build_input.build.spec.track is not None
        live_build = await _read_build(client, key) if is_commit_managed else None
        if build_input.is_child and not live_build:
            # A dry run would fail, because its namespace and its CRDs may not exist yet either.
            reports += diff_build_inputs([], [build_input], options, visited_keys)
            continue
        visited_keys.add(key)
        result = await _diff_build(client, build_input, live_build, options)
        reports += result.reports
        actions = {
            NamespacedName(item.ref.namespace, item.ref.name): item.action
            for report in result.reports
            for item in report.differences
            if item.ref.group_kind == BUILD
        }
        queue += (
            child for child in result.new_children if child.build.key in actions or not child.is_foreign
        )
        for child_key, action in actions.items():
            if action is DiffAction.DELETE and (build := await _read_build(client, child_key)):
                reports += _diff_deleted_build(build, build_input, options, visited_keys)
    return reports


async def _diff_build(
    client: Client, build_input: BuildInput, live_build: KustomizeBuild | None, options: RenderOptions
) -> BuildDiff:
    """Compare `build_input`, with the pins of `live_build` that an apply would keep."""
    spec, warnings = build_input.build.spec, []
    is_tracked = spec.track is not None and (build_input.has_explicit_commit or not spec.source.commit)
    if live_build and (is_tracked or is_inheriting(build_input)):
        source = live_build.spec.source
        if is_pinned_manually(live_build) and not build_input.has_explicit_commit:
            build_input = build_input.replace_pin(source.commit, source.pins)
            warnings.append("the build is pinned manually, so it keeps its commit until `kustodian resume`")
        elif is_tracked:
            build_input = build_input.replace_pin(spec.source.commit, [*source.pins, *spec.source.pins])
    try:
        result = await diff_live_build(client, build_input, options)
    except KustodianError as error:
        if not build_input.is_child:
            raise
        return report_child_error(build_input, error, DiffAction.INVALID)
    result.reports[0].warnings.extend(warnings)
    return result.omit_unchanged_reports() if build_input.is_child else result


def _diff_deleted_build(
    build: KustomizeBuild, parent: BuildInput, options: RenderOptions, visited_keys: set[NamespacedName]
) -> list[DiffReport]:
    """Report the objects that are deleted with `build`. Another parent may still adopt and compare it."""
    variables: tuple[dict[str, str], set[str]] | None = None if build.spec.substitute else ({}, set())
    old = BuildInput(build, parent.side, variables, is_child=True)
    return diff_build_inputs([old], [], options, set(visited_keys))


async def _read_build(client: Client, key: NamespacedName) -> KustomizeBuild | None:
    document = await client.get(BUILDS, *key)
    return KustomizeBuild.parse(document) if document else None
