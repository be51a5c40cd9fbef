"""Modularity against igraph's Leiden, and against planted partitions that are replaced edge by edge."""

import random

import igraph
import networkx as nx
import numpy as np
import pytest

from benchmarks import streams
from benchmarks.graphs import pair_keys, planted_edges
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


def test_growth(social):
    engine, done = Engine(), 0
    for quarter in np.array_split(social, 4):
        for batch in np.array_split(quarter, 8):
            engine.apply(*batch.T)
        done += len(quarter)
        assert engine.modularity >= 0.99 * leiden(social[:done])
    engine.verify()


def replace_all(before, after):
    """An engine whose graph has turned from one planted partition into another, and the new edges."""
    rng = np.random.default_rng(1)
    old, new = (rng.permutation(planted_edges(truth, rng)) for truth in (before, after))
    new = new[~np.isin(pair_keys(new), pair_keys(old))]
    count = min(len(old), len(new))
    stream = streams.Stream("", np.empty(0), np.concatenate([old[:count], new[:count]]), count, removes=True)
    engine, challenges = Engine(), 0
    engine.apply(*old[:count].T)
    for step in stream:
        removed, added = stream.edges[step.removed], stream.edges[step.added]
        ops = np.repeat([-1, 1], [len(removed), len(added)])
        challenges += engine.apply(*np.concatenate([removed, added]).T, ops).challenges
    engine.verify()
    return engine, new[:count], challenges


NODES = np.arange(6000)


@pytest.mark.parametrize(
    ("before", "after"),
    [(NODES % 40, NODES % 10), (NODES % 10, NODES % 40), (NODES % 25, NODES // 240)],
    ids=["merge", "split", "reshuffle"],
)
def test_turnover(before, after):
    engine, edges, _ = replace_all(before, after)
    assert engine.modularity >= 0.99 * leiden(edges)


def test_a_steady_structure_is_never_challenged_and_keeps_its_ids():
    engine, _, challenges = replace_all(NODES % 20, NODES % 20)
    assert challenges == 0
    assert sorted(engine.community_sizes()[0]) == list(range(20))
