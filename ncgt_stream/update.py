"""What a batch changed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ncgt_stream.batch import Node

Kind = Literal["birth", "death", "merge", "split", "growth", "shrinkage"]


class Move(NamedTuple):
    """A change of membership. `old` is None for a node that arrived, `new` for one that left."""

    node: Node
    old: int | None
    new: int | None


class Moves:
    """The moves of a batch, one per node: a sequence of `Move`, or columns with -1 for None."""

    nodes: NDArray[Any]
    old: NDArray[np.int64]
    new: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.old)

    def __iter__(self) -> Iterator[Move]:
        for node, old, new in zip(self.nodes.tolist(), self.old.tolist(), self.new.tolist(), strict=True):
            yield Move(node, None if old < 0 else old, None if new < 0 else new)


@dataclass(frozen=True, slots=True)
class LifecycleEvent:
    """A turn in the story of `community`.

    `before` and `after` map the ids involved to their sizes. A birth has no `before` and a death no
    `after`. A merge has several `before` and `community` is their heir; a split has several `after`.
    """

    number: int
    """Counts up from 0 over the engine's life, so that a reader can drop repeats."""
    kind: Kind
    time: float | None
    community: int
    before: dict[int, int]
    after: dict[int, int]


class Update:
    """The outcome of one call of `Engine.apply`."""

    moves: Moves
    events: Sequence[LifecycleEvent]
    added: int
    """Adds that took effect."""
    removed: int
    """Removes that took effect."""
    ignored: int
    """Removes of a pair or node that was not there."""
    superseded: int
    """Late events that a newer event or the window had already overruled."""
    late: int
    """Events older than the clock, whatever their outcome."""
    expired: int
    """Adds that left the window."""
    redivided: int
    """Nodes that went through the division again: the size of the affected region."""
    games: int
    """Games played, on all tiers."""
    level_changes: int
    """Nodes whose level in the community tree was rewritten."""
