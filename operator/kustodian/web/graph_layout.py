"""Assigns a column and a row to each node of a directed graph, so that its edges point right."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from statistics import fmean

from kustodian.web.build_entry import BuildId

Edge = tuple[BuildId, BuildId]
"""A source and a target."""


def find_components(edges: Collection[Edge]) -> list[set[BuildId]]:
    """Return the weakly connected components of `edges`, ordered by their first node."""
    neighbors = _index_targets([*edges, *((target, source) for source, target in edges)])
    visited: set[BuildId] = set()
    return [
        set(_iterate_postorder(node, neighbors, visited)) for node in sorted(neighbors) if node not in visited
    ]


def compute_positions(edges: Collection[Edge]) -> dict[BuildId, tuple[int, int]]:
    """Return the column and the row of each node of `edges`. In a cycle, one edge points left.

    A node's column is the length of the longest path to it, and its row is as near to its sources as is free.
    """
    targets, sources = _index_targets(edges), _index_targets([(target, source) for source, target in edges])
    visited: set[BuildId] = set()
    start_nodes = sorted(targets, key=lambda node: (node in sources, node))
    postorder = [node for start in start_nodes for node in _iterate_postorder(start, targets, visited)]

    column_indexes: dict[BuildId, int] = {}
    columns: defaultdict[int, list[BuildId]] = defaultdict(list)
    for node in reversed(postorder):
        indexes = (column_indexes[source] + 1 for source in sources.get(node, ()) if source in column_indexes)
        column_indexes[node] = max(indexes, default=0)
        columns[column_indexes[node]].append(node)

    positions: dict[BuildId, tuple[int, int]] = {}
    for index, nodes in sorted(columns.items()):
        preferred_rows = {
            node: fmean(
                [positions[source][1] for source in sources.get(node, ()) if source in positions] or [0]
            )
            for node in nodes
        }
        row = -1
        for node in sorted(nodes, key=lambda node: (preferred_rows[node], node)):
            row = max(row + 1, int(preferred_rows[node]))
            positions[node] = index, row
    return positions


def _index_targets(edges: Collection[Edge]) -> dict[BuildId, list[BuildId]]:
    targets: dict[BuildId, list[BuildId]] = {}
    for source, target in sorted(edges):
        targets.setdefault(source, []).append(target)
    return targets


def _iterate_postorder(
    start: BuildId, targets: Mapping[BuildId, list[BuildId]], visited: set[BuildId]
) -> Iterator[BuildId]:
    """Yield the nodes that `start` reaches, each after its targets. Skip and extend `visited`."""
    stack = [] if start in visited else [(start, iter(targets.get(start, ())))]
    visited.add(start)
    while stack:
        node, remaining_targets = stack[-1]
        if target := next((target for target in remaining_targets if target not in visited), None):
            visited.add(target)
            stack.append((target, iter(targets.get(target, ()))))
        else:
            stack.pop()
            yield node
