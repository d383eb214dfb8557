"""Implements `sortOptions` and the default output order."""

from collections.abc import Sequence
from typing import Any, Literal

from kustodian.sdk import Config, ConfigError, Context, KindOrder, Resource, Resources, Transformer


class LegacySortOptions(Config):
    """The kinds that the legacy order puts first and last."""

    order_first: Sequence[str] = ()
    order_last: Sequence[str] = ()


class SortOptions(Config):
    """The `sortOptions` field of a kustomization."""

    order: Literal["legacy", "fifo"]
    legacy_sort_options: LegacySortOptions | None = None


class SortOrderTransformer(Transformer):
    """Sorts the resources according to `sort_options`."""

    sort_options: SortOptions

    def transform(self, resources: Resources, context: Context) -> None:
        legacy_options = self.sort_options.legacy_sort_options
        if self.sort_options.order == "fifo":
            if legacy_options:
                raise ConfigError("needs `order: legacy`", "legacySortOptions")
            return
        order = (
            KindOrder(legacy_options.order_first, legacy_options.order_last)
            if legacy_options
            else KindOrder()
        )

        def get_sort_key(resource: Resource) -> Any:
            resource_id = resource.id
            rank, kind = order(resource_id)
            is_non_core_namespace = resource_id.kind == "Namespace" and rank != 0 and bool(resource_id.group)
            qualified_name = f"{resource_id.namespace or '~X'}|{resource_id.name or '~N'}"
            return rank, is_non_core_namespace, kind, qualified_name

        resources.sort(get_sort_key)
