"""The annotations with which a generator's output requests a name hash suffix or a `behavior`."""

from kustodian.sdk import JsonObject, Resource

_NEEDS_HASH_KEY = "kustomize.config.k8s.io/needs-hash"
_BEHAVIOR_KEY = "kustomize.config.k8s.io/behavior"
_GO_BOOLEANS = {
    **dict.fromkeys(("1", "t", "T", "true", "True", "TRUE"), True),
    **dict.fromkeys(("0", "f", "F", "false", "False", "FALSE"), False),
}


def apply_generator_annotations(resource: Resource) -> Resource:
    """Move the generator annotations of `resource` to its `needs_hash` and `behavior`, and return it."""
    annotations = resource.annotations
    needs_hash = _GO_BOOLEANS.get(annotations.pop(_NEEDS_HASH_KEY, "false"))
    if needs_hash is None:
        raise resource.error(f"the annotation {_NEEDS_HASH_KEY} must be true or false")
    resource.needs_hash |= needs_hash
    resource.behavior = annotations.pop(_BEHAVIOR_KEY, resource.behavior)
    if annotations:
        resource.set("metadata", "annotations", to=annotations)
    else:
        resource.unset("metadata", "annotations")
    return resource


def add_generator_annotations(resource: Resource) -> JsonObject:
    """Return the content of `resource` with its `needs_hash` and `behavior` as annotations."""
    annotated = resource.copy()
    for key, value in ((_NEEDS_HASH_KEY, resource.needs_hash and "true"), (_BEHAVIOR_KEY, resource.behavior)):
        if value:
            annotated.set("metadata", "annotations", key, to=value)
    return annotated.content
