"""Detects a user's commit that equals the tracker's, which only the record of its writers reveals."""

import json
from typing import Any

from pydantic import Field, model_validator

from kustodian.api import names
from kustodian.api.model import Metadata
from kustodian.manifest.paths import lookup
from kustodian.manifest.values import JsonObject

LAST_APPLIED_ANNOTATION = "kubectl.kubernetes.io/last-applied-configuration"

_COMMIT_PATH = ("spec", "source", "commit")
_ANNOTATION_PATH = ("metadata", "annotations", names.TRACKED_COMMIT)


class BuildMetadata(Metadata):
    """The metadata of a build."""

    has_user_commit_owner: bool = Field(False, exclude=True)
    """Whether a writer set the tracker's last commit without its annotation. A restore writes both."""

    @model_validator(mode="before")
    @classmethod
    def _find_commit_owner(cls, metadata: Any) -> Any:
        if not isinstance(metadata, dict) or not lookup(metadata, _ANNOTATION_PATH[1:]):
            return metadata
        return metadata | {"hasUserCommitOwner": _has_user_commit_owner(metadata)}


def parse_last_applied(annotations: dict[str, str]) -> Any:
    """Return the manifest that client-side `kubectl apply` stored in `annotations`, or None."""
    try:
        return json.loads(annotations.get(LAST_APPLIED_ANNOTATION, "null"))
    except ValueError, RecursionError:
        return None


def _has_user_commit_owner(metadata: JsonObject) -> bool:
    manifest, tracked_commit = (
        parse_last_applied(metadata["annotations"]),
        lookup(metadata, _ANNOTATION_PATH[1:]),
    )
    if lookup(manifest, _COMMIT_PATH) == tracked_commit and not lookup(manifest, _ANNOTATION_PATH):
        return True
    return any(
        _owns_path(entry, _COMMIT_PATH) and not _owns_path(entry, _ANNOTATION_PATH)
        for entry in metadata.get("managedFields") or ()
        if entry.get("manager") != names.TRACKER_FIELD_MANAGER
    )


def _owns_path(entry: JsonObject, path: tuple[str, ...]) -> bool:
    return lookup(entry, ("fieldsV1", *(f"f:{segment}" for segment in path))) is not None
