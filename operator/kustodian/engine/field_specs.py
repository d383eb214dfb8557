"""Field specs: the field paths, per kind, that a transformer updates."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from kustodian.engine.config import Config
from kustodian.engine.resource import Resource
from kustodian.errors import BuildError
from kustodian.manifest.identity import ResourceId
from kustodian.manifest.paths import split_path
from kustodian.manifest.values import is_null

ValueUpdater = Callable[[Any], Any]

FIRST_KINDS = (
    *("Namespace", "ResourceQuota", "StorageClass", "CustomResourceDefinition", "ServiceAccount"),
    *("PodSecurityPolicy", "Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding", "ConfigMap", "Secret"),
    *("Endpoints", "Service", "LimitRange", "PriorityClass", "PersistentVolume", "PersistentVolumeClaim"),
    *("Deployment", "StatefulSet", "CronJob", "PodDisruptionBudget"),
)
LAST_KINDS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")


class KindOrder:
    """A sort key: the kinds in `first`, then the others by group, version and kind, then those in `last`."""

    def __init__(self, first: Sequence[str] = FIRST_KINDS, last: Sequence[str] = LAST_KINDS) -> None:
        self._ranks = {kind: index - len(first) for index, kind in enumerate(first)}
        self._ranks |= {kind: index + 1 for index, kind in enumerate(last)}

    def __call__(self, gvk: ResourceId | GvkSelector) -> tuple[int, str]:
        return self._ranks.get(gvk.kind, 0), f"{gvk.group or '~G'}_{gvk.version or '~V'}_{gvk.kind or '~K'}"


class GvkSelector(Config):
    """Selects by group, version and kind. An empty field matches any value."""

    group: str = ""
    version: str = ""
    kind: str = ""

    def matches(self, gvk: ResourceId | GvkSelector) -> bool:
        """Return whether `gvk` equals this selector in every field that is set."""
        return (
            (not self.kind or self.kind == gvk.kind)
            and (not self.group or self.group == gvk.group)
            and (not self.version or self.version == gvk.version)
        )


class _PathSegment(NamedTuple):
    name: str
    is_list: bool


class FieldSpec(GvkSelector):
    """A field path such as `spec/containers/image`, which descends into every item of a list.

    `create` adds missing maps, up to a segment that `[]` marks as a list.
    """

    path: str = ""
    create: bool = False

    @cached_property
    def _segments(self) -> list[_PathSegment]:
        return [
            _PathSegment(name.removesuffix("[]"), name.endswith("[]")) for name in split_path(self.path, "/")
        ]

    def edit(self, resource: Resource, update_value: ValueUpdater, initial_value: Any = None) -> None:
        """Replace each value at the path in `resource` with `update_value(value)`.

        With `create`, a missing field starts as `initial_value`, unless that is None.
        """
        try:
            resource.content = self._update_node(
                resource.content, 0, update_value, initial_value if self.create else None
            )
        except BuildError as error:
            raise resource.error(f"{self.path}: {error.message}") from None

    def _update_node(self, node: Any, depth: int, update_value: ValueUpdater, initial_value: Any) -> Any:
        """Return a copy of `node` updated from segment `depth` on, or `node` itself if nothing changes."""
        if isinstance(node, list):
            items = [self._update_node(item, depth, update_value, initial_value) for item in node]
            return node if all(new is old for new, old in zip(items, node, strict=True)) else items
        if not isinstance(node, dict):
            if is_null(node):
                return node
            raise BuildError(f"{self._segments[depth - 1].name} must be a map or a list")
        name, is_list = self._segments[depth]
        is_last = depth + 1 == len(self._segments)
        value = old_value = node.get(name)
        if not old_value:
            if not name:
                raise BuildError("the path has an empty segment")
            if name not in node and (is_list or initial_value is None):
                return node
            if is_null(old_value) and (is_list or initial_value is not None):
                value = [] if is_list else initial_value if is_last else {}
        value = (
            update_value(value)
            if is_last
            else self._update_node(value, depth + 1, update_value, initial_value)
        )
        return node if value is old_value else {**node, name: value}


class FieldSpecs(tuple[FieldSpec, ...]):
    """An immutable list of field specs, indexed by kind."""

    item_type = FieldSpec

    @cached_property
    def _specs_by_gvk(self) -> dict[tuple[str, ...], list[FieldSpec]]:
        return {}

    def filter_by_kind(self, resource_id: ResourceId) -> list[FieldSpec]:
        """Return the specs that match the group, version and kind of `resource_id`."""
        specs = self._specs_by_gvk.get(resource_id[:3])
        if specs is None:
            specs = self._specs_by_gvk[resource_id[:3]] = [spec for spec in self if spec.matches(resource_id)]
        return specs

    def edit(self, resource: Resource, update_value: ValueUpdater, initial_value: Any = None) -> None:
        """Call `FieldSpec.edit` for each spec that matches `resource`."""
        for spec in self.filter_by_kind(resource.id):
            spec.edit(resource, update_value, initial_value)

    def merge(self, other: FieldSpecs) -> FieldSpecs:
        """Return these specs followed by `other`.

        As in kustomize, a spec is omitted if its selector matches an earlier spec with the same path.
        """
        return self if other is self or not other else _merge_specs(self, other)


@lru_cache(maxsize=512)
def _merge_specs(first: FieldSpecs, second: FieldSpecs) -> FieldSpecs:
    specs = list(first)
    specs_by_path: dict[str, list[FieldSpec]] = {}
    for spec in first:
        specs_by_path.setdefault(spec.path, []).append(spec)
    for spec in second:
        earlier_specs = specs_by_path.setdefault(spec.path, [])
        duplicate = next(filter(spec.matches, earlier_specs), None)
        if duplicate is None:
            earlier_specs.append(spec)
            specs.append(spec)
        elif duplicate.create != spec.create:
            raise BuildError(f'two field specs for "{spec.path}" have conflicting values of create')
    return first if len(specs) == len(first) else FieldSpecs(specs)
