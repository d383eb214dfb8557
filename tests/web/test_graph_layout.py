"""The layout gives each build its own position, with edges that point right."""

import random
from itertools import pairwise

from kustodian.web.build_entry import BuildId
from kustodian.web.graph_layout import compute_positions, find_components


def make_edges(*pairs):
    return [tuple(BuildId("dev", "shop", str(name)) for name in pair) for pair in pairs]


def test_components_are_connected_in_either_direction():
    components = find_components(make_edges("ac", "bc", "xy"))
    assert [{node.name for node in nodes} for nodes in components] == [{"a", "b", "c"}, {"x", "y"}]


def test_edges_of_an_acyclic_graph_point_right_and_nodes_do_not_overlap():
    generator = random.Random(1)
    for _ in range(50):
        names = generator.sample(range(100), 12)
        index_pairs = (sorted(generator.sample(range(12), 2)) for _ in range(20))
        edges = make_edges(*((names[source], names[target]) for source, target in index_pairs))
        positions = compute_positions(edges)
        assert all(positions[source][0] < positions[target][0] for source, target in edges)
        assert len(set(positions.values())) == len(positions)


def test_cycle_and_long_chain_are_laid_out():
    assert sorted(compute_positions(make_edges("ab", "bc", "ca", "aa")).values()) == [(0, 0), (1, 0), (2, 0)]
    assert max(compute_positions(make_edges(*pairwise(range(3000)))).values()) == (2999, 0)
