"""The identity of a Kubernetes object: group, version, kind, namespace and name."""

from typing import Any, NamedTuple

from kustodian.manifest.values import JsonObject, get_source_text, is_null


class ResourceId(NamedTuple):
    """Identifies an object. The core group and an unset namespace are empty strings."""

    group: str
    version: str
    kind: str
    namespace: str
    name: str

    @classmethod
    def from_object(cls, content: JsonObject) -> ResourceId:
        """Return the ID of the object `content`. A missing or malformed field is an empty string."""
        metadata = content.get("metadata")
        if not isinstance(metadata, dict):
            metadata = {}
        group, _, version = _get_field_text(content.get("apiVersion")).rpartition("/")
        kind, namespace, name = content.get("kind"), metadata.get("namespace"), metadata.get("name")
        return cls(group, version, _get_field_text(kind), _get_field_text(namespace), _get_field_text(name))

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    def __str__(self) -> str:
        name = f"{self.namespace}/{self.name}" if self.namespace else self.name
        return f'{self.kind} "{name}"'


def strip_hash_suffix(name: str) -> str:
    """Return the base name of a generated object, whose `name` ends in a dash and a content hash."""
    return name.rpartition("-")[0]


def _get_field_text(value: Any) -> str:
    if type(value) is str:
        return value
    return "" if is_null(value) or isinstance(value, dict | list) else str(get_source_text(value))
