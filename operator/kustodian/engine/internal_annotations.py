"""Reads the annotations in which kustomize keeps build state. A file or a plugin can set them too."""

from kustodian.engine.resource import Resource
from kustodian.engine.schema import CLUSTER_SCOPE
from kustodian.manifest.identity import ResourceId

INTERNAL_ANNOTATION_PREFIX = "internal.config.kubernetes.io/"


def restore_name_history(resource: Resource) -> None:
    """Set the previous ids, prefixes, suffixes and `needs_hash` of `resource` from its annotations."""
    annotations = resource.annotations

    def split_annotation(name: str) -> tuple[str, ...]:
        value = annotations.get(INTERNAL_ANNOTATION_PREFIX + name)
        return tuple(value.split(",")) if value else ()

    kinds, scopes, names = map(split_annotation, ("previousKinds", "previousNamespaces", "previousNames"))
    if not len(kinds) == len(scopes) == len(names):
        raise resource.error(f"the annotations {INTERNAL_ANNOTATION_PREFIX}previous* differ in length")
    resource.previous_ids = tuple(
        ResourceId(*resource.id[:2], kind, "" if scope == CLUSTER_SCOPE else scope, name)
        for kind, scope, name in zip(kinds, scopes, names, strict=True)
    )
    resource.prefixes, resource.suffixes = split_annotation("prefixes"), split_annotation("suffixes")
    resource.needs_hash = annotations.get(INTERNAL_ANNOTATION_PREFIX + "needsHashSuffix") == "enabled"
