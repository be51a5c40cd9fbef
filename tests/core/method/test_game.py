"""Offers against NetworkX's modularity, and Shapley values against Eq. 9 by enumeration."""

from itertools import combinations
from math import factorial

import networkx as nx
import pytest

from ncgt_stream import Engine
from tests.engine.oracle import groups_of


def shapley_by_enumeration(offers):
    """The value of each community, then of the node, which is player None."""
    players = [*range(len(offers)), None]

    def worth(coalition):
        return max((offers[i] for i in coalition if i is not None), default=0) if None in coalition else 0

    n = len(players)
    return [
        sum(
            factorial(n - size) * factorial(size - 1) / factorial(n) * (worth(s) - worth(set(s) - {player}))
            for size in range(1, n + 1)
            for s in combinations(players, size)
            if player in s
        )
        for player in players
    ]


def test_the_oracle_gives_the_worked_examples():
    assert shapley_by_enumeration([6, 3]) == pytest.approx([2, 0.5, 3.5])
    assert shapley_by_enumeration([9, 5, 5, 2, 0]) == pytest.approx([2.35, 0.35, 0.35, 0.1, 0, 5.85])


@pytest.mark.parametrize("resolution", [1, 2.5])
def test_every_explanation(resolution):
    graph, engine = nx.les_miserables_graph(), Engine(resolution=resolution)
    graph.add_edge("Valjean", "Valjean", weight=3)
    for a, b, weight in graph.edges(data="weight"):
        engine.add_edge(a, b, weight)
    membership = engine.membership()

    def modularity_with(node, community):
        groups = groups_of(membership | {node: community}).values()
        return nx.community.modularity(graph, groups, resolution=resolution)

    for node in graph:
        why = engine.explain(node)
        others = set(graph[node]) - {node}
        assert {player.community for player in why.players} == {membership[n] for n in [*others, node]}
        alone = modularity_with(node, "alone")
        gains = [modularity_with(node, player.community) - alone for player in why.players]
        offers = [max(gain, 0) for gain in gains]
        assert [player.offer for player in why.players] == pytest.approx(offers, abs=1e-12)
        values = [*(player.shapley for player in why.players), why.node_shapley]
        assert values == pytest.approx(shapley_by_enumeration(offers), abs=1e-12)
        gain = max(offers) - (modularity_with(node, why.community) - alone)
        assert (gain > 1e-12) == (why.pending or why.price is not None)
        assert why.price is None or (gain <= why.price and not why.pending)
        assert engine.shares(node) == {
            player.community: player.share for player in why.players if player.share
        }
        assert sum(engine.shares(node).values()) == pytest.approx(1)
        for player in why.players:
            inside = sum(graph[node][n]["weight"] for n in others if membership[n] == player.community)
            assert player.influence == pytest.approx(inside / sum(graph[node][n]["weight"] for n in others))
        if why.parent:
            assert why.similarity == len(others & {why.parent, *graph[why.parent]}) / len(others)


def test_a_node_between_two_equal_cliques_has_half_a_share_in_each():
    engine = Engine()
    edges = [*combinations("abcde", 2), *combinations("vwxyz", 2), ("a", "mid"), ("v", "mid")]
    engine.apply(*zip(*edges, strict=True))
    assert engine.shares("mid") == pytest.approx(
        {engine.community_of("a"): 0.5, engine.community_of("v"): 0.5}
    )
    assert engine.community_count == 2 and not engine.explain("mid").pending


def test_a_node_that_all_reject_has_its_own_community():
    engine = Engine()
    engine.add_node("hermit")
    assert engine.shares("hermit") == {engine.community_of("hermit"): 1.0}
    assert engine.explain("hermit").winner is None
