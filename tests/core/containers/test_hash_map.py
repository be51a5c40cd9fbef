"""The map of node ids, through the engine, while it doubles."""

import random

from ncgt_stream import Engine


def test_every_key_is_found_and_no_other_while_the_table_doubles():
    rng, engine, present, midway = random.Random(0), Engine(), set(), 0
    for _ in range(600):
        new = [rng.getrandbits(63) for _ in range(12)]
        gone = rng.sample(sorted(present), min(4, len(present)))
        engine.apply(new + gone, new + gone, [2] * len(new) + [-2] * len(gone))
        present = present - set(gone) | set(new)
        if engine._graph.ids.integers.moved:
            midway += 1
            assert (engine.communities_of(present) >= 0).all()
            assert (engine.communities_of([*gone, -1]) == -1).all()
    assert midway > 20
    assert set(engine.membership()) == present
