"""Kustomize's builtin generators and transformers. A build imports only the modules that it uses."""

from importlib import import_module

from kustodian.sdk import Plugin

KINDS = {
    "AnnotationsTransformer": "labels_annotations",
    "ConfigMapGenerator": "generators",
    "HashTransformer": "name_hash",
    "HelmChartInflationGenerator": "helm",
    "IAMPolicyGenerator": "iam_policy",
    "ImageTagTransformer": "images",
    "LabelTransformer": "labels_annotations",
    "NamespaceTransformer": "namespace",
    "PatchJson6902Transformer": "patches",
    "PatchStrategicMergeTransformer": "patches",
    "PatchTransformer": "patches",
    "PrefixSuffixTransformer": "prefix_suffix",
    "PrefixTransformer": "prefix_suffix",
    "ReplacementTransformer": "replacements",
    "ReplicaCountTransformer": "replicas",
    "SecretGenerator": "generators",
    "SuffixTransformer": "prefix_suffix",
    "ValueAddTransformer": "value_add",
}
"""The module of each kind that a configuration with `apiVersion: builtin` may name."""

_INTERNAL_KINDS = {
    "NameReferenceTransformer": "name_references",
    "SortOrderTransformer": "sort_order",
    "TidyTransformer": "cleanup",
    "VarTransformer": "variables",
}


def load_builtin_class(kind: str) -> type[Plugin]:
    """Import and return the class of the builtin `kind`, which may be an internal final step of a build."""
    module = import_module(f"{__name__}.{KINDS.get(kind) or _INTERNAL_KINDS[kind]}")
    plugin_class: type[Plugin] = getattr(module, kind)
    return plugin_class


def find_configurable_builtin(kind: str) -> type[Plugin] | None:
    """Return the class of the builtin `kind`, or None if a plugin configuration may not name it."""
    return load_builtin_class(kind) if kind in KINDS else None
