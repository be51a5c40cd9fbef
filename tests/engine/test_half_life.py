"""Decayed weights against the formula."""

import random

import networkx as nx
import numpy as np
import pytest

from ncgt_stream import Engine
from tests.engine.oracle import edges_of, groups_of
from tests.engine.stored.test_formats import by_another_core


def expected_weights(adds, clock, half_life, directed, accumulate, window):
    weights = {}
    ties = {}
    for a, b, weight, time in adds:
        tie = ties.setdefault((a, b) if directed else frozenset((a, b)), [])
        if tie and not window and time - tie[-1][1] >= 10 * half_life:
            tie.clear()
        tie[:] = [*(tie if accumulate else []), (weight, time)]
    for pair, tie in ties.items():
        if tie[-1][1] > clock - (window or 10 * half_life):
            live = [(w, t) for w, t in tie if not window or t > clock - window]
            decayed = sum(w * 0.5 ** ((clock - t) / half_life) for w, t in live)
            weights[frozenset(pair)] = weights.get(frozenset(pair), 0) + decayed
    return weights


@pytest.mark.parametrize("window", [None, 45])
@pytest.mark.parametrize("accumulate", [False, True])
@pytest.mark.parametrize("directed", [False, True])
def test_weights_follow_the_formula_through_thousands_of_half_lives_and_restarts(
    tmp_path, directed, accumulate, window
):
    rng, half_life, clock, adds = random.Random(0), 3, 1_700_000_000, []
    engine = Engine(half_life=half_life, directed=directed, accumulate=accumulate, window=window)
    for batch in range(1, 2001):
        for _ in range(6):
            clock += rng.choice([0, 1, 1.5]) + 5000 * (rng.random() < 0.0002)
            a = rng.randrange(12)
            adds.append((a, (a + rng.randrange(3)) % 12, rng.choice([1, 0.5, 30]), clock))
        sources, targets, weights, times = zip(*adds[-6:], strict=True)
        engine.apply(sources, targets, None, weights, times, clock=(clock := clock + 0.25))
        if batch % 199 == 0:
            engine.save(tmp_path / "engine")
            engine = (
                Engine.load(tmp_path / "engine") if batch % 2 else Engine.from_state(*by_another_core(engine))
            )
            expected = expected_weights(adds, clock, half_life, directed, accumulate, window)
            assert edges_of(engine) == pytest.approx(expected, rel=1e-9, abs=0)
            engine.verify()
            graph = nx.Graph(
                [(min(pair), max(pair), {"weight": weight}) for pair, weight in expected.items()]
            )
            assert engine.modularity == pytest.approx(
                nx.community.modularity(graph, groups_of(engine.membership()).values())
            )
            assert engine.total_weight == pytest.approx(graph.size("weight"))
            assert engine.neighbours(a) == pytest.approx(
                {b: graph[a][b]["weight"] for b in graph[a] if b != a}
            )
            community = engine.community(engine.community_of(a))
            assert community.volume == pytest.approx(nx.volume(graph, engine.members(community.id), "weight"))
    assert clock - 1_700_000_000 > 3000 * half_life


def test_time_alone_costs_nothing_until_ties_leave():
    engine = Engine(half_life="1d")
    engine.apply(*np.array(nx.ring_of_cliques(50, 5).edges).T, times=np.zeros(550))
    update = engine.advance(9 * 86400)
    assert (update.games, update.scanned, len(update.moves), engine.weight(0, 1)) == (0, 0, 0, 2**-9)
    assert engine.advance(10 * 86400).expired == 550


def test_recent_ties_outweigh_old_ones():
    engine = Engine(half_life=10, accumulate=True)
    for time in range(0, 60, 10):
        for clique in "abcd", "wxyz":
            engine.apply(*zip(*nx.complete_graph(clique).edges, strict=True), times=[time] * 6)
        friend = "a" if time < 40 else "w"
        engine.add_edge("me", friend, time=time)
    assert engine.community_of("me") == engine.community_of("w") != engine.community_of("a")


def test_a_remove_takes_its_weight_off_the_decayed_sum():
    engine = Engine(half_life=10, accumulate=True)
    engine.add_edge(1, 2, 8, time=0)
    engine.remove_edge(1, 2, 1, time=10)
    assert engine.weight(1, 2) == pytest.approx(3)
