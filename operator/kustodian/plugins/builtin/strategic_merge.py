"""Strategic merge patches, as kustomize applies them. Inputs are never mutated."""

from collections.abc import Hashable
from operator import is_
from typing import Any

from kustodian.sdk import (
    BuildError,
    JsonObject,
    MergeSchema,
    QuotedString,
    Resource,
    Schema,
    copy_style,
    get_source_text,
    is_null,
    is_untyped,
)

ABSENT: Any = object()
"""Represents a field that is absent from the target, the patch or the result."""

_DIRECTIVE = "$patch"
_UNSUPPORTED_DIRECTIVES = ("$setElementOrder/", "$deleteFromPrimitiveList/", "$retainKeys")
_NO_SCHEMA: MergeSchema = (None, None)
_MERGE_KEY_DEFAULTS = {"protocol": "TCP"}

MergeKey = tuple[Hashable, ...]


class StrategicMerge:
    """Merges `patch` into `target`, using the merge keys in `schema` and in their schema comments."""

    def __init__(self, schema: Schema, target: Resource, patch: Resource) -> None:
        self._schema = schema
        self._contents = target.content, patch.content
        self._hinted_schemas = {
            hint.field: hint.merge_schema for hint in (*patch.schema_hints, *target.schema_hints)
        }

    def apply(self) -> Any:
        """Return the merged content, or `ABSENT` if the patch deletes the resource."""
        return self._merge_node(*self._contents, _NO_SCHEMA, "")

    def _merge_node(self, old: Any, patch: Any, merge_schema: MergeSchema, path: str) -> Any:
        if is_null(patch):
            return ABSENT
        if is_null(old):
            old = ABSENT
        if old is not ABSENT and _describe_type(old) != _describe_type(patch):
            raise BuildError(
                f"{path[1:]} is {_describe_type(old)} in the target, but {_describe_type(patch)} in the patch"
            )
        if isinstance(patch, dict):
            return self._merge_map(old, patch, merge_schema[0], path)
        if isinstance(patch, list):
            return self._merge_list(old, patch, merge_schema, path)
        return patch if old is ABSENT else copy_style(old, patch)

    def _merge_map(self, old: Any, patch: JsonObject, type_name: str | None, path: str) -> Any:
        directive = _validate_directive(patch.get(_DIRECTIVE, "merge"), path)
        if directive == "delete":
            return ABSENT
        if old is ABSENT or directive == "replace":
            old = {}
        fields = self._schema.get_fields(
            type_name or self._schema.get_type_name(old) or self._schema.get_type_name(patch)
        )
        default_schema = fields.get("*", _NO_SCHEMA)
        result = {}
        for key, value in (old | patch).items():
            if key not in patch:
                value = self._normalize_unpatched(value, fields.get(key, default_schema))
            elif key == _DIRECTIVE:
                continue
            elif key.startswith(_UNSUPPORTED_DIRECTIVES):
                raise BuildError(f"{path[1:]}: kustomize does not support the directive {key}: remove it")
            else:
                merge_schema = self._hinted_schemas.get(key) or fields.get(key, default_schema)
                value = self._merge_node(old.get(key, ABSENT), value, merge_schema, f"{path}.{key}")
            if value is not ABSENT:
                result[key] = value
        return result

    def _merge_list(self, old: Any, patch: list[Any], merge_schema: MergeSchema, path: str) -> Any:
        directives = [item[_DIRECTIVE] for item in patch if _is_directive(item)]
        directive = _validate_directive(directives[0], path) if directives else None
        items = [item for item in patch if not _is_directive(item)]
        type_name, key_fields = merge_schema
        if directive == "delete":
            return ABSENT
        if key_fields is None:
            if directive == "merge" or _has_directive(items):
                raise BuildError(
                    f"{path[1:]}: this list has no merge key, so it cannot contain directives: "
                    "specify the complete list, use a JSON patch, or provide a schema under openapi"
                )
            return items
        old = [] if old is ABSENT or directive == "replace" else _remove_nulls(old)
        items = _remove_nulls(items)
        if not key_fields:
            if any(isinstance(item, dict | list) for item in (*old, *items)):
                raise BuildError(f"{path[1:]} must be a list of scalars")
            return list({get_source_text(item): item for item in (*items, *old)}.values())
        return self._merge_list_by_key(old, items, type_name, key_fields, path)

    def _merge_list_by_key(
        self, old: list[Any], patch: list[Any], type_name: str | None, key_fields: tuple[str, ...], path: str
    ) -> list[Any]:
        if not all(isinstance(item, dict) for item in (*old, *patch)):
            raise BuildError(f"{path[1:]} must be a list of maps")
        if old and any(is_null(item.get(key_fields[0])) for item in patch):
            raise BuildError(
                f"{path[1:]}: each item of the patch needs its {key_fields[0]}, which is the list's merge key"
            )
        # Of two items with the same merge key, Kubernetes uses the last.
        old_items = {_get_merge_key(item, key_fields): item for item in old}
        keys_by_first_field: dict[Hashable, list[MergeKey]] = {}
        for merge_key in old_items:
            keys_by_first_field.setdefault(merge_key[0], []).append(merge_key)
        patched_items: dict[MergeKey, Any] = {}
        for item in patch:
            merge_key = _get_merge_key(item, key_fields)
            if merge_key not in old_items:
                merge_key = _find_compatible_key(merge_key, keys_by_first_field.get(merge_key[0], []))
            if merge_key not in patched_items or not old:
                item_path = f"{path}[{key_fields[0]}={get_source_text(item.get(key_fields[0]))}]"
                patched_items[merge_key] = self._merge_map(
                    old_items.get(merge_key, ABSENT), item, type_name, item_path
                )
        merged_items = {
            merge_key: patched_items.get(merge_key) or self._normalize_unpatched(item, (type_name, None))
            for merge_key, item in old_items.items()
        }
        # The patch's items come first. If a secondary key field is in use, only its new items do.
        if any(field in item for field in key_fields[1:] for item in (*old, *patch)):
            patched_items = {
                merge_key: item for merge_key, item in patched_items.items() if merge_key not in merged_items
            }
        return [item for item in (patched_items | merged_items).values() if item is not ABSENT]

    def _normalize_unpatched(self, node: Any, merge_schema: MergeSchema) -> Any:
        """Return `node` without empty nulls and with untyped scalars quoted.

        Kustomize does this in every part of the target that a patch can reach, even if the patch omits it.
        """
        if type(node) is dict:
            is_object = merge_schema[0] is None and "kind" in node
            fields = self._schema.get_fields(
                self._schema.get_type_name(node) if is_object else merge_schema[0]
            )
            result = node
            for key, old in node.items():
                if type(old) is str:
                    continue
                new = self._normalize_unpatched(old, fields.get(key) or fields.get("*", _NO_SCHEMA))
                if new is not old:
                    result = dict(node) if result is node else result
                    if new is ABSENT:
                        del result[key]
                    else:
                        result[key] = new
            return result
        if type(node) is list:
            if merge_schema[1] is None:
                return node
            items = [self._normalize_unpatched(item, (merge_schema[0], None)) for item in _remove_nulls(node)]
            return node if len(items) == len(node) and all(map(is_, items, node, strict=True)) else items
        if is_untyped(node):
            return QuotedString(get_source_text(node))
        return ABSENT if not node and is_null(node) and not get_source_text(node) else node


