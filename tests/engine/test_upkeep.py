"""The work that keeps storage and the tree in shape, and that must not fall on a single batch."""

import pickle

import networkx as nx
import numpy as np
import pytest

from benchmarks import graphs
from ncgt_stream import Engine


@pytest.mark.parametrize("weight", [1.0, 0.5])
def test_a_compaction_spans_batches_and_survives_a_checkpoint(weight):
    edges = graphs.planted_edges(np.arange(20_000) % 50, np.random.default_rng(0))
    batches = iter(np.array_split(np.random.default_rng(0).permutation(edges), 1000))
    engine, applied = Engine(), []

    def add(engine, batch):
        engine.apply(*batch.T, weights=np.full(len(batch), weight))

    while engine._graph.adjacency.swept < 10_000:
        applied.append(next(batches))
        add(engine, applied[-1])
    engine.verify()
    copy = pickle.loads(pickle.dumps(engine))
    while engine._graph.adjacency.swept:
        applied.append(next(batches))
        add(engine, applied[-1])
        add(copy, applied[-1])
    copy.verify()
    assert copy.membership() == engine.membership()
    kept = graphs.pair_keys(np.column_stack(copy.edges()[:2]))
    assert np.array_equal(np.sort(kept), np.sort(graphs.pair_keys(np.concatenate(applied))))


def test_a_hub_behind_a_neck_is_not_the_root():
    graph = nx.random_regular_graph(6, 5000, seed=0)
    nx.add_star(graph, range(5000, 5200))
    nx.add_path(graph, [5000, 6000, 6001, 6002, 0])
    engine = Engine()
    engine.apply(*np.array(graph.edges).T)
    assert engine.add_edge(5000, 6002).level_changes <= 203
    engine.verify()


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
