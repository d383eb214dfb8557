"""The deprecated `vars`: each is bound to a resource when declared, and resolved at the end of the build."""

from collections.abc import Iterable
from typing import Any

from kustodian.engine.config import Config
from kustodian.engine.resource import Resource
from kustodian.engine.resource_set import Resources
from kustodian.engine.schema import CLUSTER_SCOPE
from kustodian.errors import BuildError
from kustodian.manifest.identity import ResourceId
from kustodian.manifest.paths import resolve_dotted_path, split_dotted_path
from kustodian.manifest.values import get_source_text, is_null, plain


class ObjectReference(Config):
    """The `objref` of a var."""

    api_version: str = ""
    group: str = ""
    version: str = ""
    kind: str = ""
    name: str = ""
    namespace: str = ""

    @property
    def id(self) -> ResourceId:
        group, _, version = self.api_version.rpartition("/")
        return ResourceId(group or self.group, version or self.version, self.kind, self.namespace, self.name)


class FieldReference(Config):
    """The `fieldref` of a var."""

    field_path: str = ""


class Variable(Config):
    """An entry of `vars`."""

    name: str = ""
    objref: ObjectReference = ObjectReference()
    fieldref: FieldReference = FieldReference()

    def bind_resource(self, resources: Resources) -> None:
        """Flag the one of `resources` that `objref` names, so that the var finds it after any rename."""
        target_id = self.objref.id
        if target_id.namespace or resources.schema.get_scope(target_id) == CLUSTER_SCOPE:
            matches = resources.find_by_id(target_id)
        else:
            matches = [
                resource
                for resource in resources.named(target_id.name)
                if any(resource_id._replace(namespace="") == target_id for resource_id in resource.ids)
            ]
        if len(matches) > 1:
            raise BuildError(f"the var {self.name} matches {len(matches)} objects: set objref.namespace")
        for resource in matches:
            resource.build_flags |= {self._build_flag}

    def resolve_value(self, resources: Resources) -> Any:
        """Return the value at `fieldref` in the one of `resources` that the var is bound to."""
        matches = resources.find(_get_build_flags, self._build_flag)
        if not matches:
            target_id = self.objref.id
            raise BuildError(f"the var {self.name} refers to no object: {target_id.api_version} {target_id}")
        path = self.fieldref.field_path or "metadata.name"
        segments = [token for segment in split_dotted_path(path) for token in _split_index(segment)]
        parent = resolve_dotted_path(matches[0].content, segments[:-1])
        value = resolve_dotted_path(parent, segments[-1:])
        if value is None and not (isinstance(parent, dict) and segments[-1] in parent):
            raise matches[0].error(f"has no {path}, which the var {self.name} refers to")
        return get_source_text(value) if is_null(value) else plain(value)

    @property
    def _build_flag(self) -> str:
        return f"var {self.name}"


def _get_build_flags(resource: Resource) -> Iterable[str]:
    return resource.build_flags


def _split_index(segment: str) -> list[str]:
    """Split a `segment` such as `ports[0]`, which a var accepts for `ports.0`."""
    name, _, index = segment.removesuffix("]").rpartition("[")
    return [name, index] if segment.endswith("]") and index.isdecimal() else [segment]
