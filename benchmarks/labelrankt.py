"""LabelRankT (Xie, Chen and Szymanski), a baseline of the paper, run on one graph from scratch.

Each node holds a distribution over labels, at first its own edge weights. In a round, a node that
too few neighbours agree with averages their distributions, raises the result to a power, and drops
the weak labels. Its community is its strongest label.

The published cut-off is a probability of 0.1, under which a node of a dense graph loses every label.
Here it is a share of the node's strongest label, and a node keeps WIDTH labels at most.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.sparse import coo_array, eye_array

from benchmarks.graphs import Ints
from benchmarks.scores import Snapshot

WIDTH = 10
MOST_ROUNDS = 50


class Rows(NamedTuple):
    """A sparse matrix: row i has `values` in the columns `keys`, both from `starts[i]` to `ends[i]`."""

    starts: Ints
    ends: Ints
    keys: Ints
    values: NDArray[np.float64]


def adjacency(snapshot: Snapshot) -> Rows:
    """The graph with a self-loop on every node, each row summing to 1."""
    count = len(snapshot.nodes)
    weights = np.ones(len(snapshot.edges)) if snapshot.weights is None else snapshot.weights
    half = coo_array((weights, tuple(snapshot.edges.T)), shape=(count, count))
    whole = (half + half.T + eye_array(count)).tocsr()
    bounds = whole.indptr.astype(np.int64)
    values = whole.data / whole.sum(axis=1).repeat(np.diff(bounds))
    return Rows(bounds[:-1], bounds[1:], whole.indices.astype(np.int64), values)


def labelrankt(graph: Rows, *, power: float = 4.0, cutoff: float = 0.1, agreement: float = 0.7) -> Ints:
    labels, due = graph, np.ones(len(graph.starts), bool)
    for _ in range(MOST_ROUNDS):
        before, labels = labels, _propagate(graph, labels, due, power, cutoff)
        due = _unsettled(graph, labels, agreement)
        if not due.any() or (before is not graph and np.array_equal(before.keys, labels.keys)):
            break
    return labels.keys[labels.starts]


@njit(cache=True)
def _propagate(graph: Rows, labels: Rows, due: NDArray[np.bool_], power: float, cutoff: float) -> Rows:
    """The next distributions, strongest label first."""
    count = len(due)
    starts = np.arange(count) * WIDTH
    new = Rows(starts, starts.copy(), np.zeros(count * WIDTH, np.int64), np.zeros(count * WIDTH))
    totals, seen = np.zeros(count), np.empty(count, np.int64)
    for node in range(count):
        if due[node]:
            heard = seen[: _listen(graph, labels, node, totals, seen)]
            keys = heard[np.argsort(-totals[heard], kind="mergesort")[:WIDTH]]
            values = (totals[keys] / totals[keys[0]]) ** power
            totals[heard] = 0.0
            values = values[values >= cutoff]
        else:
            keys = labels.keys[labels.starts[node] : labels.ends[node]]
            values = labels.values[labels.starts[node] : labels.ends[node]]
        new.ends[node] += len(values)
        new.keys[starts[node] : new.ends[node]] = keys[: len(values)]
        new.values[starts[node] : new.ends[node]] = values / values.sum()
    return new


@njit(cache=True)
def _listen(graph: Rows, labels: Rows, node: int, totals: NDArray[np.float64], seen: Ints) -> int:
    """Sum the neighbours' distributions into `totals`, list their labels in `seen`, and count those."""
    count = 0
    for edge in range(graph.starts[node], graph.ends[node]):
        neighbour = graph.keys[edge]
        for entry in range(labels.starts[neighbour], labels.ends[neighbour]):
            label = labels.keys[entry]
            if totals[label] == 0.0:
                seen[count] = label
                count += 1
            totals[label] += graph.values[edge] * labels.values[entry]
    return count


@njit(cache=True)
def _strongest(labels: Rows, node: int) -> Any:
    start = end = labels.starts[node]
    while end < labels.ends[node] and labels.values[end] == labels.values[start]:
        end += 1
    return labels.keys[start:end]


@njit(cache=True)
def _unsettled(graph: Rows, labels: Rows, agreement: float) -> NDArray[np.bool_]:
    """The nodes whose strongest labels are among those of at most `agreement` of their neighbours."""
    due = np.zeros(len(graph.starts), np.bool_)
    for node in range(len(due)):
        own = _strongest(labels, node)
        agreeing = 0
        for neighbour in graph.keys[graph.starts[node] : graph.ends[node]]:
            agreeing += neighbour != node and _within(own, _strongest(labels, neighbour))
        due[node] = agreeing <= agreement * (graph.ends[node] - graph.starts[node] - 1)
    return due


@njit(cache=True)
def _within(some: Ints, others: Ints) -> bool:
    found = 0
    for label in some:
        found += label in others
    return found == len(some)
