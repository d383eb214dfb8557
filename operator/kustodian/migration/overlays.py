"""Creates the inline transformers of `spec.overlay`. They run after all other fields of a kustomization."""

import json
import re
from collections.abc import Mapping

from kustodian.manifest.dump import dump_documents
from kustodian.manifest.values import JsonObject
from kustodian.migration.conversion import omit_empty


def add_metadata(spec: JsonObject, section: str, entries: Mapping[str, str]) -> None:
    """Make `spec` add `entries` to the labels or annotations `section` of each object, but of no template."""
    if entries:
        kind = "LabelTransformer" if section == "labels" else "AnnotationsTransformer"
        field_specs = [{"path": f"metadata/{section}", "create": True}]
        _add_transformer(spec, kind, {section: entries, "fieldSpecs": field_specs})


def exclude_objects(spec: JsonObject, group: str, kind: str, namespace: str, names: list[str]) -> None:
    """Make `spec` omit the objects `names` of `kind` from its render; in any namespace if that is empty."""
    patch = {"apiVersion": f"{group}/v1", "kind": kind, "metadata": {"name": "any"}, "$patch": "delete"}
    name_pattern = "|".join(re.escape(name).replace(r"\-", "-") for name in sorted(names))
    target = omit_empty({"group": group, "kind": kind, "namespace": namespace, "name": f"({name_pattern})"})
    _add_transformer(spec, "PatchTransformer", {"target": target, "patch": json.dumps(patch)})


def _add_transformer(spec: JsonObject, kind: str, fields: JsonObject) -> None:
    transformers = spec.setdefault("overlay", {}).setdefault("transformers", [])
    metadata = {"name": f"migrate-{len(transformers)}"}
    config = {"apiVersion": "builtin", "kind": kind, "metadata": metadata, **fields}
    transformers.append(dump_documents([config]).decode())
