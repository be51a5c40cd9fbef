import pickle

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
