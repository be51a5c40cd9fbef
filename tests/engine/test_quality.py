"""Modularity against igraph's Leiden, and against planted partitions that are replaced edge by edge."""

import random

import igraph
import networkx as nx
import numpy as np
import pytest

from benchmarks import logs, streams
from benchmarks.graphs import pair_keys, planted_edges
from benchmarks.real_streams import labels_at_checks
from benchmarks.steadiness import Series
from ncgt_stream import Engine


def leiden(edges):
    random.seed(0)
    graph = igraph.Graph(edges=edges)
    return graph.modularity(graph.community_leiden("modularity", n_iterations=2).membership)


@pytest.fixture(scope="module")
def social():
    graph = nx.powerlaw_cluster_graph(8000, 4, 0.8, seed=1)
    return np.random.default_rng(0).permutation(np.array(graph.edges))


def test_cold_start(social):
    engine = Engine()
    engine.apply(*social.T)
    assert engine.modularity >= 0.995 * leiden(social)


def test_cold_start_of_a_graph_large_enough_for_a_replay():
    graph = nx.powerlaw_cluster_graph(40_000, 4, 0.8, seed=1)
    edges = np.random.default_rng(0).permutation(np.array(graph.edges))
    engine = Engine()
    engine.apply(*edges.T)
    assert engine.modularity >= 0.995 * leiden(edges)
    engine.verify()


def test_growth(social):
    engine, done = Engine(), 0
    for quarter in np.array_split(social, 4):
        for batch in np.array_split(quarter, 8):
            engine.apply(*batch.T)
        done += len(quarter)
        assert engine.modularity >= 0.99 * leiden(social[:done])
    engine.verify()


def replace_all(old, new):
    """Turn a graph from `old` into `new`. At each eighth, yield the engine, its edges and its challenges."""
    count = min(len(old), len(new)) // 4000 * 4000
    stream = streams.Stream("", np.empty(0), np.concatenate([old[:count], new[:count]]), count, removes=True)
    engine, challenges = Engine(), 0
    engine.apply(*old[:count].T)
    for done, step in enumerate(stream, 1):
        removed, added = stream.edges[step.removed], stream.edges[step.added]
        ops = np.repeat([-1, 1], [len(removed), len(added)])
        challenges += engine.apply(*np.concatenate([removed, added]).T, ops).challenges
        if done % (len(stream) // 8) == 0:
            yield engine, stream.edges[step.live], challenges
    engine.verify()


NODES = np.arange(6000)


@pytest.mark.parametrize(
    ("before", "after", "degree", "on_the_way", "at_the_end"),
    [
        (NODES % 40, NODES % 10, 20, 0.99, 0.99),
        (NODES % 10, NODES % 40, 20, 0.99, 0.97),
        (NODES % 4, NODES % 8, 20, 0.9, 0.97),
        (NODES % 10, NODES % 20, 10, 0.99, 0.97),
        (NODES % 25, NODES // 240, 20, 0.9, 0.99),
    ],
    ids=["merge", "split", "split of few", "sparse split", "reshuffle"],
)
def test_turnover(before, after, degree, on_the_way, at_the_end):
    """A split pays only in the last few batches, and is followed with a lag. Further churn makes it up."""
    rng = np.random.default_rng(1)
    old, new = (rng.permutation(planted_edges(truth, rng, degree)) for truth in (before, after))
    shares = []
    for engine, edges, _ in replace_all(old, new[~np.isin(pair_keys(new), pair_keys(old))]):
        shares.append(engine.modularity / leiden(edges))
    assert min(shares[:-1]) >= on_the_way
    assert shares[-1] >= at_the_end
    for batch in np.array_split(edges[: len(edges) // 4], len(edges) // 2000):
        engine.apply(*batch.T, np.full(len(batch), -1))
        engine.apply(*batch.T)
    assert engine.modularity >= 0.99 * leiden(edges)


def test_a_real_shaped_stream_is_steadier_than_warm_leiden_and_as_good():
    log = logs.generated(40_000)
    series = Series.of(list(log.checks.values()))
    loose, usual, firm = (
        series.judge(labels_at_checks(log, 100, stability=each), matched=False) for each in (0, 1, 2)
    )
    assert usual["mean_percent_of_Leiden"] >= 98.5
    assert usual["share_of_warm_Leiden_moves"] <= 0.9
    assert loose["moves"] > 1.1 * usual["moves"] > 1.2 * firm["moves"]


def test_a_steady_structure_is_never_challenged_and_keeps_its_ids():
    rng = np.random.default_rng(1)
    *_, (engine, _, challenges) = replace_all(
        *np.array_split(rng.permutation(planted_edges(NODES % 20, rng, 40)), 2)
    )
    assert challenges == 0
    assert sorted(engine.community_sizes()[0]) == list(range(20))
