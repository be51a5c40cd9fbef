"""Judges of a partition. None of them uses the engine's own bookkeeping."""

from dataclasses import dataclass
from typing import Any

import igraph
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array, csgraph

from benchmarks.graphs import Ints


@dataclass(frozen=True)
class Snapshot:
    """A graph at one moment, without the nodes that have no edge."""

    nodes: Ints
    edges: Ints
    """Over positions in `nodes`."""
    weights: NDArray[np.float64] | None = None

    @classmethod
    def of(cls, edges: Ints, weights: NDArray[np.float64] | None = None) -> "Snapshot":
        present = np.bincount(edges.ravel()) > 0
        return cls(np.flatnonzero(present), (np.cumsum(present) - 1)[edges], weights)

    def igraph(self) -> Any:
        return igraph.Graph(len(self.nodes), self.edges)

    def modularity(self, labels: Ints) -> float:
        """Of one label per node of the snapshot. A self-loop adds twice its weight to a degree."""
        ends = dense(labels)[self.edges]
        weights = np.ones(len(ends)) if self.weights is None else self.weights
        volumes = np.bincount(ends.ravel(), weights.repeat(2)) / (2 * weights.sum())
        return float(weights[ends[:, 0] == ends[:, 1]].sum() / weights.sum() - volumes @ volumes)

    def disconnected(self, labels: Ints) -> int:
        """The number of communities that are in more than one piece."""
        inside = self.edges[labels[self.edges[:, 0]] == labels[self.edges[:, 1]]]
        ties = coo_array((np.ones(len(inside), bool), tuple(inside.T)), shape=(len(labels), len(labels)))
        _, pieces = csgraph.connected_components(ties, directed=False)
        _, one_of_each = np.unique(pieces, return_index=True)
        return int((np.bincount(dense(labels)[one_of_each]) > 1).sum())


def dense(labels: NDArray[Any]) -> Ints:
    return np.unique(labels, return_inverse=True)[1]


def count(labels: Ints) -> int:
    return len(np.unique(labels))


def entropy(labels: Ints) -> float:
    shares = np.unique(labels, return_counts=True)[1] / len(labels)
    return float(-shares @ np.log(shares))


def nmi(found: Ints, truth: Ints) -> float:
    """Mutual information over the geometric mean of the entropies (the paper's Eq. 13)."""
    one, other = entropy(found), entropy(truth)
    if one == 0 or other == 0:
        return float(one == other)
    return float((one + other - entropy(dense(found) << 32 | dense(truth))) / np.sqrt(one * other))


def moved_at_best(before: Ints, after: Ints) -> int:
    """The nodes that changed community, once the labels are matched so that they are fewest."""
    if not len(before):
        return 0
    before, after = dense(before), dense(after)
    overlap = np.zeros((before.max() + 1, after.max() + 1), np.int32)
    np.add.at(overlap, (before, after), 1)
    return int(len(before) - overlap[linear_sum_assignment(overlap, maximize=True)].sum())
