"""The base class of the API models, and constraints that both pydantic and the API server validate."""

import re
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic.alias_generators import to_camel
from pydantic_core import CoreSchema, core_schema

from kustodian.manifest.values import JsonObject


class Model(BaseModel):
    """An immutable model with camelCase field names. Its docstrings become the descriptions in the CRD.

    Unknown fields are ignored, so that an object stored by a later release still parses.
    """

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        frozen=True,
        defer_build=True,
        use_attribute_docstrings=True,
    )

    def to_api_dict(self) -> JsonObject:
        """Return the model as the API server stores it."""
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


class Metadata(Model):
    """The fields of ObjectMeta that Kustodian reads."""

    name: str
    namespace: str = ""
    uid: str = ""
    generation: int = 0
    resource_version: str = ""
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    finalizers: list[str] = []
    creation_timestamp: str | None = None
    deletion_timestamp: str | None = None


@dataclass(frozen=True)
class PatternConstraint:
    """Annotates a string that must match `pattern`.

    In the CRD it is a CEL rule, because an OpenAPI `pattern` would report the regular expression instead of
    `message`. The API server needs `max_length` to estimate the cost of the rule.
    """

    pattern: str
    message: str
    max_length: int

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_after_validator_function(self._validate_string, handler(source))

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> Any:
        rule = {"rule": f"self.matches('^({self.pattern})$')", "message": self.message}
        return handler(schema) | {"maxLength": self.max_length, "x-kubernetes-validations": [rule]}

    def _validate_string(self, value: str) -> str:
        if len(value) > self.max_length or not re.fullmatch(self.pattern, value):
            raise ValueError(self.message)
        return value
