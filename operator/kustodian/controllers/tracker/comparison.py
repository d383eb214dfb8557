"""Determines whether a commit changes the render of a build, or of a child that inherits its commit."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from kustodian.api import names
from kustodian.api.build import KustomizeBuild
from kustodian.api.names import NamespacedName
from kustodian.api.tracking import is_pinned_manually
from kustodian.builds.input_references import get_input_references
from kustodian.controllers.tracker.history import RepositoryHistory
from kustodian.controllers.tracker.summaries import RenderSummary, SummaryCache
from kustodian.delivery.model.directives import OWNER_ANNOTATION
from kustodian.errors import BuildError, FetchError, KustodianError
from kustodian.kube.object_ref import ObjectRef

type BuildLookup = Callable[[NamespacedName], Awaitable[KustomizeBuild | None]]


@dataclass
class _Findings:
    is_changed: bool = False
    changed_children: list[KustomizeBuild] = field(default_factory=list)
    visited_keys: set[NamespacedName] = field(default_factory=set)
    changed_inputs: set[ObjectRef] = field(default_factory=set)
    child_errors: list[tuple[KustomizeBuild, KustodianError]] = field(default_factory=list)


@dataclass(frozen=True)
class RenderComparer:
    """Compares renders of the builds of one repository. Each is rendered with its own ServiceAccount."""

    summaries: SummaryCache
    history: RepositoryHistory
    get_build: BuildLookup

    async def is_render_changed(self, build: KustomizeBuild, commit: str) -> bool:
        """Return whether `commit` renders differently than the pin of `build`. Raise if it fails to."""
        findings = _Findings()
        await self._compare_build(build, build.spec.source.commit, commit, findings)
        for child, error in findings.child_errors:
            # The child may need a value that this commit adds to one of its inputs.
            if findings.changed_inputs.isdisjoint(_list_input_refs(child)):
                message = f"the child build {child.key}: {error}"
                if isinstance(error, FetchError):
                    raise FetchError(message, permanent=error.permanent)
                raise BuildError(message)
        return findings.is_changed

    async def is_affected(self, build: KustomizeBuild, commit: str) -> bool:
        """Return whether `commit` changes or breaks the render of `build`."""
        try:
            return commit != build.spec.source.commit and await self.is_render_changed(build, commit)
        except KustodianError:
            return True

    async def list_changed_children(self, build: KustomizeBuild, commit: str) -> list[KustomizeBuild]:
        """Return the descendants that inherit the commit of `build`, and whose render `commit` changes."""
        findings = _Findings()
        await self._compare_build(build, build.spec.source.commit, commit, findings)
        return findings.changed_children

    async def _compare_build(
        self, build: KustomizeBuild, old_commit: str, new_commit: str, findings: _Findings
    ) -> None:
        is_child = bool(findings.visited_keys)
        findings.visited_keys.add(build.key)
        old = await self._find_summary(build, old_commit)
        try:
            new = await self.summaries.get_summary(build, new_commit, self.history)
        except KustodianError as error:
            if not is_child:
                raise
            # A child that is already broken must not block the other children.
            findings.is_changed = True
            findings.child_errors += [(build, error)] if old else []
            return
        if not old or old.objects_digest != new.objects_digest:
            findings.is_changed = True
            findings.changed_children += [build] if is_child else []
        if not old:
            return
        findings.changed_inputs.update(
            ref for ref, _ in new.input_digests.items() - old.input_digests.items()
        )
        for key, digest in new.child_digests.items():
            # The live spec of a child whose manifest changes says nothing about its next render.
            if key in findings.visited_keys or digest != old.child_digests.get(key):
                continue
            child = await self.get_build(key)
            if not child or not _is_applied_child(child, build, old_commit):
                findings.is_changed |= old_commit != new_commit
            elif not is_pinned_manually(child):
                await self._compare_build(child, old_commit, new_commit, findings)

    async def _find_summary(self, build: KustomizeBuild, commit: str) -> RenderSummary | None:
        try:
            return await self.summaries.get_summary(build, commit, self.history) if commit else None
        except KustodianError:
            return None


def _is_applied_child(child: KustomizeBuild, parent: KustomizeBuild, commit: str) -> bool:
    annotations = child.metadata.annotations
    return (annotations.get(OWNER_ANNOTATION), annotations.get(names.PARENT_COMMIT)) == (
        str(parent.key),
        commit,
    )


def _list_input_refs(build: KustomizeBuild) -> list[ObjectRef]:
    return [
        ObjectRef(
            group="", kind=reference.resource.kind, namespace=build.metadata.namespace, name=reference.name
        )
        for reference in get_input_references(build.spec)
    ]
