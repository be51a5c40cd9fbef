"""Saves the engines that `test_formats.py` opens: python -m tests.engine.stored.make_fixtures NAME

Run it with the release whose format is to be kept readable; it uses only documented names. The fixtures of a
released format stay as they are.
"""

import json
import random
import shutil
import sys
import tempfile
from pathlib import Path

from ncgt_stream import Engine

FIXTURES = Path(__file__).parent / "fixtures"
SETTINGS = {
    "plain": {"resolution": 1.5, "seed": 3},
    "ties": {"directed": True, "horizon": 500},
    "window": {"directed": True, "accumulate": True, "window": 3000},
}
SAVED_AFTER = 4000


def events():
    """(op, source, target, weight, time), in time order, among integer and text ids."""
    rng, pairs = random.Random(1), []
    nodes = [number if number % 3 else f"nœud {number}" for number in range(900)]
    for time in range(SAVED_AFTER + 1000):
        first = rng.randrange(len(nodes))
        second = first + rng.randint(-9, 9) if rng.random() < 0.9 else rng.randrange(len(nodes))
        a, b, op = nodes[first], nodes[second % len(nodes)], 1
        if rng.random() < 0.01:
            a, b, op = rng.choice([(a, a, -2), (f"hermit {time}", f"hermit {time}", 2)])
        elif pairs and rng.random() < 0.3:
            (a, b), op = rng.choice(pairs[-500:]), rng.choice([1, -1])
        pairs += [(a, b)] * (op == 1)
        yield op, a, b, rng.choice([1, 1, 2, 0.25]), time


def feed(engine, rows):
    """Returns the lifecycle events."""
    told = []
    for start in range(0, len(rows), 100):
        ops, sources, targets, weights, times = zip(*rows[start : start + 100], strict=True)
        told += engine.apply(sources, targets, ops, weights, times).events
    return told


def main(name):
    with tempfile.TemporaryDirectory() as folder:
        for case, settings in SETTINGS.items():
            engine = Engine(**settings)
            told = feed(engine, list(events())[:SAVED_AFTER])
            engine.save(Path(folder, f"{case}.ncgt"))
            seen = {"membership": list(engine.membership().items()), "next_event": len(told)}
            Path(folder, f"{case}.json").write_text(json.dumps(seen | {"modularity": engine.modularity}))
        shutil.make_archive(str(FIXTURES / name), "zip", folder)


if __name__ == "__main__":
    main(sys.argv[1])
