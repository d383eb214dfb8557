"""Parses and validates configuration against the type annotations of a class.

Kustomizations and all plugin configurations use it. It replaces pydantic, whose import takes longer
than a small build.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from types import NoneType
from typing import (
    Any,
    ClassVar,
    Literal,
    Self,
    Union,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)

from kustodian.errors import BuildError, suggest_close_match
from kustodian.manifest.paths import format_path
from kustodian.manifest.values import JsonObject, get_source_text, is_null, plain

_SCALAR_DESCRIPTIONS = {str: "a string", bool: "true or false", int: "an integer", float: "a number"}

_FieldPath = tuple[str | int, ...]


class ConfigError(BuildError):
    """An invalid value at `path` of a configuration. The caller that knows the file adds the line number."""

    def __init__(self, detail: str, *path: str | int) -> None:
        super().__init__(f"{format_path(path)}: {detail}" if path else detail)
        self.detail = detail
        self.path = path


@dataclass_transform(kw_only_default=True)
class Config:
    """A configuration whose fields are `snake_case` in Python and `camelCase` in YAML.

    A field without a default is required. Its type is `str`, `int`, `float`, `bool`, `Literal`, `Any` or
    another `Config`; a list, set, `Sequence`, dict or `Mapping` of those; or a union of those and `None`.
    """

    def __init__(self, **values: Any) -> None:
        self.__dict__.update(values)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({vars(self)})"

    @classmethod
    def parse(cls, data: Any, *, lenient: bool = False) -> Self:
        """Validate `data`. With `lenient`, ignore unknown fields and accept any scalar as a string."""
        config: Self = _parse_value(cls, data, lenient, ())
        return config


@cache
def _get_fields(config_class: type) -> dict[str, tuple[str, Any]]:
    """Return each field's attribute name and type by lowercase key: kustomize's keys are case-insensitive."""
    return {
        name.replace("_", "").lower(): (name, annotation)
        for name, annotation in get_type_hints(config_class).items()
        if get_origin(annotation) is not ClassVar and not name.startswith("_")
    }


@cache
def _get_required_fields(config_class: type) -> list[str]:
    return [name for name, _ in _get_fields(config_class).values() if not hasattr(config_class, name)]


def _to_camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(segment.title() for segment in rest)


def _parse_value(annotation: Any, value: Any, lenient: bool, path: _FieldPath) -> Any:
    """Convert `value` to the type `annotation`, or raise a `ConfigError` that names `path`."""
    if type(value) is annotation:
        return value
    if annotation is Any:
        return plain(value)
    if annotation in _SCALAR_DESCRIPTIONS:
        return _parse_scalar(annotation, value, lenient, path)
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation) or (Any, Any)
    if origin is Union:
        return _parse_union(arguments, value, lenient, path)
    if origin is Literal:
        if value not in arguments:
            choices = ", ".join(str(choice) for choice in arguments if choice)
            raise ConfigError(f"must be one of {choices}", *path)
        return plain(value)
    if issubclass(origin, (Sequence, set, frozenset)):
        if not isinstance(value, list | tuple):
            raise ConfigError("must be a list", *path)
        item_type = getattr(origin, "item_type", arguments[0])
        items = [_parse_value(item_type, item, lenient, (*path, index)) for index, item in enumerate(value)]
        return items if origin is Sequence else origin(items)
    if is_null(value):
        value = {}
    if not isinstance(value, dict):
        raise ConfigError("must be a map", *path)
    if issubclass(origin, Mapping):
        return {key: _parse_value(arguments[1], item, lenient, (*path, key)) for key, item in value.items()}
    return _parse_config(origin, value, lenient, path)


def _parse_union(member_types: Sequence[Any], value: Any, lenient: bool, path: _FieldPath) -> Any:
    if is_null(value) and NoneType in member_types:
        return None
    errors = []
    for member_type in (member for member in member_types if member is not NoneType):
        try:
            return _parse_value(member_type, value, lenient, path)
        except ConfigError as error:
            errors.append(error)
    raise errors[0]


def _parse_scalar(scalar_type: Any, value: Any, lenient: bool, path: _FieldPath) -> Any:
    if isinstance(value, dict | list):
        raise ConfigError(f"must be {_SCALAR_DESCRIPTIONS[scalar_type]}", *path)
    value = plain(value)
    if value is None:
        return scalar_type()
    if type(value) is scalar_type or (scalar_type is float and type(value) is int):
        return scalar_type(value)
    if scalar_type is int and isinstance(value, float) and value.is_integer():
        return int(value)
    if scalar_type is str and lenient:
        return get_source_text(value)
    hint = ": put it in quotes" if scalar_type is str else ""
    raise ConfigError(f"must be {_SCALAR_DESCRIPTIONS[scalar_type]}{hint}", *path)


def _parse_config(config_class: type, data: JsonObject, lenient: bool, path: _FieldPath) -> Any:
    fields = _get_fields(config_class)
    values = {}
    # Of two keys that differ only in case, kustomize uses the one that sorts last.
    for key in sorted(data):
        if field := fields.get(key.lower()):
            if not is_null(data[key]):
                values[field[0]] = _parse_value(field[1], data[key], lenient, (*path, key))
        elif not lenient:
            valid_keys = [_to_camel_case(name) for name, _ in fields.values()]
            raise ConfigError(f"unknown field{suggest_close_match(key, valid_keys)}", *path, key)
    for name in _get_required_fields(config_class):
        if name not in values:
            raise ConfigError("is required", *path, _to_camel_case(name))
    return config_class(**values)
