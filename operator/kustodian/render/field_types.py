"""Converts the text of a substituted scalar to the type that its field requires."""

import math
from typing import Any

from kustodian.manifest.scalars import resolve_config_scalar
from kustodian.manifest.styles import format_number

FieldPath = tuple[str | int, ...]

# These are strings in custom resources too, which often embed metadata and Pod templates.
_STRING_MAPS = ("labels", "annotations", "matchLabels", "nodeSelector")
_STRING_FIELDS = ("name", "namespace", "image", "secretName", "kind", "apiVersion")
_CONTAINER_STRING_FIELDS = ("env", "args", "command", "httpHeaders")
_STRING_MAPS_BY_KIND = {
    "ConfigMap": ("data",),
    "Secret": ("data", "stringData"),
    "Service": ("selector",),
    "KustomizeBuild": ("vars",),
    "Kustomization": ("substitute",),
}


def convert_to_field_type(text: str, api_version: str, kind: str, path: FieldPath) -> Any:
    """Return the value of `text` for the field `path` of an object of `api_version` and `kind`.

    If the field's type is unknown, `text` is converted only to a value that prints as the same text.
    """
    if _is_conventional_string_field(kind, path):
        return text
    from kustodian.render import field_type_tables as tables

    value = resolve_config_scalar(text)
    if isinstance(value, float) and not math.isfinite(value):
        return text
    if (api_version.rpartition("/")[0] or "core") in tables.BUILTIN_GROUPS:
        *_, parent, name = kind, *(key for key in path if isinstance(key, str))
        if not tables.STRING_FIELDS.isdisjoint((f"{parent}.{name}", f"{parent}.*")):
            return text
        if f"{parent}.{name}" in tables.NUMBER_AND_BOOLEAN_FIELDS:
            return value
    if text in ("[]", "{}"):
        return [] if text == "[]" else {}
    return value if text in ("", "null", "true", "false") or _is_number_with_text(value, text) else text


def _is_number_with_text(value: object, text: str) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and format_number(value) == text


def _is_conventional_string_field(kind: str, path: FieldPath) -> bool:
    parent = path[-2] if len(path) > 1 else ""
    is_in_container = "containers" in path or "initContainers" in path
    return (
        path[-1] in _STRING_FIELDS
        or parent in (*_STRING_MAPS, *_STRING_MAPS_BY_KIND.get(kind, ()))
        or (path[-1] == "value" and path[-3:-2] == ("tolerations",))
        or (
            is_in_container
            and "valueFrom" not in path
            and any(key in path for key in _CONTAINER_STRING_FIELDS)
        )
    )
