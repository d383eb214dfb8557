"""Implements `replicas`."""

from typing import Any

from kustodian.sdk import (
    BuildError,
    Config,
    Context,
    FieldSpecs,
    Resources,
    Transformer,
    copy_style,
    get_scalar_text,
    suggest_close_match,
)


class Replica(Config):
    """An entry of `replicas`: a resource name and its replica count."""

    name: str = ""
    count: int = 0


class ReplicaCountTransformer(Transformer):
    """Sets the fields in `field_specs` to the count of `replica`."""

    replica: Replica = Replica()
    field_specs: FieldSpecs = FieldSpecs()

    def transform(self, resources: Resources, context: Context) -> None:
        name = self.replica.name
        matches = [
            (resource, spec)
            for resource in resources.named(name)
            for spec in self.field_specs
            if any(resource_id.name == name and spec.matches(resource_id) for resource_id in resource.ids)
        ]
        if not matches:
            kinds = ", ".join(sorted({spec.kind or "object" for spec in self.field_specs}))
            names = (resource.name for resource in resources if self.field_specs.filter_by_kind(resource.id))
            raise BuildError(f'replicas: no {kinds} is named "{name}"{suggest_close_match(name, names)}')
        for resource, spec in matches:
            if spec.matches(resource.id):
                spec.edit(resource, self._update_count, 0)

    def _update_count(self, old_value: Any) -> Any:
        get_scalar_text(old_value)  # Raises for a map or a list.
        return copy_style(old_value, self.replica.count)
