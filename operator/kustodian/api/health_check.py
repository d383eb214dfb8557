"""A health check in CEL, as `spec.healthChecks` and the cluster's defaults contain it."""

from typing import Annotated, Self

from pydantic import ConfigDict, Field, model_validator

from kustodian.api.model import Model

_SECRET_MESSAGE = "a health check cannot read a Secret: in the core API group, set kind to another kind"

Expression = Annotated[str, Field(min_length=1, max_length=4096)]


class HealthCheck(Model):
    """CEL expressions that replace the built-in health check of a kind. Their variables are the top-level
    fields of the object."""

    model_config = ConfigDict(
        json_schema_extra={
            "x-kubernetes-validations": [
                {
                    "rule": "self.apiVersion.contains('/') || (has(self.kind) && self.kind != 'Secret')",
                    "message": _SECRET_MESSAGE,
                }
            ]
        }
    )

    api_version: str = Field(min_length=1, max_length=317)
    """The API group and version. The check applies to all versions of the group."""
    kind: str | None = Field(None, min_length=1, max_length=63)
    """The kind. Without it, the check applies to each kind of the group that has no check of its own."""
    in_progress: Expression | None = None
    """True while the object is progressing. It is evaluated first."""
    failed: Expression | None = None
    """True if the object has failed, which fails the rollout without waiting for the timeout."""
    current: Expression
    """True if the object is healthy. It is evaluated last."""

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def expressions(self) -> dict[str, str]:
        """The expressions that are set, by field name, in the order of evaluation."""
        fields = {"inProgress": self.in_progress, "failed": self.failed, "current": self.current}
        return {name: expression for name, expression in fields.items() if expression}

    @model_validator(mode="after")
    def _reject_secret(self) -> Self:
        if "/" not in self.api_version and self.kind in (None, "Secret"):
            raise ValueError(_SECRET_MESSAGE)
        return self
