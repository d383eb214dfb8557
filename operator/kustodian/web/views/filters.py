"""The search and the filters that the list and the graph share."""

from collections.abc import Mapping

from kustodian.source.reference import strip_credentials
from kustodian.web.build_entry import BuildEntry
from kustodian.web.fleet import Fleet


def select_entries(fleet: Fleet, query: Mapping[str, str]) -> list[BuildEntry]:
    """Return the builds of `fleet` that match `context`, `namespace` and every word of `q` in `query`."""
    context, namespace, words = (
        query.get("context"),
        query.get("namespace"),
        query.get("q", "").lower().split(),
    )
    return [
        entry
        for entry in fleet.iterate_entries()
        if (not context or entry.id.context == context)
        and (not namespace or entry.id.namespace == namespace)
        and (not words or all(map(_get_search_text(fleet, entry).__contains__, words)))
    ]


def list_namespaces(fleet: Fleet) -> list[str]:
    """Return the sorted namespaces that contain a build of `fleet`."""
    return sorted({entry.id.namespace for entry in fleet.iterate_entries()})


def _get_search_text(fleet: Fleet, entry: BuildEntry) -> str:
    build, source = entry.build, entry.build.spec.source
    fields = (
        *(entry.id.context, str(build.key), entry.reason, entry.message),
        *(strip_credentials(source.url), source.path, source.ref, source.commit, build.status.applied_commit),
        *(f"{key}={value}" for key, value in build.metadata.labels.items()),
        *fleet.clusters[entry.id.context].get_images(entry.id),
        "drifted" if build.status.drifted_count else "",
        "pinned" if entry.is_pinned else "",
    )
    return " ".join(filter(None, fields)).lower()
