"""Merges `spec.overlay` into the kustomization of the path, as Flux and Argo CD edit that file."""

from typing import Any

from kustodian.manifest.values import JsonObject

_VERSION_FIELDS = ("newTag", "digest")


def merge_overlay(kustomization: JsonObject, overlay: JsonObject) -> JsonObject:
    """Return the valid `kustomization` with the fields of the valid `overlay`.

    Scalars are replaced, maps are merged and lists are appended. `images` and `replicas` merge by name.
    """
    merged = dict(kustomization)
    keys_by_lowercase = {key.lower(): key for key in kustomization}  # Field names are case-insensitive.
    for overlay_key, value in overlay.items():
        key = keys_by_lowercase.get(overlay_key.lower(), overlay_key)
        existing = merged.get(key)
        if isinstance(existing, list) and isinstance(value, list):
            is_named = key.lower() in ("images", "replicas")
            merged[key] = _merge_by_name(existing, value) if is_named else existing + value
        elif isinstance(existing, dict) and isinstance(value, dict):
            merged[key] = existing | value
        elif value is not None:
            merged[key] = value
    return merged


def _merge_by_name(entries: list[Any], overrides: list[Any]) -> list[Any]:
    """Return `entries`, with each of `overrides` merged into the first entry of its name, or appended."""
    merged = list(entries)
    for override in overrides:
        names = [entry.get("name") for entry in merged]
        if override.get("name") not in names:
            merged.append(override)
            continue
        index = names.index(override.get("name"))
        # A digest that remained beside a new tag would select the old image.
        replaced_fields = _VERSION_FIELDS if any(map(override.get, _VERSION_FIELDS)) else ()
        merged[index] = {key: value for key, value in merged[index].items() if key not in replaced_fields}
        merged[index] |= override
    return merged
