"""The result of converting one object, and the field reader that lets no field be dropped in silence."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from kustodian.api import names
from kustodian.manifest.values import JsonObject
from kustodian.migration.objects import InputObject

_TYPE_NAMES = {str: "a string", bool: "a boolean", list: "a list", dict: "a map"}
_RUNTIME_METADATA_PREFIXES = (
    *("kubectl.kubernetes.io/", "reconcile.fluxcd.io/", "meta.helm.sh/", "app.kubernetes.io/managed-by"),
    *("kustomize.toolkit.fluxcd.io/", "argocd.argoproj.io/", "notified.notifications.argoproj.io"),
    "app.kubernetes.io/instance",
)


class Finding(NamedTuple):
    """A statement about one field of the converted object."""

    field: str
    message: str


@dataclass
class Conversion:
    """What replaces `origin`."""

    origin: InputObject
    manifest: JsonObject | None = None
    """The build or the notifier."""
    prerequisites: list[JsonObject] = field(default_factory=list)
    """The Namespaces, ServiceAccounts, roles and Secrets that `manifest` needs."""
    commands: list[str] = field(default_factory=list)
    """Shell commands that copy credentials, which are never printed."""
    problems: list[Finding] = field(default_factory=list)
    """What cannot be mapped."""
    notes: list[Finding] = field(default_factory=list)
    """What is mapped to behaviour that differs."""

    @property
    def build(self) -> JsonObject | None:
        return self.manifest if self.manifest and self.manifest["kind"] == names.BUILD_KIND else None

    def add_problem(self, field_path: str, message: str) -> None:
        """Record that `field_path` cannot be mapped. `message` includes the remedy."""
        self.problems.append(Finding(field_path, message))

    def add_note(self, field_path: str, message: str) -> None:
        """Record that `field_path` is mapped with the difference in `message`."""
        self.notes.append(Finding(field_path, message))

    def read_spec(self, other: InputObject | None = None) -> FieldReader:
        """Return a reader of the spec of `origin`, or of the referenced object `other`."""
        path = f"{other.key} spec" if other else "spec"
        return FieldReader((other or self.origin).get("spec"), path, self)

    def create_manifest(self, kind: str, namespace: str, name: str, spec: JsonObject) -> None:
        """Set `manifest`, with the labels and annotations of `origin` that no controller maintains."""
        metadata: JsonObject = {"name": name, "namespace": namespace}
        for section in ("labels", "annotations"):
            entries = self.origin.get("metadata", section) or {}
            metadata[section] = {
                key: value for key, value in entries.items() if not key.startswith(_RUNTIME_METADATA_PREFIXES)
            }
        self.manifest = {"apiVersion": names.API_VERSION, "kind": kind, "metadata": omit_empty(metadata)}
        self.manifest["spec"] = spec


class FieldReader:
    """Reads the fields of a map. `report_unread` makes a problem of each field that no code has read."""

    def __init__(self, content: object, path: str, conversion: Conversion) -> None:
        self._path = path
        self._conversion = conversion
        self._content: JsonObject = content if isinstance(content, dict) else {}
        self._read_names: set[str] = set()
        self._children: list[FieldReader] = []
        self.is_present = content is not None
        if self.is_present and not isinstance(content, dict):
            conversion.add_problem(path, "must be a map; correct it")

    def read[T](self, name: str, default: T) -> T:
        """Return the field `name`, which must have the type of `default`, or `default` if it is unset."""
        value = self.read_any(name)
        if isinstance(value, type(default)):
            return value
        if value is not None:
            self.add_problem(name, f"must be {_TYPE_NAMES[type(default)]}; correct it")
        return default

    def read_any(self, name: str) -> Any:
        """Return the field `name` as it is, or None."""
        self._read_names.add(name)
        return self._content.get(name)

    def read_strings(self, name: str) -> list[str]:
        """Return the list of strings `name`."""
        return [str(item) for item in self.read(name, list[object]())]

    def read_map(self, name: str) -> FieldReader:
        """Return a reader of the map `name`, which is empty if the field is unset."""
        self._children.append(FieldReader(self.read_any(name), f"{self._path}.{name}", self._conversion))
        return self._children[-1]

    def read_maps(self, name: str) -> list[FieldReader]:
        """Return a reader of each map in the list `name`."""
        readers = [
            FieldReader(item, f"{self._path}.{name}[{index}]", self._conversion)
            for index, item in enumerate(self.read(name, list[object]()))
        ]
        self._children += readers
        return readers

    def ignore(self, *field_names: str) -> None:
        """Accept `field_names`, which affect nothing that is deployed. With no names, accept all fields."""
        self._read_names.update(field_names or self._content)

    def reject(self, name: str, message: str) -> None:
        """Report the problem `message` if the field `name` is set."""
        if self.read_any(name):
            self.add_problem(name, message)

    def add_problem(self, name: str, message: str) -> None:
        """Record that the field `name` cannot be mapped."""
        self._conversion.add_problem(f"{self._path}.{name}", message)

    def add_note(self, name: str, message: str) -> None:
        """Record that the field `name` is mapped with a difference."""
        self._conversion.add_note(f"{self._path}.{name}", message)

    def report_unread(self) -> None:
        """Report each field of this map, and of the maps read from it, that was not read."""
        for path in self._find_unread():
            self._conversion.add_problem(path, "is an unknown field; check what it does, and map it manually")

    def _find_unread(self) -> Iterator[str]:
        for name, value in self._content.items():
            if name not in self._read_names and value is not None:
                yield f"{self._path}.{name}"
        for child in self._children:
            yield from child._find_unread()


def omit_empty(fields: JsonObject) -> JsonObject:
    """Return `fields` without the values that are None, an empty string, an empty list or an empty map."""
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}