def _remove_nulls(items: list[Any]) -> list[Any]:
    return [item for item in items if not is_null(item)]


def _get_merge_key(item: JsonObject, key_fields: tuple[str, ...]) -> MergeKey:
    if is_null(item.get(key_fields[0])):
        return (object(),)
    return tuple(
        _MERGE_KEY_DEFAULTS.get(field) if is_null(item.get(field)) else get_source_text(item[field])
        for field in key_fields
    )


def _find_compatible_key(merge_key: MergeKey, existing_keys: list[MergeKey]) -> MergeKey:
    """Return the first of `existing_keys` that equals `merge_key` but for omitted fields, or `merge_key`."""
    matches = (
        existing_key
        for existing_key in existing_keys
        if all(a == b or None in (a, b) for a, b in zip(merge_key, existing_key, strict=True))
    )
    return next(matches, merge_key)


def _describe_type(node: Any) -> str:
    return "a map" if isinstance(node, dict) else "a list" if isinstance(node, list) else "a scalar"


def _validate_directive(directive: Any, path: str) -> Any:
    if directive not in ("merge", "replace", "delete"):
        raise BuildError(f"{path[1:] or 'the patch'}: $patch must be merge, replace or delete")
    return directive


def _is_directive(item: Any) -> bool:
    return isinstance(item, dict) and len(item) == 1 and _DIRECTIVE in item


def _has_directive(node: Any) -> bool:
    if isinstance(node, dict):
        return any(
            key == _DIRECTIVE or key.startswith(_UNSUPPORTED_DIRECTIVES) or _has_directive(node[key])
            for key in node
        )
    return isinstance(node, list) and any(map(_has_directive, node))
