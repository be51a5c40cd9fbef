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

    while engine._s.tiers[0].swept < 10_000:
        applied.append(next(batches))
        add(engine, applied[-1])
    engine.verify()
    copy = pickle.loads(pickle.dumps(engine))
    while engine._s.tiers[0].swept:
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


def test_a_tree_that_keeps_going_stale_is_seldom_rebuilt():
    size = 20_000
    engine, rng = Engine(), np.random.default_rng(0)
    engine.apply(np.arange(size), (np.arange(size) + 1) % size)
    repairs = []
    for _ in range(400):
        cuts = rng.integers(size - 1, size=10)
        repairs.append(engine.apply(cuts, cuts + 1, np.full(10, -1)).level_changes)
        repairs.append(engine.apply(cuts, cuts + 1).level_changes)
    assert 3 <= np.count_nonzero(repairs) <= 6
    engine.verify()
