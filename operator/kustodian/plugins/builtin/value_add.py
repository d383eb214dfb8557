"""Implements `ValueAddTransformer`, which writes one value to fields or inserts it into file paths."""

import posixpath
from collections.abc import Sequence
from functools import partial
from typing import Any

from kustodian.plugins.builtin.namespace import NamespaceTransformer
from kustodian.sdk import (
    Config,
    ConfigError,
    Context,
    FieldSpec,
    Resources,
    Target,
    Transformer,
    copy_style,
    get_scalar_text,
)


class ValueTarget(Config):
    """The resources and the field to write."""

    selector: Target | None = None
    field_path: str = ""
    file_path_position: int = 0
    """The 1-based position of the value among the path's segments. With 0 it replaces the field."""


class ValueTargetFile(Config):
    """The content of the file at `targetFilePath`."""

    targets: Sequence[ValueTarget] = ()


class ValueAddTransformer(Transformer):
    """Writes `value` to `targets`, or to the targets in the file `target_file_path`."""

    value: str = ""
    """Defaults to the name of the kustomization's directory."""
    targets: Sequence[ValueTarget] = ()
    target_file_path: str = ""

    def transform(self, resources: Resources, context: Context) -> None:
        value = self.value or posixpath.basename(context.loader.root)
        if bool(self.targets) == bool(self.target_file_path):
            raise ConfigError("specify either targets or targetFilePath")
        targets = self.targets or context.loader.load_config(self.target_file_path, ValueTargetFile).targets
        for target in targets:
            if not target.field_path or target.file_path_position < 0:
                raise ConfigError("each target needs a fieldPath, and a filePathPosition of 0 or more")
            for resource in target.selector.select(resources) if target.selector else resources:
                if target.field_path == "metadata/namespace":
                    NamespaceTransformer(namespace=value).set_namespace(resource, resources.schema)
                else:
                    spec = FieldSpec(path=target.field_path, create=True)
                    spec.edit(resource, partial(_insert_value, value, target.file_path_position), "")


def _insert_value(value: str, position: int, old_value: Any) -> Any:
    if position:
        path = get_scalar_text(old_value)
        segments = [segment for segment in path.split("/") if segment]
        segments.insert(position - 1, value)
        value = posixpath.normpath(("/" if path.startswith("/") else "") + "/".join(segments))
    return copy_style(old_value, value)
