"""Generates the CustomResourceDefinitions from the models: `python -m kustodian.api.crds crds`.

Kubernetes accepts only structural schemas, which have no references, no unions and no titles.
"""

import sys
from pathlib import Path
from typing import Any

import yaml

from kustodian.api import names
from kustodian.api.build import KustomizeBuild
from kustodian.api.inventory import KustomizeInventory
from kustodian.api.model import Model
from kustodian.api.notifier import KustomizeNotifier
from kustodian.manifest.values import JsonObject

_HEADER = "# Generated from the models by `python -m kustodian.api.crds crds`. Do not edit.\n"
_READY_JSON_PATH = '.status.conditions[?(@.type=="Ready")]'
_AGE_COLUMN = {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}
_BUILD_COLUMNS = [
    {"name": "Ready", "type": "string", "jsonPath": f"{_READY_JSON_PATH}.status"},
    {"name": "Reason", "type": "string", "jsonPath": f"{_READY_JSON_PATH}.reason"},
    {"name": "Commit", "type": "string", "jsonPath": ".status.appliedCommit"},
    {"name": "Objects", "type": "integer", "jsonPath": ".status.objects"},
    _AGE_COLUMN,
    {"name": "Suspended", "type": "boolean", "jsonPath": ".spec.suspend", "priority": 1},
    {"name": "Message", "type": "string", "jsonPath": f"{_READY_JSON_PATH}.message", "priority": 1},
]
_NOTIFIER_COLUMNS = [
    {"name": "Type", "type": "string", "jsonPath": ".spec.type"},
    {"name": "Ready", "type": "string", "jsonPath": f"{_READY_JSON_PATH}.status"},
    {"name": "Reason", "type": "string", "jsonPath": f"{_READY_JSON_PATH}.reason"},
    {"name": "Delivered", "type": "date", "jsonPath": ".status.lastDeliveryTime"},
    _AGE_COLUMN,
    {"name": "Message", "type": "string", "jsonPath": f"{_READY_JSON_PATH}.message", "priority": 1},
]


def generate_crd_files() -> dict[str, str]:
    """Return the content of each file in `crds/`, by file name."""
    builds = _build_crd(
        KustomizeBuild,
        {"plural": names.BUILD_PLURAL, "shortNames": ["kb"]},
        {"subresources": {"status": {}}, "additionalPrinterColumns": _BUILD_COLUMNS},
    )
    inventories = _build_crd(KustomizeInventory, {"plural": names.INVENTORY_PLURAL}, {})
    notifiers = _build_crd(
        KustomizeNotifier,
        {"plural": names.NOTIFIER_PLURAL, "shortNames": ["kn"]},
        {"subresources": {"status": {}}, "additionalPrinterColumns": _NOTIFIER_COLUMNS},
    )
    documents = {f"{crd['spec']['names']['plural']}.yaml": crd for crd in (builds, inventories, notifiers)}
    # kustomize recognizes this file name, and `kubectl apply -f crds/` skips it because it has no extension.
    documents["Kustomization"] = {
        "apiVersion": "kustomize.config.k8s.io/v1beta1",
        "kind": "Kustomization",
        "resources": list(documents),
    }
    return {
        name: _HEADER + yaml.dump(document, Dumper=_NoAliasDumper, sort_keys=False, width=110)
        for name, document in documents.items()
    }


class _NoAliasDumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _build_crd(model: type[Model], crd_names: JsonObject, version_options: JsonObject) -> JsonObject:
    """Return the CRD of `model`, with `crd_names` in `spec.names` and `version_options` in its version."""
    json_schema = model.model_json_schema()
    schema = _to_structural_schema(json_schema, json_schema.pop("$defs"))
    schema["required"] = [name for name in schema["required"] if name != "metadata"]
    if not schema["required"]:
        del schema["required"]
    schema["properties"] |= {
        "apiVersion": {"type": "string"},
        "kind": {"type": "string"},
        "metadata": {"type": "object"},
    }
    if status := schema["properties"].get("status"):
        # kstatus treats an object without a status as Current, so `kubectl wait` and a parent build would
        # not wait for it.
        status["default"] = {"observedGeneration": -1}
    version = {"name": names.VERSION, "served": True, "storage": True, **version_options}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{crd_names['plural']}.{names.GROUP}"},
        "spec": {
            "group": names.GROUP,
            "scope": "Namespaced",
            "names": {"kind": model.__name__, "singular": model.__name__.lower(), **crd_names},
            "versions": [version | {"schema": {"openAPIV3Schema": schema}}],
        },
    }


def _to_structural_schema(
    schema: JsonObject, definitions: JsonObject, *, keep_defaults: bool = False
) -> JsonObject:
    """Return `schema` without unions and titles, and with its references to `definitions` inlined.

    `keep_defaults` is set only within the spec. The operator writes all other fields, and the API server must
    store them unmodified.
    """
    schema = dict(schema)
    if "anyOf" in schema:
        (non_null_schema,) = (choice for choice in schema.pop("anyOf") if choice.get("type") != "null")
        schema = non_null_schema | schema
    if "$ref" in schema:
        schema = definitions[schema.pop("$ref").rpartition("/")[2]] | schema
    schema.pop("title", None)
    if not keep_defaults or schema.get("default") in (None, "", [], {}):
        schema.pop("default", None)
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    if "description" in schema:
        schema = {"description": " ".join(schema.pop("description").split())} | schema
    if "properties" in schema:
        schema["properties"] = {
            name: _to_structural_schema(field, definitions, keep_defaults=keep_defaults or name == "spec")
            for name, field in schema["properties"].items()
        }
    if schema.get("additionalProperties") is True:
        del schema["additionalProperties"]
        schema["x-kubernetes-preserve-unknown-fields"] = True
    for keyword in ("items", "additionalProperties"):
        if keyword in schema:
            schema[keyword] = _to_structural_schema(schema[keyword], definitions, keep_defaults=keep_defaults)
    return schema


if __name__ == "__main__":
    for name, content in generate_crd_files().items():
        Path(sys.argv[1], name).write_text(content)
