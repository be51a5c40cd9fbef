import itertools

import pytest

from ncgt_stream.batch import ADD, REMOVE, REMOVE_NODE
from ncgt_stream.engine import Engine


def clique(first, size):
    return list(itertools.combinations(range(first, first + size), 2))


def between(first, second, size=20):
    return [(first + a, second + (a + k) % size) for k in range(size) for a in range(size)]


def apply(engine, pairs, op=ADD):
    return list(engine.apply(*zip(*pairs, strict=True), [op] * len(pairs)).events)


def one_by_one(engine, pairs, op=ADD):
    return [event for pair in pairs for event in apply(engine, [pair], op)]


def wait(engine):
    """Let a tenth of the edges change, in a far corner."""
    ops = [ADD, REMOVE] * (engine.edge_count // 20)
    return [event for op in ops for event in apply(engine, [("x", "y")], op)]


def replace(engine, old, new):
    return list(engine.apply(*zip(*old, *new, strict=True), [REMOVE] * len(old) + [ADD] * len(new)).events)


def ring_of_cliques(count, size):
    engine = Engine()
    pairs = [pair for k in range(count) for pair in clique(100 * k, size)]
    events = apply(engine, pairs + [(100 * k, 100 * ((k + 1) % count) + 1) for k in range(count)])
    assert [event.kind for event in events] == ["birth"] * count
    return engine


def test_a_triangle_that_expires_dies():
    engine = Engine(window=10)
    (birth,) = engine.apply(list("abc"), list("bca"), times=[0, 0, 0]).events
    (death,) = engine.advance(10).events
    assert (death.kind, death.before, death.after) == ("death", birth.after, {})
    assert (death.since, death.time, death.flows) == (0, 10, [(birth.community, None, 3)])


def test_a_flickering_pair_is_no_event():
    assert wait(ring_of_cliques(4, 5)) == []


def test_an_id_does_not_pass_on_through_one_shared_node():
    engine = Engine()
    (first,) = apply(engine, clique(0, 20))
    death, birth = replace(engine, clique(0, 20), clique(19, 20))
    assert (death.kind, death.community, birth.kind) == ("death", first.community, "birth")
    assert birth.community == engine.community_of(19) != first.community


def test_members_that_scatter_and_regroup_are_told_as_that():
    engine, rows = Engine(), [pair for k in range(6) for pair in clique(6 * k, 6)]
    apply(engine, rows)
    events = replace(engine, rows, [(a % 6 * 6 + a // 6, b % 6 * 6 + b // 6) for a, b in rows])
    assert [event.kind for event in events] == ["scatter"] * 6 + ["regroup"] * 6
    assert all([nodes for *_, nodes in event.flows] == [1] * 6 for event in events)


def test_a_group_that_arrives_edge_by_edge_is_one_birth():
    engine = ring_of_cliques(8, 20)
    (birth,) = one_by_one(engine, clique(5000, 14)) + wait(engine)
    assert (birth.kind, birth.flows) == ("birth", [(None, engine.community_of(5000), 14)])


def test_a_group_that_leaves_node_by_node_is_one_death():
    engine = ring_of_cliques(30, 20)
    dying = engine.community_of(0)
    events = one_by_one(engine, [(node, node) for node in range(19, 3, -1)], REMOVE_NODE)
    events += apply(engine, [(node, other) for other in range(100, 110) for node in range(4)]) + wait(engine)
    assert engine.community_of(3) == engine.community_of(110)
    assert [(event.kind, event.before) for event in events] == [("death", {dying: 20})]


def test_a_merge_edge_by_edge_is_one_merge():
    engine = ring_of_cliques(8, 20)
    parties = {engine.community_of(0): 20, engine.community_of(100): 20}
    (merge,) = one_by_one(engine, between(0, 100)) + wait(engine)
    assert (merge.kind, merge.before, merge.after) == ("merge", parties, {engine.community_of(0): 40})


def test_a_piece_that_goes_straight_back_is_not_told():
    engine = ring_of_cliques(60, 20)
    apply(engine, [*clique(9000, 10), (9000, 9010), *clique(9010, 10)], ADD)
    wait(engine)
    assert engine.community_of(9000) == engine.community_of(9010)
    events = apply(engine, [(9000, 9010)], REMOVE)
    assert engine.community_of(9000) != engine.community_of(9010)
    events += one_by_one(engine, between(9000, 9010, 10)[:20]) + wait(engine)
    assert engine.community_of(9000) == engine.community_of(9010) and events == []


def test_what_one_batch_does_to_a_corner_of_a_large_graph_is_told_at_once():
    engine = ring_of_cliques(150, 20)
    changes = [
        (clique(90000, 12), ADD),
        (between(0, 100), ADD),
        (between(0, 100), REMOVE),
        (clique(90000, 12), REMOVE),
    ]
    told = [[event.kind for event in apply(engine, *change)] for change in changes]
    assert told == [["birth"], ["merge"], ["split"], ["death"]]


def test_growth_counts_from_the_last_event():
    engine = Engine(horizon=100)
    for time, size in enumerate([20, 22, 24, 26]):
        events = engine.apply(*zip(*clique(0, size), strict=True), times=[time] * len(clique(0, size))).events
    (growth,) = events
    assert (growth.since, growth.since_batch, growth.time, growth.batch) == (0, 1, 3, 4)
    assert growth.flows == [(0, 0, 20), (None, 0, 6)]


def test_adoption_tells_nothing_and_keeps_the_tenure_of_those_who_stay():
    engine = ring_of_cliques(4, 12)
    kept, renamed = engine.community_of(0), engine.community_of(100)
    given = {node: 50 if id == renamed else id for node, id in engine.membership().items() if node != 3}
    assert not engine.adopt(given).events and wait(engine) == []
    tenures = [engine.tenure(node) for node in (0, 3, 100)]
    assert [(t.community, t.batch, t.previous) for t in tenures] == [(kept, 1, None)] * 2 + [(50, 2, renamed)]
    (merge,) = apply(engine, between(0, 100, 12))
    assert merge.before == {kept: 12, 50: 12}


@pytest.mark.parametrize("core", ["the same", "another"])
def test_a_change_under_way_outlasts_saving(core):
    engine = ring_of_cliques(30, 20)
    dying = engine.community_of(0)
    assert one_by_one(engine, [(node, node) for node in range(19, 9, -1)], REMOVE_NODE) == []
    engine.add_edge(19, 105)
    arrays, meta = engine.state()
    loaded = Engine.from_state(arrays, meta if core == "the same" else {**meta, "core": "another"})
    assert loaded.tenure(19) == engine.tenure(19)
    for each in engine, loaded:
        (death,) = one_by_one(each, [(node, node) for node in range(10)], REMOVE_NODE) + wait(each)
        assert (death.since_batch, death.flows) == (1, [(dying, None, 19), (dying, each.community_of(19), 1)])
        each.verify()


def test_a_host_keeps_its_id_when_a_larger_group_of_lodgers_parts_from_it():
    engine = ring_of_cliques(200, 20)
    apply(engine, clique(90000, 12))
    wait(engine)
    host = engine.community_of(90000)
    ties = [(90000 + n % 12, 95000 + n) for n in range(20)]
    events = one_by_one(engine, ties)
    assert engine.community_of(95019) == host
    events += apply(engine, clique(95000, 20)) + apply(engine, ties, REMOVE) + wait(engine)
    assert engine.community_of(90000) == host != engine.community_of(95000)
    assert [(event.kind, event.flows) for event in events] == [
        ("birth", [(None, engine.community_of(95000), 20)])
    ]
