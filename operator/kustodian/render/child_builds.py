"""Passes the commit of a build on to the KustomizeBuilds that it renders."""

import json

from kustodian.api import names
from kustodian.manifest.paths import lookup
from kustodian.manifest.values import JsonObject
from kustodian.source.reference import canonicalize_url


def prepare_child_build(document: JsonObject, parent_url: str, parent_commit: str) -> JsonObject:
    """Return the rendered `document` as its parent applies it, or unchanged if it is no KustomizeBuild.

    A child of `parent_url` with neither a commit nor `track` gets `parent_commit`. The pins of a tracked
    child move to an annotation, because the tracker writes `spec.source.pins`, which is an atomic list.
    """
    if (document.get("kind"), document.get("apiVersion")) != (names.BUILD_KIND, names.API_VERSION):
        return document
    source, annotations = lookup(document, ("spec", "source")), lookup(document, ("metadata", "annotations"))
    if not isinstance(source, dict) or not isinstance(annotations or {}, dict):
        return document
    source, annotations = dict(source), dict(annotations or {})
    is_tracked, commit = document["spec"].get("track") is not None, source.get("commit")
    if is_tracked and isinstance(commit, str):
        annotations[names.PARENT_COMMIT] = commit
    elif is_tracked and commit is None and source.get("pins"):
        annotations[names.PARENT_PINS] = json.dumps(source.pop("pins"), sort_keys=True)
    elif not is_tracked and commit is None and is_same_repository(str(source.get("url")), parent_url):
        source["commit"] = annotations[names.PARENT_COMMIT] = parent_commit
    else:
        return document
    return document | {
        "metadata": document["metadata"] | {"annotations": annotations},
        "spec": document["spec"] | {"source": source},
    }


def is_same_repository(first_url: str, second_url: str) -> bool:
    """Return whether `first_url` and `second_url` differ at most in spelling, such as a `.git` suffix."""
    return canonicalize_url(first_url) == canonicalize_url(second_url)
