"""Implements `vars`, which substitutes a value for each `$(NAME)` reference."""

import re
from collections.abc import Mapping
from typing import Any

from kustodian.sdk import BuildError, Context, FieldSpecs, Resources, Transformer, format_number

_REFERENCE = re.compile(r"\$\$|\$\(([^)]*)\)")


class VarTransformer(Transformer):
    """Expands references to `values` in the fields in `field_specs`."""

    values: Mapping[str, Any]
    field_specs: FieldSpecs

    def transform(self, resources: Resources, context: Context) -> None:
        for resource in resources:
            for spec in self.field_specs.filter_by_kind(resource.id):
                old_content = resource.content
                spec.edit(resource, self._expand_field)
                resource.propagate_shared_nodes(old_content)

    def _expand_field(self, old_value: Any) -> Any:
        if isinstance(old_value, dict):
            return {key: self._expand_scalar(value) for key, value in old_value.items()}
        if isinstance(old_value, list):
            if not all(isinstance(item, str) for item in old_value):
                raise BuildError("each item must be a string")
            return [self._expand_scalar(item) for item in old_value]
        return self._expand_scalar(old_value)

    def _expand_scalar(self, old_value: Any) -> Any:
        if not isinstance(old_value, str) or "$" not in old_value:
            return old_value
        # The text after the last parenthesis contains no reference, and searching it takes quadratic time.
        head, parenthesis, tail = old_value.rpartition(")")
        full_match = _REFERENCE.fullmatch(old_value)
        if full_match:
            return self._resolve_reference(full_match)
        return _REFERENCE.sub(self._format_reference, head + parenthesis) + tail.replace("$$", "$")

    def _resolve_reference(self, reference: re.Match[str]) -> Any:
        if reference[1] is None:
            return "$"
        value = self.values.get(reference[1])
        return value if isinstance(value, str | int | float) else reference[0]

    def _format_reference(self, reference: re.Match[str]) -> str:
        value = self._resolve_reference(reference)
        return value if isinstance(value, str) else format_number(value)
