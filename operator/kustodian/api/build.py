"""The KustomizeBuild model, parsed from the API server or from a user's file."""

import re
from typing import Self

from pydantic import Field, ValidationError
from pydantic_core import ErrorDetails

from kustodian.api.commit_ownership import BuildMetadata
from kustodian.api.model import Model
from kustodian.api.names import NamespacedName
from kustodian.api.spec import URL_PASSWORD_MESSAGE, URL_PASSWORD_PATTERN, BuildSpec
from kustodian.api.status import BuildStatus
from kustodian.errors import BuildError
from kustodian.manifest.values import JsonObject


class KustomizeBuild(Model):
    """Deploys one path of one git commit, rendered as kustomize renders it."""

    metadata: BuildMetadata
    spec: BuildSpec
    status: BuildStatus = Field(default_factory=BuildStatus)

    @classmethod
    def parse(cls, document: JsonObject) -> Self:
        """Parse the stored build `document`, ignoring fields that a later release added."""
        try:
            return cls.model_validate(document)
        except ValidationError as error:
            raise _convert_error_details(error.errors()) from None

    @classmethod
    def parse_strict(cls, document: JsonObject) -> Self:
        """Parse `document` from a user's file, rejecting unknown fields in the spec."""
        try:
            spec = BuildSpec.model_validate(document.get("spec"), extra="forbid", by_name=False)
        except ValidationError as error:
            raise _convert_error_details(error.errors(), "spec") from None
        if re.match(URL_PASSWORD_PATTERN, spec.source.url):
            raise BuildError(f"not a valid KustomizeBuild: spec.source.url: {URL_PASSWORD_MESSAGE}")
        return cls.parse(document)

    @staticmethod
    def validate_partial_spec(spec: JsonObject) -> None:
        """Reject unknown fields and invalid values in `spec`, except those that a variable may fill."""
        try:
            BuildSpec.model_validate(spec, extra="forbid", by_name=False)
        except ValidationError as error:
            if details := list(filter(_is_definite_error, error.errors())):
                raise _convert_error_details(details, "spec") from None

    @property
    def key(self) -> NamespacedName:
        return NamespacedName(self.metadata.namespace, self.metadata.name)

    @property
    def default_namespace(self) -> str:
        """The namespace of the rendered objects that name none."""
        return self.spec.get_default_namespace(self.metadata.namespace)

    @property
    def dependencies(self) -> list[NamespacedName]:
        """The builds in `spec.dependsOn`, whose namespace defaults to that of this build."""
        return [
            NamespacedName(dependency.namespace or self.metadata.namespace, dependency.name)
            for dependency in self.spec.depends_on
        ]


def _is_definite_error(detail: ErrorDetails) -> bool:
    """Return whether no overlay, variable or decryption can correct `detail`. A null counts as absent."""
    value = detail["input"]
    is_pending = value is None or (isinstance(value, str) and ("${" in value or value.startswith("ENC[")))
    return detail["type"] == "extra_forbidden" or not (detail["type"] == "missing" or is_pending)


def _convert_error_details(details: list[ErrorDetails], *path_prefix: str) -> BuildError:
    """Return an error that names the field of each of `details`, and omits its value."""
    messages = []
    for detail in details:
        field = ".".join(map(str, (*path_prefix, *detail["loc"])))
        message = "unknown field" if detail["type"] == "extra_forbidden" else detail["msg"]
        messages.append(f"{field}: {message.removeprefix('Value error, ')}")
    return BuildError(f"not a valid KustomizeBuild: {'; '.join(messages)}")
