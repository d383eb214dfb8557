"""Removes build-only data from the output: local configuration and internal annotations."""

from collections.abc import Sequence

from kustodian.sdk import Context, Resources, Transformer, to_string_map

_LOCAL_CONFIG_ANNOTATION = "config.kubernetes.io/local-config"
_INTERNAL_ANNOTATIONS = frozenset(
    ["config.kubernetes.io/path", "config.kubernetes.io/index", "config.k8s.io/id"]
    + [
        f"internal.config.kubernetes.io/{name}"
        for name in (
            *("path", "index", "id", "seqindent", "annotations-migration-resource-id", "helm-generated"),
            *("previousKinds", "previousNames", "previousNamespaces", "prefixes", "suffixes", "refBy"),
            *("allowNameChange", "allowKindChange", "generatorBehavior", "needsHashSuffix"),
        )
    ]
)


class TidyTransformer(Transformer):
    """Removes local configuration resources and internal annotations, and validates the resource IDs."""

    drop: Sequence[str] = ()
    """Additional annotations to remove."""

    def transform(self, resources: Resources, context: Context) -> None:
        removed_keys = _INTERNAL_ANNOTATIONS.union(self.drop)
        for resource in resources:
            if not resource.kind or not (resource.name or resource.kind.endswith("List")):
                raise resource.error("has no kind or no name after a patch or a replacement")
            metadata = resource.get("metadata")
            if not metadata or "annotations" not in metadata:
                continue
            raw_annotations = metadata["annotations"]
            if raw_annotations and not isinstance(raw_annotations, dict):
                raise resource.error("metadata.annotations must be a map")
            annotations = to_string_map(raw_annotations)
            if annotations.get(_LOCAL_CONFIG_ANNOTATION, "false") != "false":
                resources.remove(resource)
            elif remaining := {key: value for key, value in annotations.items() if key not in removed_keys}:
                resource.set("metadata", "annotations", to=remaining)
            else:
                resource.unset("metadata", "annotations")
        for resource in resources:
            resources.check_unique(resource)
