"""`stability`, `adopt` and `configure`."""

from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from ncgt_stream import Engine, UserError
from tests.engine.oracle import check_against, check_ids, groups_of

RING = nx.ring_of_cliques(30, 5)


def engine_of(graph, **settings):
    engine = Engine(**settings)
    engine.apply(*np.array(graph.edges).T, times=np.zeros(len(graph.edges)))
    return engine


@pytest.mark.parametrize(("stability", "moves"), [(0, range(10, 21)), (1, [0])])
@pytest.mark.parametrize("size", [1, 3])
def test_a_near_tie_flickers_only_without_stability(stability, moves, size):
    """A node, or a block, is tied alike to two large cliques, and the balance tips to and fro."""
    cliques = [range(start, start + 12) for start in range(0, 480, 12)]
    middle = range(1000, 1000 + size)
    engine = Engine(stability=stability, resolution=0.5)
    edges = [pair for group in cliques for pair in combinations(group, 2)]
    engine.apply(*np.array([*edges, (1000, 0), (1000, 12)]).T)
    for pair in combinations(middle, 2):
        engine.add_edge(*pair, 3)
    moved = 0
    for tip in range(22):
        updates = engine.add_edge(1000, 0, 1.02 if tip % 2 else 0.98), engine.configure()
        moved += tip >= 2 and any(move.node == 1000 for update in updates for move in update.moves)
    assert engine.community_of(1000) in (engine.community_of(0), engine.community_of(12))
    assert moved in moves


def test_explain_gives_the_price_that_holds_a_node():
    engine = Engine()
    engine.apply(*zip(*[*combinations("abcde", 2), *combinations("vwxyz", 2), ("mid", "a")], strict=True))
    engine.add_edge("mid", "v", 1.03)
    why = engine.explain("mid")
    assert (why.community, why.winner, why.pending) == (
        engine.community_of("a"),
        engine.community_of("v"),
        False,
    )
    assert why.price > why.players[0].offer - why.players[1].offer > 0
    assert engine.explain("b").price is None
    assert [move.node for move in engine.configure(stability=0).moves] == ["mid"]


def test_adopt_keeps_ids_and_groups_as_they_are_given():
    engine = engine_of(RING)
    before, given = engine.membership(), {node: 1000 + node // 25 for node in RING}
    update = engine.adopt(given)
    assert engine.membership() == given
    assert sorted(update.moves) == [(node, before[node], given[node]) for node in sorted(RING)]
    assert (list(update.events), update.unknown) == ([], 0)
    check_against(engine, RING)
    assert engine.add_edge("new", "newer").moves[0].new == 1006


def test_adopt_names_labels_parts_pieces_and_lets_the_omitted_play():
    engine = engine_of(RING)
    first = engine.next_id
    given = {str(node): "choir" for node in range(10)} | dict.fromkeys([*range(20, 30), *range(50, 55)], "3")
    update = engine.adopt(given | {"stranger": 500, 100: None})
    assert update.ids == {"choir": 501, "3": 3} and update.unknown == 1
    groups = groups_of(engine.membership())
    assert groups[501] >= set(range(10)) and groups[3] >= set(range(20, 30))
    assert engine.community_of(50) > 501 > first and min(groups.keys() - {3}) == 501
    assert all(
        len({engine.community_of(n) for n in range(start, start + 5)}) == 1 for start in range(0, 150, 5)
    )
    assert engine.modularity > 0.85
    check_against(engine, RING)


def test_adopt_takes_a_series_with_missing_labels():
    for dtype in "Int64", "Float32", "float32":
        engine = engine_of(RING)
        update = engine.adopt(pd.Series([700, 700, None, 700], dtype=dtype))
        assert update.ids == {700: 700} and engine.community_of(2) == 700


def test_adopt_sets_the_counters_for_a_service():
    engine = engine_of(RING)
    engine.adopt({}, next_id=9000, next_event=2)
    assert min(engine.membership().values()) == 9000
    assert engine.next_event == 2


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ([1, 2], "mapping"),
        (pd.DataFrame({"a": [1]}), "mapping"),
        ({7: 1, "7": 2}, "two communities"),
        ({1: [2]}, "one community"),
        ({1.5: 2}, "an id must"),
    ],
)
def test_a_bad_membership_changes_nothing(given, cause):
    engine = engine_of(RING)
    before = engine.membership(), engine.next_id
    with pytest.raises(UserError, match=cause):
        engine.adopt(given)
    assert (engine.membership(), engine.next_id) == before


def test_configure_keeps_the_graph_the_window_and_the_ids():
    engine = engine_of(RING, window=100, stability=0.1)
    before = engine.membership()
    ever = set(before.values())
    for resolution, communities in (4, [30]), (0.2, range(5, 11)):
        update = engine.configure(resolution=resolution)
        assert engine.settings.resolution == resolution and engine.community_count in communities
        check_ids(before, before := engine.membership(), update, ever)
        check_against(engine, RING)
    with pytest.raises(UserError, match="resolution must"):
        engine.configure(resolution=0)
    assert engine.advance(100).expired == RING.number_of_edges()


def test_setting_an_attribute_raises():
    for name in "resolution", "settings", "window":
        with pytest.raises(AttributeError, match="configure"):
            setattr(Engine(), name, 5)
