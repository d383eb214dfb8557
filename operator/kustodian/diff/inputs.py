"""A build as one side of a diff sees it, with the commit that the operator would select for it."""

from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from kustodian.api.build import KustomizeBuild
from kustodian.api.spec import BuildSpec, Pin
from kustodian.errors import FetchError
from kustodian.pinning.discovery import replace_pin
from kustodian.pinning.heads import Head, select_head
from kustodian.render.child_builds import is_same_repository
from kustodian.source.git.advertised_refs import AdvertisedRefs
from kustodian.source.remotes.history import list_refs
from kustodian.source.remotes.local_provider import LocalContentProvider


@dataclass
class DiffSide:
    """The state of the repositories before or after the change."""

    provider: LocalContentProvider = field(default_factory=LocalContentProvider)
    urls: Sequence[str] = ()
    """The repositories of the builds on the command line."""
    moved_refs: list[tuple[BuildSpec, str]] = field(default_factory=list)
    """Each spec whose ref is assumed to point to another commit, as it would after a merge."""
    _refs_by_url: dict[str, AdvertisedRefs] = field(default_factory=dict)

    def resolve_head(self, spec: BuildSpec) -> str:
        """Return the commit of the branch or tag that `spec` follows."""
        head = self._select_head(spec)
        for moved_spec, commit in self.moved_refs:
            with suppress(FetchError):  # The ref of a pinned build may no longer exist.
                if (
                    is_same_repository(moved_spec.source.url, spec.source.url)
                    and self._select_head(moved_spec).ref == head.ref
                ):
                    return commit
        return head.commit

    def _select_head(self, spec: BuildSpec) -> Head:
        url = spec.source.url
        if url not in self._refs_by_url:
            self._refs_by_url[url] = list_refs(url)
        return select_head(spec, self._refs_by_url[url])


class BuildInput(NamedTuple):
    """One version of a build."""

    build: KustomizeBuild
    side: DiffSide
    variables: tuple[Mapping[str, str], Set[str]] | None = None
    """The values of `spec.substitute.from` and the secret names among them, or None if unavailable."""
    has_explicit_commit: bool = False
    """Whether the command line chose the commit."""
    is_child: bool = False
    parent_secrets: frozenset[str] = frozenset()
    """The secret values of the parent's render, which the spec and the variables may contain."""

    @property
    def pins_new_inputs(self) -> bool:
        """Whether a remote input without a pin is rendered at its current version, and is not an error."""
        return self.has_explicit_commit or self.build.spec.track is not None

    @property
    def needs_parent(self) -> bool:
        return not self.build.spec.source.commit and self.build.spec.track is None

    @property
    def is_foreign(self) -> bool:
        """Whether its repository is another than those on the command line, so the user may lack access."""
        return not any(is_same_repository(url, self.build.spec.source.url) for url in self.side.urls)

    def resolve_commit(self) -> BuildInput:
        """Return a copy at the head of its ref, if it has `spec.track` and no commit."""
        spec = self.build.spec
        if spec.source.commit or spec.track is None:
            return self
        return self.replace_pin(self.side.resolve_head(spec), spec.source.pins)

    def replace_pin(self, commit: str, pins: Sequence[Pin]) -> BuildInput:
        """Return a copy whose source has `commit` and `pins`."""
        spec = replace_pin(self.build.spec, commit, pins)
        return self._replace(build=self.build.model_copy(update={"spec": spec}))
