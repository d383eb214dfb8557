"""Implements `namePrefix` and `nameSuffix`."""

from typing import Any

from kustodian.sdk import (
    Context,
    FieldSpecs,
    GvkSelector,
    Resources,
    Transformer,
    copy_style,
    get_scalar_text,
)

# The names of these kinds are significant to Kubernetes, so they are never changed.
_EXCLUDED_SELECTORS = (
    GvkSelector(kind="CustomResourceDefinition"),
    GvkSelector(kind="Namespace"),
    GvkSelector(group="apiregistration.k8s.io", kind="APIService"),
)
_EXCLUDED_BY_KIND = {selector.kind: selector for selector in _EXCLUDED_SELECTORS}


class PrefixTransformer(Transformer):
    """Prepends `prefix` to the fields in `field_specs`."""

    prefix: str = ""
    field_specs: FieldSpecs

    def transform(self, resources: Resources, context: Context) -> None:
        _apply_affixes(self.prefix, "", self.field_specs, resources)


class SuffixTransformer(Transformer):
    """Appends `suffix` to the fields in `field_specs`."""

    suffix: str = ""
    field_specs: FieldSpecs

    def transform(self, resources: Resources, context: Context) -> None:
        _apply_affixes("", self.suffix, self.field_specs, resources)


class PrefixSuffixTransformer(PrefixTransformer, SuffixTransformer):
    """Applies `prefix`, then `suffix`."""

    def transform(self, resources: Resources, context: Context) -> None:
        PrefixTransformer.transform(self, resources, context)
        SuffixTransformer.transform(self, resources, context)


def _apply_affixes(prefix: str, suffix: str, field_specs: FieldSpecs, resources: Resources) -> None:
    def add_affixes(old_value: Any) -> Any:
        return copy_style(old_value, prefix + get_scalar_text(old_value) + suffix)

    for resource in resources if prefix or suffix else ():
        original_id = resource.original_id
        if original_id.kind in _EXCLUDED_BY_KIND and _EXCLUDED_BY_KIND[original_id.kind].matches(original_id):
            continue
        for spec in field_specs.filter_by_kind(original_id):
            if spec.path == "metadata/name":
                resource.record_previous_id()
                if prefix:
                    resource.prefixes += (prefix,)
                else:
                    resource.suffixes += (suffix,)
            if spec.matches(resource.id):
                spec.edit(resource, add_affixes, "")
