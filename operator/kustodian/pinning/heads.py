"""Selects the branch or tag that a spec follows, and refuses tags that were moved or deleted."""

from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from kustodian.api import names
from kustodian.api.build import KustomizeBuild
from kustodian.api.spec import BuildSpec
from kustodian.errors import BuildError, FetchError, suggest_close_match
from kustodian.source.git.advertised_refs import BRANCH_PREFIX, TAG_PREFIX, AdvertisedRefs
from kustodian.source.git.command import remove_unprintable
from kustodian.source.semver import VersionRange, parse_version

_MAX_HINT_NAME_LENGTH = 50
_MAX_HINT_CANDIDATES = 100
_ACCEPT_REMEDY = "to accept that, remove spec.source.commit"


class Head(NamedTuple):
    """The full name of a ref, and its commit."""

    ref: str
    commit: str

    @property
    def is_tag(self) -> bool:
        return self.ref.startswith(TAG_PREFIX)

    @property
    def short_name(self) -> str:
        return _shorten_ref(self.ref)


def follows_default_branch(spec: BuildSpec) -> bool:
    """Return whether `spec` names neither a ref nor a semver range."""
    return (spec.source.ref or "HEAD") == "HEAD" and not (spec.track and spec.track.semver)


def select_head(spec: BuildSpec, refs: AdvertisedRefs) -> Head:
    """Return the one of `refs` that `spec` follows, or raise FetchError if there is none."""
    if spec.track and spec.track.semver:
        tags = tuple(name.removeprefix(TAG_PREFIX) for name in refs.commits if name.startswith(TAG_PREFIX))
        if not (tag := _select_highest_tag(spec.track.semver, tags)):
            raise FetchError(f'no tag matches spec.track.semver "{spec.track.semver}"', permanent=True)
        return Head(TAG_PREFIX + tag, refs.commits[TAG_PREFIX + tag])
    if follows_default_branch(spec):
        if "HEAD" not in refs.commits:
            raise FetchError("the repository has no default branch; set spec.source.ref", permanent=True)
        return Head(refs.default_branch, refs.commits["HEAD"])
    # Unlike in git, a branch wins. Otherwise, permission to push tags would bypass branch protection.
    ref = spec.source.ref or ""
    for name in (ref, BRANCH_PREFIX + ref, TAG_PREFIX + ref, f"refs/{ref}"):
        if name in refs.commits:
            return Head(name, refs.commits[name])
    # difflib takes cubic time, so it gets few and short names.
    short_names = (name for name in refs.commits if len(name) <= _MAX_HINT_NAME_LENGTH)
    candidates = map(_shorten_ref, islice(short_names, _MAX_HINT_CANDIDATES))
    hint = suggest_close_match(ref, candidates) if len(ref) <= _MAX_HINT_NAME_LENGTH else ""
    raise FetchError(f'spec.source.ref: the repository has no branch or tag "{ref}"{hint}', permanent=True)


def validate_head(build: KustomizeBuild, head: Head) -> None:
    """Raise FetchError if `head` results from moving or deleting the ref from which `build` was pinned."""
    spec, pinned_ref = build.spec, build.metadata.annotations.get(names.TRACKED_REF, "")
    if not spec.source.commit or not head.is_tag:
        return
    pinned_name, message = _shorten_ref(pinned_ref), ""
    if pinned_ref == head.ref and spec.source.commit != head.commit:
        message = f"the tag {pinned_name} was moved to {head.commit}"
    elif spec.track and spec.track.semver:
        is_in_range = pinned_ref.startswith(TAG_PREFIX) and _select_highest_tag(
            spec.track.semver, (pinned_name,)
        )
        pinned_version, version = parse_version(pinned_name), parse_version(head.short_name)
        if is_in_range and pinned_version and version and version < pinned_version:
            message = f"the highest matching tag dropped from {pinned_name} to {head.short_name}"
    elif pinned_ref == f"{BRANCH_PREFIX}{spec.source.ref}":
        message = f"the branch {pinned_name} was deleted, and a tag has its name"
    if message:
        raise FetchError(f"{message}; {_ACCEPT_REMEDY}", permanent=True)


@lru_cache(maxsize=64)
def _select_highest_tag(version_range: str, tags: tuple[str, ...]) -> str | None:
    try:
        return VersionRange.parse(version_range).select_highest(tags)
    except BuildError as error:
        raise BuildError(f"spec.track.semver: {error.message}") from None


def _shorten_ref(ref: str) -> str:
    return remove_unprintable(ref.removeprefix(TAG_PREFIX if ref.startswith(TAG_PREFIX) else BRANCH_PREFIX))
