import itertools

from ncgt_stream.batch import ADD, REMOVE
from ncgt_stream.engine import Engine


def clique(first, size):
    return list(itertools.combinations(range(first, first + size), 2))


def apply(engine, pairs, op=ADD):
    return list(engine.apply(*zip(*pairs, strict=True), [op] * len(pairs)).events)


def one_by_one(engine, pairs, op=ADD):
    events = [event for pair in pairs for event in apply(engine, [pair], op)]
    return [event for event in events if event.kind not in ("growth", "shrinkage")]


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
    assert (death.kind, death.before, death.after, death.time) == ("death", birth.after, {}, 10)


def test_a_flickering_pair_is_no_event():
    engine = ring_of_cliques(4, 5)
    assert not [event for op in [ADD, REMOVE] * 20 for event in apply(engine, [("x", "y")], op)]


def test_a_group_that_starts_as_a_star_is_born_once_it_has_filled_out():
    engine, pairs = ring_of_cliques(8, 20), clique(5000, 10)
    assert one_by_one(engine, pairs[:9]) == []
    (birth,) = one_by_one(engine, pairs[9:])
    assert (birth.kind, birth.after) == ("birth", {engine.community_of(5000): 10})


def test_the_remnant_of_a_dying_community_does_not_make_a_merge():
    engine = ring_of_cliques(8, 20)
    dying = engine.community_of(0)
    for node in range(19, 5, -1):
        engine.remove_node(node)
    events = one_by_one(engine, [(node, other) for other in range(100, 120) for node in range(6)])
    assert engine.community_of(5) == engine.community_of(110)
    assert [(event.kind, event.community) for event in events] == [("death", dying)]


def test_a_merge_edge_by_edge_is_one_merge():
    engine = ring_of_cliques(8, 20)
    parties = {engine.community_of(0), engine.community_of(100)}
    (merge,) = one_by_one(engine, [(a, 100 + (a + k) % 20) for k in range(20) for a in range(20)])
    assert (merge.kind, set(merge.before)) == ("merge", parties)
