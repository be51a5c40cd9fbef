"""Peers that find communities from scratch. Building their graph is never timed."""

import random
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from benchmarks.graphs import Ints
from benchmarks.harness import timed
from benchmarks.scores import Snapshot


class Found(NamedTuple):
    labels: Ints
    seconds: float


def prepare(method: str, snapshot: Snapshot, **options: Any) -> Callable[[], Found]:
    """Build the method's graph, and return the call that runs it."""
    solve = METHODS[method](snapshot, **options)

    def find() -> Found:
        random.seed(0)  # igraph draws from this generator.
        labels, seconds = timed(solve)
        return Found(np.asarray(labels, np.int64), seconds)

    return find


def leiden(snapshot: Snapshot, resolution: float = 1.0) -> Found:
    """The yardstick of quality and speed."""
    return prepare("Leiden", snapshot, resolution=resolution)()


def _leiden(snapshot: Snapshot, resolution: float = 1.0) -> Callable[[], Any]:
    graph = snapshot.igraph()
    weights = None if snapshot.weights is None else snapshot.weights.tolist()
    return lambda: graph.community_leiden("modularity", weights, resolution, n_iterations=2).membership


def _igraph(name: str, snapshot: Snapshot, **options: Any) -> Callable[[], Any]:
    solve = getattr(snapshot.igraph(), f"community_{name}")
    return lambda: solve(**options).membership


def _plm(snapshot: Snapshot) -> Callable[[], Any]:
    import networkit as nk

    graph = nk.Graph(len(snapshot.nodes))
    graph.addEdges(tuple(np.ascontiguousarray(snapshot.edges.T, np.uint64)))
    return lambda: nk.community.PLM(graph, refine=True).run().getPartition().getVector()


def _labelrankt(snapshot: Snapshot) -> Callable[[], Any]:
    from benchmarks.labelrankt import adjacency, labelrankt

    labelrankt(adjacency(Snapshot.of(np.array([[0, 1]]))))  # Compiles.
    return partial(labelrankt, adjacency(snapshot))


METHODS: dict[str, Callable[..., Callable[[], Any]]] = {
    "Leiden": _leiden,
    "PLM": _plm,
    "Louvain": partial(_igraph, "multilevel"),
    "Infomap": partial(_igraph, "infomap", trials=1),
    "leading eigenvector": partial(_igraph, "leading_eigenvector"),
    "LabelRankT": _labelrankt,
}
