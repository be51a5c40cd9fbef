"""Inputs chosen to hurt. Each runs at two sizes, so that a cost that grows too fast shows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from benchmarks import graphs
from benchmarks.dynamic import warm_up
from benchmarks.graphs import Ints
from benchmarks.harness import Run, isolated, timed
from benchmarks.streams import BATCH
from benchmarks.tables import Plot
from ncgt_stream import Engine

Case = tuple[int, float]
"""The edges added or removed, and the seconds that took."""

FLAPS = 200
GOLDEN_RATIO = 0x9E3779B97F4A7C15


def suite(run: Run) -> None:
    small, large = run.size((10_000, 100_000), (100_000, 1_000_000))
    title = f"Bad cases, with {small:,} edges and with {large:,}"
    with run.table("bad-cases", title, Plot("case", "large_us_per_change", log="y")) as table:
        for name in CASES:
            try:
                results = isolated(_prepare, name, (small, large), limit=max(run.time_limit, 20))
            except TimeoutError:
                table.add(case=name, note="out of time")
                continue
            costs = [1e6 * seconds / changes for changes, seconds in results]
            table.add(
                case=name,
                changes=results[1][0],
                seconds=results[1][1],
                small_us_per_change=costs[0],
                large_us_per_change=costs[1],
                large_over_small=costs[1] / costs[0],
            )


def _prepare(name: str, sizes: tuple[int, ...]) -> Callable[[], list[Case]]:
    warm_up()
    return lambda: [CASES[name](size) for size in sizes]


def star(size: int) -> Ints:
    return np.column_stack([np.zeros(size, np.int64), np.arange(1, size + 1)])


def path(size: int) -> Ints:
    return np.column_stack([np.arange(size), np.arange(1, size + 1)])


def social(size: int) -> Ints:
    return graphs.planted(size // 10).shuffled()


def loaded(edges: Ints) -> Engine:
    engine = Engine()
    engine.apply(edges[:, 0], edges[:, 1])
    return engine


def grow(make: Callable[[int], Ints], size: int, spell: Callable[[Ints], Any] = np.array) -> Case:
    edges, engine = make(size), Engine()
    batches = (edges[start : start + BATCH] for start in range(0, len(edges), BATCH))
    return len(edges), sum(timed(engine.apply, spell(rows[:, 0]), spell(rows[:, 1]))[1] for rows in batches)


def flap(engine: Engine, a: int, b: int) -> Case:
    calls = [engine.remove_edge, engine.add_edge] * (FLAPS // 2)
    return FLAPS, sum(timed(call, a, b)[1] for call in calls)


def flap_bridge(size: int) -> Case:
    half = social(size // 2)
    return flap(loaded(np.concatenate([half, half + size, [[0, size]]])), 0, size)


def remove_hub(size: int) -> Case:
    return size, timed(loaded(star(size)).remove_node, 0)[1]


def remove_roots(size: int) -> Case:
    """Time after time, remove the root of the community tree. Finding it settles deferred repairs."""
    edges = social(size)
    engine = loaded(edges)

    def remove_root(node: Any) -> None:
        while (parent := engine.parent_of(node)) is not None:
            node = parent
        engine.remove_node(node)

    seconds = sum(timed(remove_root, node)[1] for node in edges[:10, 0].tolist() if node in engine)
    return len(edges) - engine.edge_count, seconds


def mass_expiry(size: int) -> Case:
    edges, engine = social(size), Engine(window=10)
    engine.apply(edges[:, 0], edges[:, 1], times=np.zeros(len(edges)))
    return len(edges), timed(engine.advance, 20)[1]


def against_multiplicative_hash(nodes: Ints) -> Ints:
    """Ids that the multiplier of Fibonacci hashing maps to small numbers, all with the same top bits."""
    return (nodes.astype(np.uint64) * np.uint64(pow(GOLDEN_RATIO, -1, 2**64))).view(np.int64)


CASES: dict[str, Callable[[int], Case]] = {
    "growth, shuffled (for comparison)": partial(grow, social),
    "growth, sorted input": partial(grow, lambda size: graphs.distinct(social(size))),
    "ids equal in their low 32 bits": partial(grow, social, spell=lambda nodes: nodes << 32),
    "ids against a multiplicative hash": partial(grow, social, spell=against_multiplicative_hash),
    "text ids with a 200-byte prefix": partial(
        grow, social, spell=lambda nodes: "x" * 200 + pl.Series(nodes).cast(pl.String)
    ),
    "a star grows": partial(grow, star),
    "a hub's edge flaps": lambda size: flap(loaded(star(size)), 0, 1),
    "the hub is removed": remove_hub,
    "a path grows from one end": partial(grow, path),
    "a path grows in random order": partial(
        grow, lambda size: np.random.default_rng(0).permutation(path(size))
    ),
    "the middle of a path flaps": lambda size: flap(loaded(path(size)), size // 2, size // 2 + 1),
    "a road grid grows": partial(grow, lambda size: graphs.road(size * 7 // 10).shuffled()),
    "a bridge between two halves flaps": flap_bridge,
    "the root is removed, then queried": remove_roots,
    "every edge expires at once": mass_expiry,
}
