"""Repairs of the tree that span batches."""

import networkx as nx
import numpy as np
import pytest

from ncgt_stream import Engine


@pytest.mark.parametrize("seed", range(12))
def test_repairs_that_span_batches_end_in_the_exact_tree(seed):
    """Rings and grids have repairs as large as the graph. A debt on the budget cuts them at any point."""
    rng = np.random.default_rng(seed)
    graph = nx.cycle_graph(300) if seed % 2 else nx.convert_node_labels_to_integers(nx.grid_2d_graph(4, 80))
    pairs, engine, behind = np.array(graph.edges), Engine(), 0
    engine.apply(*pairs.T)
    for _ in range(250):
        batch = pairs[rng.integers(len(pairs), size=rng.integers(1, 6))]
        ops = rng.choice([1, -1, -2], len(batch), p=[0.83, 0.14, 0.03])
        engine._graph.tree.budget = rng.choice([-150, 0, 400, 4000])
        assert engine.apply(*batch.T, ops).level_changes < 400
        behind += engine.tree_is_behind
        engine.verify()
    assert behind > 25
    while engine.tree_is_behind:
        engine.apply([], [])
    engine.verify()


def test_a_look_up_need_not_wait_for_the_tree():
    nodes, engine = np.arange(50_000), Engine()
    engine.apply(nodes[:-1], nodes[1:])
    before = engine.level_of(40_000)
    engine.add_edge(1, 39_990)
    assert engine.tree_is_behind
    late, exact = (engine.explain(45_000, exact_tree=wait) for wait in (False, True))
    assert (late.exact_tree, late.level) == (False, before + 5000)
    assert (exact.exact_tree, exact.level) == (True, 5011)
    assert engine.tree_is_behind
