"""Seeded random histories that mix every operation, checked against the oracles after each batch."""

import pickle
import random

import numpy as np
import pytest

from ncgt_stream import Engine
from ncgt_stream.batch import ADD, ADD_NODE, REMOVE, REMOVE_NODE
from tests.engine.oracle import Oracle, check_against, check_ids, edges_of


def random_events(rng, nodes, weights, oracle, count, clock):
    """Edges fall mostly inside groups of neighbouring nodes, and removals mostly hit."""
    pairs, removing = list(oracle.adds), rng.choice([0.1, 0.4, 0.4, 0.8])
    for _ in range(count):
        clock += rng.choice([0, 0, 1, 2])
        first = rng.randrange(len(nodes))
        second = first + rng.randint(-4, 4) if rng.random() < 0.85 else rng.randrange(len(nodes))
        a, b, op = nodes[first], nodes[second % len(nodes)], ADD
        if rng.random() < 0.04:
            b, op = a, rng.choice([ADD_NODE, REMOVE_NODE])
        elif rng.random() < removing:
            (a, b), op = rng.choice(pairs) if pairs and rng.random() < 0.9 else (a, b), REMOVE
        yield op, a, b, rng.choice(weights), clock


def apply(engine, events):
    ops, sources, targets, weights, times = zip(*events, strict=True)
    return engine.apply(sources, targets, ops, weights, times)


@pytest.mark.parametrize("seed", range(48))
def test_every_operation_keeps_every_invariant(seed):
    rng = random.Random(seed)
    meaning = {"directed": bool(seed & 1), "accumulate": bool(seed & 2), "window": 150 if seed & 4 else None}
    engine = Engine(
        seed=seed, resolution=rng.choice([0.5, 1, 1, 3]), alpha=rng.choice([0, 0.5, 1]), **meaning
    )
    twin = pickle.loads(pickle.dumps(engine))
    oracle = Oracle(**meaning)
    nodes = [rng.choice([n, -n - 1, f"n{n}", "é" * n + "!"]) for n in range(rng.choice([6, 30, 120]))]
    weights = rng.choice([[1], [1, 2, 5], [0.1, 0.2, 0.3, 7.5]])
    before, ever, clock, numbers = {}, set(), 0, []
    for _ in range(70):
        events = list(random_events(rng, nodes, weights, oracle, rng.choice([1, 1, 3, 10, 10, 60]), clock))
        clock = events[-1][-1] + rng.choice([0] * 20 + [100])
        for event in events:
            oracle.apply(*event)
        update = apply(engine, events)
        check_against(engine, oracle.graph())
        check_ids(before, before := engine.membership(), update, ever)
        numbers += [event.number for event in update.events]

        # A twin that is never queried, and is often stored and restored, must not differ.
        echo = apply(twin, events)
        assert (echo.moves, echo.events) == (update.moves, update.events)
        twin = Engine.from_state(*twin.state()) if rng.random() < 0.2 else twin
    assert numbers == list(range(len(numbers)))


@pytest.mark.parametrize("weighted", [False, True])
def test_a_long_churn_over_many_tiers(weighted):
    rng = np.random.default_rng(1)
    sources = rng.integers(0, 6000, 120_000)
    targets = np.where(
        rng.random(len(sources)) < 0.9, sources + rng.integers(1, 25, len(sources)), sources // 50
    )
    weights = rng.random(len(sources)) + 0.01 if weighted else np.ones(len(sources))
    engine = Engine(window=14_000)
    for start in range(0, len(sources), 500):
        rows = slice(start, start + 500)
        engine.apply(sources[rows], targets[rows], None, weights[rows], np.arange(len(sources))[rows])
        if start % 10_000 == 0:
            engine.verify()
    live = zip(*(column[-14_000:].tolist() for column in (sources, targets, weights)), strict=True)
    assert edges_of(engine) == {frozenset((a, b)): weight for a, b, weight in live}


@pytest.mark.parametrize("seed", range(16))
def test_late_events_leave_the_graph_of_the_ordered_stream(seed):
    rng = random.Random(seed)
    meaning = {"directed": bool(seed & 1), "window": 60 if seed & 2 else None}
    oracle, engine = Oracle(**meaning), Engine(horizon=60, **meaning)
    events = []
    for time in range(600):
        (event,) = random_events(rng, list(range(12)), [1, 2, 3], oracle, 1, 0)
        events.append((*event[:4], time))
        oracle.apply(*events[-1])
    events.sort(key=lambda event: event[-1] + rng.uniform(0, 50))
    updates = [apply(engine, events[start : start + 20]) for start in range(0, len(events), 20)]
    check_against(engine, oracle.graph())
    assert sum(update.late for update in updates) > sum(update.superseded for update in updates) > 0
