"""Reads and renders the repositories of converted builds, with the user's git credentials."""

import dataclasses
import json
from collections.abc import Sequence
from typing import NamedTuple

from kustodian.api.build import KustomizeBuild
from kustodian.api.spec import BuildSpec
from kustodian.engine.kustomization import FILE_NAMES
from kustodian.errors import FetchError, KustodianError
from kustodian.manifest.values import JsonObject
from kustodian.pinning.discovery import convert_to_api_pin
from kustodian.pinning.heads import select_head
from kustodian.render.job import RenderJob
from kustodian.render.local import RenderOptions
from kustodian.render.pipeline import render_job
from kustodian.source.git.advertised_refs import AdvertisedRefs
from kustodian.source.git.commit_tree import CommitTree
from kustodian.source.remotes.history import list_refs
from kustodian.source.remotes.local_provider import LocalContentProvider
from kustodian.source.remotes.recording import PinRecorder
from kustodian.source.url import parse_url


class Render(NamedTuple):
    """The objects of a build before variable substitution, and the remote inputs that they need."""

    objects: Sequence[JsonObject]
    pins: list[JsonObject]
    has_encrypted_files: bool


class Directory(NamedTuple):
    """The directory `path` in the commit `tree`."""

    tree: CommitTree
    path: str

    def has_entry(self, name: str) -> bool:
        """Return whether the relative path `name` exists."""
        return self.tree.resolve(f"{self.path}/{name}")[1] is not None

    @property
    def has_kustomization(self) -> bool:
        return any(map(self.has_entry, FILE_NAMES))


class Repositories:
    """Lists the refs of each repository once, and renders each distinct build once."""

    def __init__(self, options: RenderOptions) -> None:
        self._options = options
        self._provider = LocalContentProvider()
        self._refs: dict[str, AdvertisedRefs | FetchError] = {}
        self._renders: dict[str, Render | KustodianError] = {}

    def find_directory(self, spec: JsonObject) -> Directory | None:
        """Return the path of `spec`, or None if it cannot be read. `render_build` reports the cause."""
        try:
            fields = {"source": spec["source"], "track": spec.get("track"), "serviceAccountName": "default"}
            parsed = KustomizeBuild.parse({"metadata": {"name": "any"}, "spec": fields}).spec
            tree = CommitTree(self._provider, parsed.source.url, self._resolve_commit(parsed))
            path, file_type = tree.resolve(f"/{parsed.source.path}")
        except KustodianError:
            return None
        return Directory(tree, path) if file_type == "directory" else None

    def render_build(self, manifest: JsonObject) -> Render:
        """Render the build `manifest` at its commit, or else at the head that it tracks."""
        key = json.dumps(manifest, sort_keys=True)
        if key not in self._renders:
            try:
                self._renders[key] = self._render_build(KustomizeBuild.parse_strict(manifest))
            except KustodianError as error:
                self._renders[key] = error
        if isinstance(render := self._renders[key], KustodianError):
            raise render
        return render

    def _render_build(self, build: KustomizeBuild) -> Render:
        source = build.spec.source.model_copy(update={"commit": self._resolve_commit(build.spec)})
        job = RenderJob.from_spec(build.spec.model_copy(update={"source": source}), {}, ())
        recorder = PinRecorder(self._provider, [])
        result = render_job(
            dataclasses.replace(job, variables=None),
            recorder,
            self._options.for_build(build.metadata.name, build.metadata.namespace).create_dependencies(),
        )
        pins = [convert_to_api_pin(pin).to_api_dict() for pin in recorder.used_pins]
        return Render(result.objects, pins, bool(result.secrets or result.undecrypted_files))

    def _resolve_commit(self, spec: BuildSpec) -> str:
        url = spec.source.url
        parse_url(url)
        if url not in self._refs:
            try:
                self._refs[url] = list_refs(url)
            except FetchError as error:
                self._refs[url] = error
        if isinstance(refs := self._refs[url], FetchError):
            raise refs
        return spec.source.commit or select_head(spec, refs).commit
