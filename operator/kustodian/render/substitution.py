"""Substitutes variables in rendered objects, for `spec.substitute`.

Flux serializes an object, substitutes in the YAML text and parses it again, so a value can inject fields.
Here each scalar is expanded separately, and then converted to the type of its field.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from kustodian.errors import BuildError, suggest_close_match
from kustodian.manifest.load import load_documents
from kustodian.manifest.paths import format_path, lookup
from kustodian.manifest.quoting import UNLIMITED_WIDTH, format_string
from kustodian.manifest.redaction import redact_secrets
from kustodian.manifest.values import JsonObject
from kustodian.render.envsubst import ExpansionError, VariableExpander
from kustodian.render.field_types import FieldPath, convert_to_field_type

OPT_OUT_KEYS = ("kustodian.dev/substitute", "kustomize.toolkit.fluxcd.io/substitute")
_OPT_OUT_PATHS = [("metadata", field, key) for field in ("labels", "annotations") for key in OPT_OUT_KEYS]


class VariableSubstitutor:
    """Substitutes `variables`, and adds each value derived from one of `secret_names` to `secrets`."""

    def __init__(
        self, variables: Mapping[str, str], secret_names: Collection[str], secrets: set[str]
    ) -> None:
        self._variables = {name: _strip_trailing_newline(value) for name, value in variables.items()}
        self._secret_names = secret_names
        self._secrets = secrets
        self._api_version = self._kind = ""
        secrets.update(variables[name] for name in secret_names)

    def substitute_object(self, content: JsonObject) -> JsonObject:
        """Return `content` with variables expanded in its keys and values, unless it opts out."""
        if any(lookup(content, path) == "disabled" for path in _OPT_OUT_PATHS):
            return content
        self._api_version, self._kind = str(content.get("apiVersion")), content["kind"]
        return dict(self._substitute_node(content, ()))

    def _substitute_node(self, node: Any, path: FieldPath) -> Any:
        if isinstance(node, str):
            return self._substitute_scalar(node, path) if "$" in node else node
        if isinstance(node, list):
            return [self._substitute_node(item, (*path, index)) for index, item in enumerate(node)]
        if not isinstance(node, dict):
            return node
        expanded = {
            self._expand(key, (*path, key)) if "$" in key else key: self._substitute_node(value, (*path, key))
            for key, value in node.items()
        }
        if len(expanded) < len(node):
            raise BuildError(f"{format_path(path)}: variable substitution produces a duplicate key")
        return expanded

    def _substitute_scalar(self, template: str, path: FieldPath) -> Any:
        expanded = self._expand(template, path)
        value = self._convert_type(template, expanded, path)
        if value is not None and not self._secrets.isdisjoint((template, expanded)):
            self._secrets.add(str(value))
        return value

    def _expand(self, template: str, path: FieldPath) -> str:
        expander = VariableExpander(template, self._variables)
        try:
            expanded = expander.expand()
        except ExpansionError as error:
            raise self._build_error(error, template, path) from None
        self._secrets.update(result for name, result in expander.expansions if name in self._secret_names)
        return expanded

    def _convert_type(self, template: str, expanded: str, path: FieldPath) -> Any:
        # Flux quotes a string only if YAML requires it, whatever its style in the source file.
        if expanded == template or format_string(template, 0, 0, UNLIMITED_WIDTH) != template:
            return expanded
        if expanded[:1] in ("'", '"') and expanded[0] == expanded[-1]:
            return _unquote(expanded)
        return convert_to_field_type(expanded, self._api_version, self._kind, path)

    def _build_error(self, error: ExpansionError, template: str, path: FieldPath) -> BuildError:
        """Describe `error`, with the variable's name only if `template` contains no secret."""
        detail = ""
        if error.variable and redact_secrets(template, self._secrets) == template:
            other_names = self._variables.keys() - {error.variable}
            detail = f": {error.variable}{suggest_close_match(error.variable, other_names)}"
        return BuildError(
            f"{format_path(path)}: {error}{detail}; define it in spec.substitute, "
            f"write $${{ for a literal ${{, or annotate the object with {OPT_OUT_KEYS[0]}: disabled"
        )


def _strip_trailing_newline(value: str) -> str:
    """Strip the newline that `echo` adds, unless `value` has several lines. Flux removes every newline."""
    line = value.rstrip("\r\n")
    return value if "\n" in line else line


def _unquote(quoted: str) -> str:
    """Parse `quoted` as a YAML string. Flux users write `${quote}${N}${quote}` to keep a number a string."""
    with suppress(BuildError, ValueError):
        (document,) = load_documents(quoted, config=True)
        if isinstance(document.content, str) and "\n" not in quoted:
            return document.content
    return quoted
