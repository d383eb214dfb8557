"""Implements `replacements`, which copies a value from one resource into fields of others."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from kustodian.plugins.builtin.copy_limit import count_copied_values
from kustodian.plugins.builtin.field_paths import NEW_FIELD, FieldPathEditor
from kustodian.sdk import (
    BuildError,
    Config,
    ConfigError,
    Context,
    GvkSelector,
    Loader,
    Resource,
    Resources,
    Target,
    Transformer,
    copy_style,
    format_number,
    get_source_text,
    is_null,
    is_untyped,
    mark_untyped,
    quote_if_needed,
    resolve_dotted_path,
    resolve_scalar,
    split_dotted_path,
    suggest_close_match,
)

MAX_STRING_LENGTH = 64 << 20


class FieldOptions(Config):
    """Selects part `index` of a field that `delimiter` splits. `create` adds a missing target field."""

    delimiter: str = ""
    index: int = 0
    create: bool = False
    encoding: str = ""


class ReplacementSource(GvkSelector):
    """Selects the resource and the field that a replacement reads."""

    name: str = ""
    namespace: str = ""
    field_path: str = ""
    options: FieldOptions = FieldOptions()

    def get_value(self, resources: Resources) -> Any:
        """Return the selected field, or the selected part of it, from `resources`."""
        resource, path = self._find_resource(resources), self.field_path or "metadata.name"
        value = resolve_dotted_path(resource.content, split_dotted_path(path))
        if is_null(value) or value in ({}, []):
            raise BuildError(f"the source of a replacement, {resource.id}, has no {path}")
        if not self.options.delimiter:
            return value
        parts = _split_scalar(value, self.options.delimiter)
        index = self.options.index
        if not 0 <= index < len(parts):
            raise BuildError(f"index {index} is out of range: {path} of {resource.id} has {len(parts)} parts")
        return parts[index]

    def _find_resource(self, resources: Resources) -> Resource:
        get_scope = resources.schema.get_scope
        candidates: Iterable[Resource] = resources
        if self.name:
            candidates = resources.named(self.name)
        elif self.kind:
            candidates = resources.find_by_kind(self.kind)
        matches = [
            resource
            for resource in candidates
            if any(
                self.matches(resource_id)
                and self.name in ("", resource_id.name)
                and self.namespace in ("", get_scope(resource_id))
                for resource_id in resource.ids
            )
        ]
        if len(matches) == 1:
            return matches[0]
        description = f'{self.kind or "object"} "{self.name}"' if self.name else self.kind or "object"
        if matches:
            choices = f"{matches[0].id} and {matches[1].id}"
            raise BuildError(f"the source of a replacement, {description}, matches both {choices}")
        hint = suggest_close_match(
            self.name, (resource.name for resource in resources if self.matches(resource.id))
        )
        raise BuildError(f"the source of a replacement matches no resource: {description}{hint}")


class ReplacementTarget(Config):
    """Selects the resources and the fields that a replacement writes."""

    select: Target
    reject: Sequence[Target] = ()
    field_paths: Sequence[str] = ()
    options: FieldOptions = FieldOptions()

    def write_value(self, value: Any, resources: Resources) -> None:
        """Write `value` to `field_paths` in each selected resource of `resources`."""
        update_value = partial(self._compute_new_value, value)
        field_paths = self.field_paths or ["metadata.name"]
        editors = {
            field_path: FieldPathEditor(field_path, update_value, create=self.options.create)
            for field_path in field_paths
        }
        for resource in self._select_resources(resources):
            for field_path in field_paths:
                old_content = resource.content
                try:
                    resource.content = editors[field_path].apply(old_content)
                except BuildError as error:
                    raise BuildError(
                        f"cannot replace {field_path} of {resource.id}: {error.message}"
                    ) from None
                resource.propagate_shared_nodes(old_content)

    def _select_resources(self, resources: Resources) -> Iterator[Resource]:
        get_scope = resources.schema.get_scope
        for resource in self.select.find_candidates(resources):
            ids = [old_id._replace(namespace=get_scope(old_id)) for old_id in resource.ids[:-1]]
            ids.append(resource.id)
            is_rejected = any(
                (selector.has_id_filter and any(map(selector.matches_id, ids)))
                or (selector.has_metadata_filter and selector.matches_metadata(resource))
                for selector in self.reject
            )
            if (
                not is_rejected
                and any(map(self.select.matches_id, ids))
                and self.select.matches_metadata(resource)
            ):
                yield resource

    def _compute_new_value(self, value: Any, old_value: Any) -> Any:
        is_collection = isinstance(value, dict | list)
        if delimiter := self.options.delimiter:
            if is_collection:
                raise BuildError("a map or a list cannot be put between delimiters")
            parts = _split_scalar("" if old_value is NEW_FIELD else old_value, delimiter)
            index = self.options.index
            parts[max(index, 0) : max(index + 1, 0)] = [get_source_text(value)]
            value = delimiter.join(parts)
            if len(value) > MAX_STRING_LENGTH:
                raise BuildError(
                    f"the resulting string exceeds {MAX_STRING_LENGTH >> 20} MiB, which is the limit"
                )
        if isinstance(old_value, dict | list) or (
            is_collection and (old_value is NEW_FIELD or is_null(old_value))
        ):
            return value
        if is_collection:
            raise BuildError("the source is a map or a list, but the target is a scalar")
        if isinstance(old_value, str):
            return copy_style(old_value, get_source_text(value))
        typed_value = _infer_type(value)
        return mark_untyped(typed_value) if old_value is NEW_FIELD or is_untyped(old_value) else typed_value


class Replacement(Config):
    """One replacement, or the `path` of a file of replacements."""

    path: str = ""
    source: ReplacementSource | None = None
    source_value: str | None = None
    targets: Sequence[ReplacementTarget] | None = None

    def apply(self, resources: Resources) -> None:
        """Copy the source value to each target in `resources`."""
        if self.targets is None or (self.source is None) == (self.source_value is None):
            raise BuildError("a replacement needs targets, and either a source or a sourceValue")
        value = self.source.get_value(resources) if self.source else self.source_value
        count_copied_values(value)
        for target in self.targets:
            target.write_value(value, resources)


class ReplacementTransformer(Transformer):
    """Applies `replacements` in order."""

    replacements: Sequence[Replacement] = ()

    def transform(self, resources: Resources, context: Context) -> None:
        for index, entry in enumerate(self.replacements):
            if entry.path and (entry.source or entry.targets):
                raise ConfigError("specify either a path or a replacement", "replacements", index)
            try:
                for replacement in _load_replacements(entry.path, context.loader) if entry.path else [entry]:
                    replacement.apply(resources)
            except BuildError as error:
                if entry.path and context.loader.exists(entry.path):
                    error.set_location(context.loader.describe(entry.path))
                raise error if error.file else ConfigError(error.message, "replacements", index) from None


def _load_replacements(path: str, loader: Loader) -> Iterable[Replacement]:
    content = loader.load_value(path)
    return [
        Replacement.parse(item, lenient=True)
        for item in (content if isinstance(content, list) else [content])
    ]


def _split_scalar(value: Any, delimiter: str) -> list[str]:
    if isinstance(value, dict | list):
        raise BuildError("a delimiter can split only a scalar")
    return get_source_text(value).split(delimiter)


def _infer_type(value: Any) -> Any:
    """Convert a string `value` to the number or boolean that it denotes, if that serializes identically."""
    if not isinstance(value, str):
        return value
    typed_value = resolve_scalar(value)
    if (
        isinstance(typed_value, int | float)
        and abs(typed_value) < float("inf")
        and format_number(typed_value) == value
    ):
        return typed_value
    return quote_if_needed(value)
