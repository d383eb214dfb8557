"""Computes the content hash that is appended to a generated name."""

from typing import Any

from kustodian.sdk import (
    Context,
    Resource,
    Resources,
    Transformer,
    encode_go_json,
    get_source_text,
    normalize_styles,
)

# Without vowels, or digits that resemble them, a hash cannot form a word.
_HEX_SUBSTITUTIONS = str.maketrans("013ae", "ghkmt")


class HashTransformer(Transformer):
    """Appends the hash suffix to the name of each resource that has `needs_hash` set."""

    def transform(self, resources: Resources, context: Context) -> None:
        for resource in resources:
            if resource.needs_hash:
                hashed = Resource(context.loader.get_hashed_content(resource))
                resource.rename(f"{resource.name}-{_compute_hash(hashed)}")


def _compute_hash(resource: Resource) -> str:
    from hashlib import sha256  # It loads OpenSSL, which a build without generators does not need.

    encoded = encode_go_json(normalize_styles(_build_hash_input(resource)), sort_keys=True).encode()
    return sha256(encoded).hexdigest()[:10].translate(_HEX_SUBSTITUTIONS)


def _build_hash_input(resource: Resource) -> Any:
    content = resource.content
    if resource.kind not in ("ConfigMap", "Secret"):
        return content
    required_fields, optional_field = (
        (["data"], "binaryData") if resource.kind == "ConfigMap" else (["data", "type"], "stringData")
    )
    hash_input: dict[str, Any] = {"kind": resource.kind, "name": ""}
    for field in required_fields:
        value = content.get(field) or ("" if content.get(field) != {} else {})
        hash_input[field] = value if isinstance(value, dict | list) else get_source_text(value)
    if isinstance(content.get(optional_field), dict):
        hash_input[optional_field] = content[optional_field]
    return hash_input
