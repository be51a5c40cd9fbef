"""The bulk queries against NetworkX."""

from collections import Counter

import networkx as nx
import pytest

from ncgt_stream import Engine
from tests.engine.oracle import groups_of

GRAPH = nx.union(nx.les_miserables_graph(), nx.karate_club_graph())


@pytest.fixture(scope="module")
def engine():
    engine = Engine()
    sources, targets, weights = zip(*GRAPH.edges(data="weight"), strict=True)
    engine.apply(sources, targets, weights=weights)
    return engine


def test_communities(engine):
    groups = groups_of(engine.membership())
    ids, sizes = engine.community_sizes()
    assert list(zip(ids, sizes, strict=True)) == sorted(
        ((community, len(members)) for community, members in groups.items()),
        key=lambda row: (-row[1], row[0]),
    )
    for community, members in groups.items():
        answer = engine.community(community, leaders=3)
        degrees = sorted((GRAPH.degree(node, "weight") for node in members), reverse=True)
        assert (answer.size, answer.volume) == (len(members), sum(degrees))
        assert answer.internal_weight == GRAPH.subgraph(members).size("weight")
        for leaders in answer.leaders, engine.leaders(3)[community]:
            assert [GRAPH.degree(node, "weight") for node in leaders] == degrees[:3]
        assert sum(block.size for block in answer.blocks) in (0, len(members))
        pages = [engine.members(community, offset, 4) for offset in range(0, len(members), 4)]
        assert [node for page in pages for node in page] == engine.members(community)


def test_ties_between_communities(engine):
    membership, expected = engine.membership(), Counter()
    for a, b, weight in GRAPH.edges(data="weight"):
        if membership[a] != membership[b]:
            expected[tuple(sorted((membership[a], membership[b])))] += weight
    assert {(a, b): weight for a, b, weight in zip(*engine.community_ties(), strict=True)} == expected
    pair, weight = expected.popitem()
    assert [column.tolist() for column in engine.community_ties(pair)] == [[pair[0]], [pair[1]], [weight]]
    assert engine.community(pair[0]).neighbours[pair[1]] == weight


def test_columns_agree_with_single_answers(engine):
    nodes, communities = engine.membership_columns(series=True)
    assert [engine.community_of(node) for node in nodes] == communities.tolist()
    assert engine.communities_of([*nodes, "nobody", ""]).tolist() == [*communities, -1, -1]
    shares = {
        (node, community): share for node, community, share in zip(*engine.shares_columns(), strict=True)
    }
    assert shares == {(node, c): share for node in GRAPH for c, share in engine.shares(node).items()}
