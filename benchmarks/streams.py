"""The protocols. Each is a stretch of edges that slides along one long list of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.graphs import Graph, Ints, pair_keys, planted_edges

BATCH = 1000
TURNOVERS = ("merge", "split", "reshuffle")


class Step(NamedTuple):
    """One batch, as rows of `Stream.edges`."""

    removed: slice
    added: slice

    @property
    def live(self) -> slice:
        """The graph after the batch."""
        return slice(self.removed.stop, self.added.stop)


@dataclass(frozen=True)
class Stream:
    name: str
    ids: NDArray[Any]
    edges: Ints
    loaded: int
    """The edges given as one batch before the clock starts."""
    removes: bool
    """Whether every second event removes the oldest edge."""
    batch: int = BATCH
    most_batches: int | None = None

    @property
    def events(self) -> int:
        events = (len(self.edges) - self.loaded) * (2 if self.removes else 1)
        return events if self.most_batches is None else min(events, self.most_batches * self.batch)

    @property
    def load(self) -> Step:
        return Step(slice(0, 0), slice(0, self.loaded))

    def __len__(self) -> int:
        return -(-self.events // self.batch)

    def __getitem__(self, index: int) -> Step:
        first, last = index * self.batch, min((index + 1) * self.batch, self.events)
        removed = slice(first // 2, last // 2) if self.removes else slice(0, 0)
        return Step(removed, slice(self.loaded + first - removed.start, self.loaded + last - removed.stop))

    def __iter__(self) -> Iterator[Step]:
        return map(self.__getitem__, range(len(self)))

    def checks(self, parts: int = 4) -> list[int]:
        """The batches that complete each of so many equal parts."""
        return sorted({-(-len(self) * part // parts) - 1 for part in range(1, parts + 1)})


def cold_start(graph: Graph) -> Stream:
    return Stream(graph.name, graph.ids, graph.shuffled(), 0, removes=False, batch=len(graph.edges))


def growth(graph: Graph) -> Stream:
    return Stream(graph.name, graph.ids, graph.shuffled(), 0, removes=False)


def churn(graph: Graph) -> Stream:
    return Stream(graph.name, graph.ids, graph.shuffled(), len(graph.edges) * 4 // 5, removes=True)


def turnover(nodes: int, change: str) -> Stream:
    """Every edge of a planted partition gives way to one of another: 100 communities into 50, or as named."""
    rng = np.random.default_rng(1)
    fine = rng.permutation(nodes) % 100
    partitions = {
        "merge": (fine, fine // 2),
        "split": (fine // 2, fine),
        "reshuffle": (fine, rng.permutation(fine)),
    }
    old, new = (rng.permutation(planted_edges(truth, rng)) for truth in partitions[change])
    new = new[~np.isin(pair_keys(new), pair_keys(old))]
    count = min(len(old), len(new))
    edges = np.concatenate([old[:count], new[:count]])
    return Stream(f"{change}-{nodes}", np.arange(nodes), edges, count, removes=True)
