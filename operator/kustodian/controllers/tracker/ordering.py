"""Holds the pin of a build until the dependencies that the same commit changes have moved to it.

The build controller then waits for each direct dependency to be Ready at its new generation.
"""

from contextlib import suppress

from kustodian.api import names
from kustodian.api.build import KustomizeBuild
from kustodian.api.names import NamespacedName
from kustodian.api.readiness import is_ready_as_dependency
from kustodian.api.tracking import is_following_ref, is_pinned_manually
from kustodian.controllers.tracker.comparison import BuildLookup, RenderComparer
from kustodian.delivery.model.directives import OWNER_ANNOTATION
from kustodian.errors import KustodianError
from kustodian.pinning.heads import select_head
from kustodian.render.child_builds import is_same_repository
from kustodian.source.git.advertised_refs import AdvertisedRefs


async def find_blocking_dependency(
    build: KustomizeBuild, commit: str, refs: AdvertisedRefs, comparer: RenderComparer
) -> NamespacedName | None:
    """Return a direct or indirect dependency of `build` that must deploy `commit` first."""
    dependencies = await _list_transitive_dependencies(build, comparer.get_build)
    if any(build.key in dependency.dependencies for dependency in dependencies):
        return None  # The build controller reports the cycle, and a commit may remove it.
    for dependency in dependencies:
        root = await _find_tracked_root(dependency, comparer.get_build)
        if not root or root.key == build.key or not _gets_same_commits(root, build, refs):
            continue
        is_indirect = dependency.key not in build.dependencies
        if (
            is_indirect and not is_ready_as_dependency(dependency) and dependency.spec.source.commit == commit
        ) or (await comparer.is_affected(dependency, commit)):
            return dependency.key
    for child in await comparer.list_changed_children(build, commit):
        for dependency in await _list_transitive_dependencies(child, comparer.get_build):
            if await _moves_before_parent(dependency, build, commit, refs, comparer):
                return dependency.key
    return None


async def _moves_before_parent(
    dependency: KustomizeBuild,
    parent: KustomizeBuild,
    commit: str,
    refs: AdvertisedRefs,
    comparer: RenderComparer,
) -> bool:
    """Return whether `parent` waits for `dependency`, a tracked dependency of a child that `commit` changes.

    It does not if `dependency` may in turn wait for `parent`, or may need a manifest from it to render.
    """
    if dependency.key == parent.key or not is_following_ref(dependency):
        return False
    if not _gets_same_commits(dependency, parent, refs):
        return False
    for indirect in await _list_transitive_dependencies(dependency, comparer.get_build):
        if (root := await _find_tracked_root(indirect, comparer.get_build)) and root.key == parent.key:
            return False
    with suppress(KustodianError):
        is_changed = await comparer.is_render_changed(dependency, commit)
        return is_changed and not await comparer.list_changed_children(dependency, commit)
    return False


async def _list_transitive_dependencies(
    build: KustomizeBuild, get_build: BuildLookup
) -> list[KustomizeBuild]:
    builds, visited_keys = [build], {build.key}
    for dependent in builds:
        for key in dependent.dependencies:
            if key not in visited_keys:
                visited_keys.add(key)
                if dependency := await get_build(key):
                    builds.append(dependency)
    return builds[1:]


async def _find_tracked_root(build: KustomizeBuild, get_build: BuildLookup) -> KustomizeBuild | None:
    """Return `build` or the ancestor whose commit it inherits, if the tracker moves that commit."""
    visited_keys = set()
    while not build.spec.track:
        annotations = build.metadata.annotations
        if names.PARENT_COMMIT not in annotations or is_pinned_manually(build) or build.key in visited_keys:
            return None
        visited_keys.add(build.key)
        namespace, _, name = annotations.get(OWNER_ANNOTATION, "").partition("/")
        if not name or not (parent := await get_build(NamespacedName(namespace, name))):
            return None
        build = parent
    return build if is_following_ref(build) else None


def _gets_same_commits(first: KustomizeBuild, second: KustomizeBuild, refs: AdvertisedRefs) -> bool:
    assert first.spec.track and second.spec.track
    with suppress(KustodianError):
        return (
            is_same_repository(first.spec.source.url, second.spec.source.url)
            and first.spec.track.require == second.spec.track.require
            and select_head(first.spec, refs).ref == select_head(second.spec, refs).ref
        )
    return False
