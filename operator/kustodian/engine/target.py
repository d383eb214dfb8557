"""Selects resources by id, labels and annotations: the `target` of a patch or a plugin."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property

from kustodian.engine.config import Config
from kustodian.engine.resource import Resource
from kustodian.engine.resource_set import IndexFunction, Resources, get_all_kinds, get_all_names
from kustodian.manifest.identity import ResourceId
from kustodian.manifest.regex import extract_literals, is_dotted_literal, is_literal, regex_fullmatch
from kustodian.manifest.selectors import LabelSelector


class Target(Config):
    """A resource selector. The first five fields are regular expressions; an empty field matches anything."""

    group: str = ""
    version: str = ""
    kind: str = ""
    namespace: str = ""
    name: str = ""
    label_selector: str = ""
    annotation_selector: str = ""

    def select(self, resources: Resources) -> list[Resource]:
        """Return the `resources` that match, by their current or their original name and namespace."""
        get_scope = resources.schema.get_scope

        def matches_either_id(current: ResourceId, original: ResourceId) -> bool:
            return (
                self._matches_gvk(current)
                and (_matches_pattern(self.name, current.name) or _matches_pattern(self.name, original.name))
                and (
                    _matches_pattern(self.namespace, get_scope(current))
                    or _matches_pattern(self.namespace, get_scope(original))
                )
            )

        return [
            resource
            for resource in self.find_candidates(resources)
            if matches_either_id(resource.id, resource.original_id) and self.matches_metadata(resource)
        ]

    @property
    def has_id_filter(self) -> bool:
        """Whether a group, version, kind, namespace or name is set."""
        return bool(self.group or self.version or self.kind or self.namespace or self.name)

    @property
    def has_metadata_filter(self) -> bool:
        """Whether a label or annotation selector is set."""
        return bool(self.label_selector or self.annotation_selector)

    def matches_id(self, resource_id: ResourceId) -> bool:
        """Return whether `resource_id` matches the group, version, kind, namespace and name."""
        return (
            self._matches_gvk(resource_id)
            and _matches_pattern(self.name, resource_id.name)
            and _matches_pattern(self.namespace, resource_id.namespace)
        )

    def matches_metadata(self, resource: Resource) -> bool:
        """Return whether `resource` matches the label and annotation selectors."""
        return (not self.label_selector or self._labels.matches(resource.labels)) and (
            not self.annotation_selector or self._annotations.matches(resource.annotations)
        )

    def find_candidates(self, resources: Resources) -> Iterable[Resource]:
        """Return a superset of the `resources` that match under any id, from the most selective index."""
        queries = list(self._build_index_queries())
        if not queries:
            return resources
        get_keys, keys = min(
            queries, key=lambda query: sum(resources.count(query[0], key) for key in query[1])
        )
        return resources.find(get_keys, *keys)

    def _build_index_queries(self) -> Iterator[tuple[IndexFunction, Sequence[Hashable]]]:
        if names := extract_literals(self.name):
            yield get_all_names, names
        elif prefix := _get_literal_prefix(self.name):
            yield _get_name_prefixes, [prefix]
        if kinds := extract_literals(self.kind):
            yield get_all_kinds, kinds
        if self.namespace not in ("", "default") and is_literal(self.namespace):
            yield _get_all_namespaces, [self.namespace]
        for get_keys, selector in (
            (_get_label_pairs, self._labels),
            (_get_annotation_pairs, self._annotations),
        ):
            for key, operator, values in selector.requirements:
                if operator == "in":
                    yield get_keys, [(key, value) for value in values]

    def _matches_gvk(self, resource_id: ResourceId) -> bool:
        return (
            _matches_pattern(self.kind, resource_id.kind)
            and _matches_pattern(self.group, resource_id.group)
            and _matches_pattern(self.version, resource_id.version)
        )

    @cached_property
    def _labels(self) -> LabelSelector:
        return LabelSelector(self.label_selector)

    @cached_property
    def _annotations(self) -> LabelSelector:
        return LabelSelector(self.annotation_selector)


def _matches_pattern(pattern: str, text: str) -> bool:
    return not pattern or regex_fullmatch(pattern, text)


def _get_literal_prefix(pattern: str) -> str:
    """Return the common prefix of all matches of a `pattern` such as `web-.*` or `web.example.com`."""
    return pattern.partition(".")[0] if is_dotted_literal(pattern.replace(".*", "")) else ""


def _get_name_prefixes(resource: Resource) -> Iterable[str]:
    return {name[:end] for name in get_all_names(resource) for end in range(1, len(name) + 1)}


def _get_all_namespaces(resource: Resource) -> Iterable[str]:
    return {resource_id.namespace for resource_id in resource.ids}


def _get_label_pairs(resource: Resource) -> Iterable[Hashable]:
    return resource.labels.items()


def _get_annotation_pairs(resource: Resource) -> Iterable[Hashable]:
    return resource.annotations.items()
