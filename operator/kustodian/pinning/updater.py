"""Computes the new commit and pins of a build, from a ref or from another build. It writes no file."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from kustodian.api.spec import BuildSpec, Pin
from kustodian.errors import BuildError, FetchError
from kustodian.manifest.values import JsonObject
from kustodian.pinning.build_file import BuildDocument, get_pin_key
from kustodian.pinning.discovery import discover_pins, find_missing_pins
from kustodian.render.local import RenderOptions
from kustodian.source.reference import canonicalize_url, strip_credentials
from kustodian.source.remotes.history import CommitRange, list_commits_between, resolve_ref
from kustodian.source.remotes.local_provider import ReachableContentProvider


class PinUpdate(NamedTuple):
    """The new `commit` and `pins` of `build`."""

    build: BuildDocument
    commit: str
    pins: list[Pin]
    history: CommitRange | None
    """None if the build had no commit, or the server no longer has it."""
    warning: str = ""

    @property
    def pin_changes(self) -> list[tuple[JsonObject | None, JsonObject | None]]:
        """The old and new value of each entry that differs."""
        old = {get_pin_key(entry): entry for entry in self.build.pins}
        new = {get_pin_key(entry): entry for entry in (pin.to_api_dict() for pin in self.pins)}
        return [(old.get(key), new.get(key)) for key in old | new if old.get(key) != new.get(key)]


class PinUpdater:
    """Computes updates. It resolves each ref once, so that all builds on one branch get the same commit."""

    def __init__(self, options: RenderOptions) -> None:
        self._options = options
        self._resolve_ref = cache(resolve_ref)
        self._fetch_history = cache(_fetch_history)
        self._reachable_provider = ReachableContentProvider()
        self._discovered_pins: dict[tuple[str, bool], list[Pin]] = {}

    def update_to_ref(self, build: BuildDocument, ref: str | None, *, keep_pins: bool) -> PinUpdate:
        """Update `build` to `ref`, by default `spec.source.ref`. `keep_pins` preserves its existing pins."""
        _require_url(build)
        if not (ref := ref or build.ref):
            raise BuildError("no branch or tag to resolve; pass --ref, or set spec.source.ref")
        commit = self._resolve_ref(build.url, ref)
        spec = build.create_spec(commit, build.pins if keep_pins else [])
        return self._create_update(build, commit, self._discover_pins(build, spec, update=not keep_pins))

    def promote_build(self, build: BuildDocument, origins: Sequence[BuildDocument]) -> PinUpdate:
        """Copy the commit and pins of the matching build in `origins` to `build`.

        An input that only `build` has keeps its pin, or gets a new one.
        """
        _require_url(build)
        origin = _select_origin(build, origins)
        with origin.add_error_context():
            _require_url(origin)
            if not origin.is_pinned:
                raise BuildError("spec.source.commit is not a full commit to promote; pin it first")
            copied_pins = origin.create_spec(origin.commit, origin.pins).source.pins
        copied_keys = set(map(get_pin_key, origin.pins))
        own_entries = [entry for entry in build.pins if get_pin_key(entry) not in copied_keys]
        spec = build.create_spec(origin.commit, [*origin.pins, *own_entries])
        try:
            extra_pins = [
                pin for pin in self._discover_pins(build, spec, update=False) if pin not in copied_pins
            ]
        except FetchError as error:
            if canonicalize_url(build.url) != canonicalize_url(origin.url):
                raise
            warning = f"copied without a check that the commit renders: {error}"
            return PinUpdate(build, origin.commit, spec.source.pins, None, warning)
        return self._create_update(build, origin.commit, [*copied_pins, *extra_pins])

    def find_unpinned_inputs(self, build: BuildDocument) -> list[str]:
        """Return a description of each input of `build` that has no pin.

        Raise `FetchError` if it uses a commit that is on no branch or tag.
        """
        _require_url(build)
        if not build.is_pinned:
            return ["spec.source.commit"]
        build.validate_spec()
        missing_pins = find_missing_pins(
            build.create_spec(build.commit, build.pins),
            self._options.for_build(build.name, build.namespace),
            self._reachable_provider,
        )
        return [format_pin_input(pin.to_api_dict()) for pin in missing_pins]

    def _discover_pins(self, build: BuildDocument, spec: BuildSpec, *, update: bool) -> list[Pin]:
        key = spec.model_dump_json(), update
        if key not in self._discovered_pins:
            options = self._options.for_build(build.name, build.namespace)
            self._discovered_pins[key] = discover_pins(spec, options, update=update)
        return self._discovered_pins[key]

    def _create_update(self, build: BuildDocument, commit: str, pins: list[Pin]) -> PinUpdate:
        history = self._fetch_history(build.url, build.commit, commit) if build.is_pinned else None
        return PinUpdate(build, commit, pins, history)


def format_pin_input(pin: JsonObject) -> str:
    """Format the URL and ref of `pin` for a message, without credentials."""
    url = strip_credentials(pin.get("url", ""))
    return f"{url} at {pin['ref']}" if pin.get("ref") else url


def _fetch_history(url: str, old_commit: str, new_commit: str) -> CommitRange | None:
    try:
        return list_commits_between(url, old_commit, new_commit)
    except FetchError:
        return None


def _select_origin(build: BuildDocument, origins: Sequence[BuildDocument]) -> BuildDocument:
    """Return the only one of `origins`, or else the one with the repository of `build`, and then its name."""
    same_repository = [
        origin for origin in origins if canonicalize_url(origin.url) == canonicalize_url(build.url)
    ]
    same_name = [origin for origin in same_repository if origin.name == build.name]
    for candidates in (origins if len(origins) == 1 else same_repository, same_name):
        if candidates and all(origin.expected_pins == candidates[0].expected_pins for origin in candidates):
            return candidates[0]
    if same_repository:
        raise BuildError(
            f"{same_repository[0].file} pins this repository at several commits, "
            "and this build's name does not select one"
        )
    raise BuildError(f"{origins[0].file} has no build of {strip_credentials(build.url)}")


def _require_url(build: BuildDocument) -> None:
    if not build.url:
        raise BuildError("spec.source.url is missing")
