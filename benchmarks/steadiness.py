"""Quality and moves over a series of graphs, against Leiden from scratch and Leiden from its last result."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from benchmarks import scores, static
from benchmarks.graphs import Ints
from benchmarks.harness import timed
from benchmarks.scores import Snapshot
from benchmarks.tables import Row


def warm_leiden(snapshots: Sequence[Snapshot]) -> list[static.Found]:
    """Each run starts from the last one's result, with new nodes alone."""
    random.seed(0)
    found: list[static.Found] = []
    for index, snapshot in enumerate(snapshots):
        start = -1 - np.arange(len(snapshot.nodes))
        if found:
            _, old, new = np.intersect1d(snapshots[index - 1].nodes, snapshot.nodes, return_indices=True)
            start[new] = found[-1].labels[old]
        weights = None if snapshot.weights is None else snapshot.weights.tolist()
        solve, initial = snapshot.igraph().community_leiden, scores.dense(start).tolist()
        result, seconds = timed(solve, "modularity", weights, initial_membership=initial, n_iterations=2)
        found.append(static.Found(np.array(result.membership), seconds))
    return found


@dataclass(frozen=True)
class Series:
    """Graphs that follow one another, and what the two kinds of Leiden make of them."""

    snapshots: Sequence[Snapshot]
    leiden: list[static.Found]
    warm: list[static.Found]

    @classmethod
    def of(cls, snapshots: Sequence[Snapshot]) -> "Series":
        return cls(snapshots, list(map(static.leiden, snapshots)), warm_leiden(snapshots))

    def modularities(self, labels: Sequence[Ints]) -> np.ndarray:
        return np.array(
            [snapshot.modularity(each) for snapshot, each in zip(self.snapshots, labels, strict=True)]
        )

    def moves(self, labels: Sequence[Ints], *, matched: bool) -> int:
        """Nodes at two checks running, in different communities. A peer's labels are `matched` first."""
        moves = 0
        for index in range(1, len(labels)):
            nodes = self.snapshots[index - 1].nodes, self.snapshots[index].nodes
            _, old, new = np.intersect1d(*nodes, assume_unique=True, return_indices=True)
            before, after = labels[index - 1][old], labels[index][new]
            moves += scores.moved_at_best(before, after) if matched else int((before != after).sum())
        return moves

    def judge(self, labels: Sequence[Ints], *, matched: bool) -> Row:
        percents = (
            100 * self.modularities(labels) / self.modularities([found.labels for found in self.leiden])
        )
        moves = self.moves(labels, matched=matched)
        return {
            "mean_percent_of_Leiden": percents.mean(),
            "5th_percentile": np.percentile(percents, 5),
            "lowest": percents.min(),
            "moves": moves,
            "share_of_warm_Leiden_moves": moves
            / max(1, self.moves([found.labels for found in self.warm], matched=True)),
            "disconnected": sum(map(Snapshot.disconnected, self.snapshots, labels)),
        }

    def peers(self) -> dict[str, Row]:
        return {
            name: self.judge([each.labels for each in found], matched=True)
            | {"seconds": sum(each.seconds for each in found)}
            for name, found in (("warm Leiden", self.warm), ("Leiden", self.leiden))
        }
