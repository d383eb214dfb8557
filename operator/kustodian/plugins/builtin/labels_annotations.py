"""Implements `labels`, `commonLabels` and `commonAnnotations`."""

from collections.abc import Mapping
from typing import Any

from kustodian.sdk import (
    BuildError,
    Context,
    FieldSpecs,
    QuotedString,
    Resources,
    Transformer,
    is_null,
    quote_if_needed,
)


class LabelTransformer(Transformer):
    """Adds `labels` to the maps in `field_specs`."""

    labels: Mapping[str, str] = {}
    field_specs: FieldSpecs = FieldSpecs()

    def transform(self, resources: Resources, context: Context) -> None:
        _add_pairs(self.labels, self.field_specs, resources)


class AnnotationsTransformer(Transformer):
    """Adds `annotations` to the maps in `field_specs`."""

    annotations: Mapping[str, str] = {}
    field_specs: FieldSpecs = FieldSpecs()

    def transform(self, resources: Resources, context: Context) -> None:
        _add_pairs(self.annotations, self.field_specs, resources)


def _add_pairs(pairs: Mapping[str, str], field_specs: FieldSpecs, resources: Resources) -> None:
    styled_pairs = {key: quote_if_needed(value) for key, value in pairs.items()}

    def merge_pairs(old: Any) -> Any:
        if not isinstance(old, dict):
            if is_null(old):
                return old
            raise BuildError("must be a map")
        new = old | styled_pairs
        if len(new) < len(old) + len(styled_pairs):
            new |= {
                key: QuotedString(value) for key, value in pairs.items() if type(old.get(key)) is QuotedString
            }
        return new

    for resource in resources if pairs else ():
        old_content, has_multiple_fields = resource.content, len(field_specs.filter_by_kind(resource.id)) > 1
        field_specs.edit(resource, merge_pairs, {})
        resource.propagate_shared_nodes(old_content)
        if has_multiple_fields:
            resource.link_shared_nodes(old_content)
