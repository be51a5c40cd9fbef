"""A second partition beside the live one, and readers beside each other, over one graph."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pytest

from benchmarks.graphs import planted_edges
from ncgt_stream import Engine
from ncgt_stream.core import queries
from ncgt_stream.core.runtime import image
from ncgt_stream.core.runtime.structs import address_of
from ncgt_stream.core.workspace import Workspace
from ncgt_stream.engine.verification import verify_partition
from tests.engine.oracle import check_ids, groups_of


def churn(rng, engine, nodes, size=40):
    """A small batch in which nodes come and go, and weights change."""
    sources = rng.integers(nodes + 200, size=size)
    targets = np.where(
        rng.random(size) < 0.8,
        (sources + 15 * rng.integers(9, size=size)) % nodes,
        rng.integers(nodes, size=size),
    )
    ops = rng.choice([1, -1, -2], size, p=[0.9, 0.08, 0.02])
    return sources, targets, ops, rng.choice([1, 2], size), np.full(size, float(engine.batches))


@pytest.mark.parametrize("settings", [{}, {"half_life": 1.1, "window": 1e9}, {"window": 120}])
def test_a_second_partition_grows_while_batches_arrive_and_both_verify(settings):
    rng, engine = np.random.default_rng(0), Engine(stability=1e6, **settings)
    edges = planted_edges(np.arange(1500) % 15, rng, 12)
    engine.apply(*edges.T, times=np.zeros(len(edges)))
    challenger, grown, batches = engine._core.challenger, 0, 0
    for _ in range(160):
        challenger.again = True
        if engine.apply(*churn(rng, engine, 1500)).challenges and engine.is_challenged:
            # It lost its first pass, and its blocks stand until the next batch begins the second.
            second = challenger.partition
            second.height = next(
                n for n in range(1, 64) if not second.tiers[n - 1].places.view()["block"].any()
            )
            verify_partition(second)
            second.height, grown = 1, grown + 1
            engine.verify()
        batches += engine.is_challenged
    assert grown >= 2
    assert batches >= 2 * grown


def test_a_challenger_that_takes_over_passes_the_ids_on_and_survives_a_checkpoint():
    rng, engine = np.random.default_rng(0), Engine()
    edges = planted_edges(np.arange(1500) % 15, rng, 12)
    engine.apply(*edges.T)
    best = engine.modularity
    engine.adopt(dict.fromkeys(range(1500), 7))
    engine._core.challenger.again = True
    engine._partition.method.hierarchy = False  # Or the live partition would mend itself first.
    twin, before, ever = engine, engine.membership(), {7}
    for _ in range(100):
        twin, batch = pickle.loads(pickle.dumps(twin)), churn(rng, engine, 1500, 150)  # a whole period
        update = engine.apply(*batch)
        assert twin.apply(*batch).moves == update.moves
        check_ids(before, before := engine.membership(), update, ever)
        if update.takeovers:
            break
    assert update.takeovers and not update.rebuilds
    engine.verify()
    assert engine.modularity > 0.9 * best
    graph = nx.Graph(zip(*(column.tolist() for column in engine.edges()[:2]), strict=True))
    assert all(nx.is_connected(graph.subgraph(group)) for group in groups_of(before).values())


def test_threads_with_their_own_workspaces_read_one_graph_at_once():
    engine = Engine()
    engine.apply(*planted_edges(np.arange(5000) % 25, np.random.default_rng(0)).T)
    nodes = np.arange(1, 5001)

    def games(_):
        workspace = Workspace()
        queries.list_players.call(engine._address, address_of(workspace), nodes)
        players = workspace.players.tobytes()
        image.release(workspace)
        return players

    before = engine.state()[0]
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(games, range(24))) == {games(0)}
    assert all(array.tobytes() == before[name].tobytes() for name, array in engine.state()[0].items())
