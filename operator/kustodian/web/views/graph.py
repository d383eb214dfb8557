"""The graph of parent builds and `spec.dependsOn`."""

from collections import defaultdict
from typing import NamedTuple

from aiohttp import web

from kustodian.web.build_entry import BuildId
from kustodian.web.changes import ANY_BUILD
from kustodian.web.fleet import Fleet
from kustodian.web.graph_layout import Edge, compute_positions, find_components
from kustodian.web.page import Page
from kustodian.web.views.filters import list_namespaces, select_entries


class Component(NamedTuple):
    """Connected builds, with the column and the row of each, and the relation that each edge shows."""

    positions: dict[BuildId, tuple[int, int]]
    relations: dict[Edge, str]


async def show_graph(fleet: Fleet, request: web.Request) -> Page:
    """Return each group of connected builds in which one matches the filters in the query of `request`."""
    entries = {entry.id: entry for entry in fleet.iterate_entries()}
    selected_ids = {entry.id for entry in select_entries(fleet, request.query)}
    sources: defaultdict[BuildId, dict[BuildId, str]] = defaultdict(dict)
    for entry in entries.values():
        if (parent_id := entry.parent_id) and parent_id != entry.id:
            sources[entry.id][parent_id] = "parent"
        for dependency_id in entry.dependency_ids:
            sources[entry.id][dependency_id] = "dependency"

    components = []
    unconnected_ids = set(selected_ids)
    for nodes in find_components([(source, target) for target in sources for source in sources[target]]):
        if not selected_ids.isdisjoint(nodes):
            unconnected_ids -= nodes
            relations = {
                (source, target): relation
                for target in sorted(nodes)
                for source, relation in sources[target].items()
            }
            components.append(Component(compute_positions(relations), relations))
    variables = {
        "components": components,
        "entries": entries,
        "selected_ids": selected_ids,
        "unconnected_count": len(unconnected_ids),
        "namespaces": list_namespaces(fleet),
    }
    page = Page("graph.html", "Graph", variables)
    page.topics.add(ANY_BUILD)
    return page
