"""One Kubernetes object of a build, with its build state."""

from collections.abc import Callable, Mapping
from typing import Any

from kustodian.engine.schema import SchemaHint
from kustodian.engine.shared_nodes import SharedNodeGroups
from kustodian.errors import BuildError
from kustodian.manifest.identity import ResourceId
from kustodian.manifest.paths import lookup, remove_value, set_value
from kustodian.manifest.styles import quote_if_needed
from kustodian.manifest.values import JsonObject, get_source_text

_NO_SUBSTITUTES: Mapping[tuple[str, ...], tuple[Any, Any]] = {}


class Resource:
    """A Kubernetes object, which can be modified through `data` or `content`.

    `data` is a private copy to mutate in place. `content` is faster, but is shared with other resources
    and builds: assign a modified copy to it, as `set` does, and never mutate it.
    """

    __slots__ = (
        "_content",
        "_id",
        "_is_mutable",
        "behavior",
        "build_flags",
        "file",
        "hash_substitutes",
        "line",
        "needs_hash",
        "on_change",
        "prefixes",
        "previous_ids",
        "schema_hints",
        "shared_nodes",
        "suffixes",
    )

    def __init__(
        self,
        content: JsonObject,
        *,
        needs_hash: bool = False,
        behavior: str = "",
        file: str | None = None,
        line: int | None = None,
    ) -> None:
        self._content = content
        self._id: ResourceId | None = None
        self._is_mutable = False
        self.needs_hash = needs_hash
        """Whether a hash of the content is appended to the name at the end of the build."""
        self.behavior = behavior
        """`merge` or `replace` when a generator's output updates an existing resource."""
        self.file = file
        self.line = line
        self.previous_ids: tuple[ResourceId, ...] = ()
        """Oldest first. Patches and name references may still use them."""
        self.prefixes: tuple[str, ...] = ()
        self.suffixes: tuple[str, ...] = ()
        self.build_flags: frozenset[str] = frozenset()
        """Flags that one step sets for a later step. They are not part of the output."""
        self.schema_hints: tuple[SchemaHint, ...] = ()
        self.shared_nodes: tuple[SharedNodeGroups, ...] = ()
        """Cleared by a step that serializes the resource, as an external plugin or a JSON patch does."""
        self.hash_substitutes: Mapping[tuple[str, ...], tuple[Any, Any]] = _NO_SUBSTITUTES
        """By path, each generated value and what represents it in the name hash. See `NameHashInputs`."""
        self.on_change: Callable[[Resource], None] | None = None

    def __repr__(self) -> str:
        return str(self.id)

    @property
    def content(self) -> JsonObject:
        """The object, read-only. Assign a modified copy to change it."""
        return self._content

    @content.setter
    def content(self, content: JsonObject) -> None:
        if content is not self._content:
            self._content = content
            self._is_mutable = False
            self._notify_change()

    @property
    def data(self) -> JsonObject:
        """The object as a private copy, which may be mutated until `commit_changes`."""
        if not self._is_mutable:
            self._content = _copy_node(self._content)
            self._is_mutable = True
        self._notify_change()
        return self._content

    def commit_changes(self) -> None:
        """Register the mutations of `data`. The content may then be shared again."""
        if self._is_mutable:
            self._is_mutable = False
            self._notify_change()

    def get(self, *path: str | int) -> Any:
        """Return the value at `path`, or None. Like `content`, it is read-only."""
        return lookup(self._content, path)

    def set(self, *path: str | int, to: Any) -> None:
        """Set the field at `path` to the value `to`, creating missing maps."""
        self.content = set_value(self._content, path, to)

    def unset(self, *path: str) -> None:
        """Remove the field at `path`, if it exists."""
        self.content = remove_value(self._content, path)

    def link_shared_nodes(self, before: JsonObject) -> None:
        """Link the fields with the same key that were added since the content was `before`."""
        self.shared_nodes += (SharedNodeGroups.from_added_keys(before, self._content),)

    def propagate_shared_nodes(self, before: JsonObject, patch: JsonObject | None = None) -> None:
        """Copy each value overwritten since the content was `before` to the fields linked to it.

        `patch` is the merge patch that made the change, if any.
        """
        if self.shared_nodes and self._content is not before:
            shared_nodes, self.shared_nodes = self.shared_nodes, ()
            for groups in shared_nodes:
                self.content, remaining = groups.propagate_writes(before, self._content, patch)
                if any(len(group) > 1 for group in remaining.get_groups()):
                    self.shared_nodes += (remaining,)

    @property
    def id(self) -> ResourceId:
        """The current group, version, kind, namespace and name."""
        if self._id is None or self._is_mutable:
            self._id = ResourceId.from_object(self._content)
        return self._id

    @property
    def original_id(self) -> ResourceId:
        """The id before any transformer changed it."""
        return self.ids[0]

    @property
    def ids(self) -> tuple[ResourceId, ...]:
        """The previous ids, then the current one. All have the current API version."""
        current = self.id
        previous = self.previous_ids
        if previous and previous[0][:2] != current[:2]:
            previous = tuple(ResourceId(current.group, current.version, *old_id[2:]) for old_id in previous)
        return (*previous, current)

    @property
    def kind(self) -> str:
        return self.id.kind

    @property
    def name(self) -> str:
        return self.id.name

    @property
    def namespace(self) -> str:
        return self.id.namespace

    @property
    def labels(self) -> dict[str, str]:
        """A copy of the labels."""
        return to_string_map(self.get("metadata", "labels"))

    @property
    def annotations(self) -> dict[str, str]:
        """A copy of the annotations."""
        return to_string_map(self.get("metadata", "annotations"))

    def record_previous_id(self) -> None:
        """Record the id before a change of name or namespace, so that name references are updated."""
        self.previous_ids += (self.id,)
        self.stringify_metadata("annotations")
        self._notify_change()

    def stringify_metadata(self, field: str) -> None:
        """Convert the values of `field` (`labels` or `annotations`) to their source text, such as `1.10`."""
        values = self.get("metadata", field)
        if isinstance(values, dict) and not all(isinstance(value, str) for value in values.values()):
            strings = {key: quote_if_needed(text) for key, text in to_string_map(values).items()}
            self.set("metadata", field, to=strings)

    def rename(self, name: str) -> None:
        """Set `metadata.name` to `name`. Name references are updated at the end of the build."""
        self.record_previous_id()
        self.set("metadata", "name", to=name)

    def error(self, cause: str) -> BuildError:
        """Return an error with the message `cause`, and this resource's id, file and line."""
        return BuildError(f"{self.id}: {cause}", file=self.file, line=self.line)

    def copy(self) -> Resource:
        """Return a copy that can be modified, or added to another set, without affecting this resource."""
        self.commit_changes()
        clone = Resource(
            self._content, needs_hash=self.needs_hash, behavior=self.behavior, file=self.file, line=self.line
        )
        clone._id, clone.previous_ids, clone.build_flags = self._id, self.previous_ids, self.build_flags
        clone.prefixes, clone.suffixes = self.prefixes, self.suffixes
        clone.schema_hints, clone.shared_nodes = self.schema_hints, self.shared_nodes
        clone.hash_substitutes = self.hash_substitutes
        return clone

    def _notify_change(self) -> None:
        self._id = None
        if self.on_change:
            self.on_change(self)


def to_string_map(node: Any) -> dict[str, str]:
    """Return the map `node` with each value as its source text, as kustomize reads labels and data."""
    if not isinstance(node, dict):
        return {}
    return {
        key: "" if isinstance(value, dict | list) else get_source_text(value) for key, value in node.items()
    }


def _copy_node(node: Any) -> Any:
    if isinstance(node, dict):
        return {key: _copy_node(value) for key, value in node.items()}
    return [_copy_node(item) for item in node] if isinstance(node, list) else node
