"""Recognizes a rendered child build that has the commit of its parent."""

from kustodian.api import names
from kustodian.manifest.paths import lookup
from kustodian.manifest.values import JsonObject

INHERITED_COMMIT_PATHS = (("spec", "source", "commit"), ("metadata", "annotations", names.PARENT_COMMIT))
"""The fields of such a child that change with every commit of its parent."""


def inherits_commit(document: JsonObject) -> bool:
    """Return whether the rendered `document` is a build that was given the commit of its parent."""
    return (
        document.get("kind") == names.BUILD_KIND
        and all(lookup(document, path) is not None for path in INHERITED_COMMIT_PATHS)
        and document["spec"].get("track") is None
    )
