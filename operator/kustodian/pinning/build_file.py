"""Reads and edits in place the pins of the KustomizeBuilds in a file. The builds need not be valid yet."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kustodian.api import names
from kustodian.api.build import KustomizeBuild
from kustodian.api.spec import BuildSpec, Pin
from kustodian.errors import BuildError, KustodianError
from kustodian.manifest.edit import InPlaceEditor
from kustodian.manifest.identity import ResourceId
from kustodian.manifest.paths import lookup
from kustodian.manifest.values import JsonObject, get_source_text, is_null, plain
from kustodian.source.reference import is_commit_sha

_NodePath = tuple[str | int, ...]
"""The index of a document in the file, followed by the path of a node in that document."""


class BuildFile:
    """The file at `path`, with its `builds`. Edits stay in memory until `save`."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._original_data = Path(path).read_bytes()
        try:
            self._editor = InPlaceEditor(self._original_data)
        except KustodianError as error:
            error.set_location(path)
            raise
        self.builds = [
            BuildDocument(path, line, content, self._editor, node_path)
            for index, (document, line) in enumerate(self._editor.documents)
            for node_path, content in _find_builds(document, (index,))
        ]

    def verify_edits(self) -> None:
        """Parse the edited text and check its pins. Through YAML aliases, an edit can change other nodes."""
        try:
            documents = InPlaceEditor(self._editor.to_bytes()).documents
        except BuildError:
            documents = []
        contents = [content for document, _ in documents for _, content in _find_builds(document, ())]
        if list(map(_get_commit_and_pins, contents)) != [build.expected_pins for build in self.builds]:
            raise BuildError(
                "spec.source cannot be edited in place; write it out without aliases", file=self.path
            )

    def save(self) -> None:
        """Replace the file atomically, if it was edited."""
        if (data := self._editor.to_bytes()) == self._original_data:
            return
        target = Path(self.path).resolve()
        if target.read_bytes() != self._original_data:
            raise BuildError("the file was modified concurrently; run the command again", file=self.path)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".pin-") as directory:
            temporary_file = Path(directory, target.name)
            temporary_file.write_bytes(data)
            shutil.copymode(target, temporary_file)
            os.replace(temporary_file, target)


class BuildDocument:
    """One KustomizeBuild in a `BuildFile`. `commit` and `pins` keep their values from before any edit."""

    def __init__(
        self, file: str, line: int, content: JsonObject, editor: InPlaceEditor, node_path: _NodePath
    ) -> None:
        identity = ResourceId.from_object(content)
        self.file = file
        self.line = line
        self.name = identity.name
        self.namespace = identity.namespace
        self.url = _get_string(content, "spec", "source", "url")
        self.ref = _get_string(content, "spec", "source", "ref")
        self.commit, self.pins = self.expected_pins = _get_commit_and_pins(content)
        self._content = content
        self._editor = editor
        self._source_path = (*node_path, "spec", "source")

    @property
    def is_pinned(self) -> bool:
        """Whether `commit` is a full SHA. A new build has none, or a placeholder such as forty zeros."""
        return (
            is_commit_sha(self.commit) and self.commit == self.commit.lower() and bool(self.commit.strip("0"))
        )

    @property
    def is_following_ref(self) -> bool:
        """Whether the operator sets the commit, because the manifest has `track` and no commit."""
        return not self.commit and lookup(self._content, ("spec", "track")) is not None

    @contextmanager
    def add_error_context(self) -> Iterator[None]:
        """Prefix an error with this build's location and name. Its own location may be in the repository."""
        try:
            yield
        except KustodianError as error:
            raise KustodianError(f'build "{self.name}": {error}', file=self.file, line=self.line) from None

    def validate_spec(self) -> None:
        """Raise `BuildError` if the spec has an unknown field or an invalid value."""
        KustomizeBuild.validate_partial_spec(plain(lookup(self._content, ("spec",))))

    def create_spec(self, commit: str, pins: Sequence[JsonObject]) -> BuildSpec:
        """Return a spec at `commit` and `pins`, with only the fields that determine the remote inputs.

        The other fields may be incomplete, because an overlay or a variable can supply them later.
        """
        original_spec = plain(lookup(self._content, ("spec",)))
        overlay = original_spec.get("overlay") or {}
        spec = {
            "source": original_spec["source"] | {"commit": commit, "pins": list(pins)},
            "overlay": {name: value for name, value in overlay.items() if value is not None}
            if isinstance(overlay, dict)
            else overlay,
            "overlayMode": original_spec.get("overlayMode"),
            "serviceAccountName": "default",
        }
        return KustomizeBuild.parse_strict({"metadata": {"name": self.name}, "spec": spec}).spec

    def set_pins(self, commit: str, pins: Sequence[Pin]) -> None:
        """Write `commit` and `pins` to `spec.source`. A retained entry keeps its position and comments."""
        if "sops" in self._content:
            raise BuildError("the build is encrypted, and an edit would invalidate its MAC; use `sops set`")
        if commit != self.commit:
            self._editor.set_string((*self._source_path, "commit"), commit)
        new_entries = {get_pin_key(entry): entry for entry in (pin.to_api_dict() for pin in pins)}
        retained_entries, removed_indexes = [], []
        for index, old_entry in enumerate(self.pins):
            if (entry := new_entries.pop(get_pin_key(old_entry), None)) is None:
                removed_indexes.append(index)
                continue
            retained_entries.append(old_entry | entry)
            for field in entry:
                if entry[field] != old_entry.get(field):
                    self._editor.set_string((*self._source_path, "pins", index, field), entry[field])
        self._editor.update_list((*self._source_path, "pins"), removed_indexes, list(new_entries.values()))
        self.expected_pins = commit, [*retained_entries, *new_entries.values()]


def get_pin_key(pin: JsonObject) -> tuple[str, str, bool]:
    """Return the key that identifies the remote input of `pin`, whatever its digest."""
    return pin.get("url", ""), pin.get("ref", ""), "sha256" in pin


def _find_builds(node: Any, node_path: _NodePath) -> Iterator[tuple[_NodePath, JsonObject]]:
    """Yield `node` if it is a build, or the builds among its items if it is a List."""
    if not isinstance(node, dict):
        return
    identity = ResourceId.from_object(node)
    if (identity.group, identity.kind) == (names.GROUP, names.BUILD_KIND):
        yield node_path, node
    elif identity.kind.endswith("List") and isinstance(node.get("items"), list):
        for index, item in enumerate(node["items"]):
            yield from _find_builds(item, (*node_path, "items", index))


def _get_commit_and_pins(content: JsonObject) -> tuple[str, list[JsonObject]]:
    pins = lookup(content, ("spec", "source", "pins"))
    entries = [pin if isinstance(pin, dict) else {} for pin in pins] if isinstance(pins, list) else []
    commit = _get_string(content, "spec", "source", "commit")
    return commit, [{key: _get_string(entry, key) for key in entry} for entry in entries]


def _get_string(node: JsonObject, *path: str) -> str:
    """Return the source text of the scalar at `path` in `node`, or an empty string if there is none."""
    value = lookup(node, path)
    return "" if is_null(value) or isinstance(value, dict | list) else str(get_source_text(value))
