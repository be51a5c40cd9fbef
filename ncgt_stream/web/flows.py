"""How members flow between communities over spans of 1, 2, 4, ... steps, worked out from the moves alone.

The report shows some thirty columns at a time, so it needs exact flows at whatever stride the reader
zooms to. Two neighbouring spans make one of twice the length, like the carry of a binary counter: a node
counts once in it, from the community where it began to the one where it ended.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ncgt_stream.engine.update import Moves

ABSENT = -1
OTHERS = -2
"""Stands for all the communities that are too small to be drawn at a step."""

Column = dict[int, int]
"""The sizes of the drawn communities at a step, and of OTHERS."""


class Net(NamedTuple):
    """Moves, one for each node, which a number stands for."""

    keys: NDArray[np.int64]
    old: NDArray[np.int64]
    new: NDArray[np.int64]


class _Span(NamedTuple):
    first: int
    last: int
    moves: Net


_NONE = Net(*np.zeros((3, 0), np.int64))


def compose(parts: list[Net]) -> Net:
    """Each node's move from where the first of `parts` found it to where the last left it."""
    keys, old, new = (np.concatenate(column) for column in zip(_NONE, *parts, strict=True))
    if not len(keys):
        return _NONE
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(np.diff(keys[order])) + 1
    first, last = order[np.append(0, starts)], order[np.append(starts - 1, -1)]
    changed = old[first] != new[last]
    return Net(keys[first[changed]], old[first[changed]], new[last[changed]])


class Flows:
    def __init__(self) -> None:
        self.columns: list[Column] = []
        self.between: dict[tuple[int, int], NDArray[np.int64]] = {}
        """For each span of steps, rows of from, to, and how many nodes."""
        self._unfinished: list[_Span] = []
        self._in_step: list[Net] = []

    def add(self, moves: Moves) -> None:
        keys = moves.nodes
        if keys.dtype == object:  # A 64-bit hash tells other ids apart well enough for a diagram.
            keys = np.array([node if type(node) is int else hash(node) for node in keys.tolist()])
        self._in_step.append(Net(keys.astype(np.int64), moves.old, moves.new))
        if len(self._in_step) >= 256:
            self._in_step = [compose(self._in_step)]

    def end_step(self, column: Column) -> None:
        self.columns.append(column)
        step = len(self.columns) - 1
        if step:
            span = self._measure(step - 1, step, self._in_step)
            while (open_ := self._unfinished) and open_[-1].last - open_[-1].first == step - span.first:
                earlier = open_.pop()
                span = self._measure(earlier.first, step, [earlier.moves, span.moves])
            self._unfinished.append(span)
        self._in_step = []

    def finish(self) -> None:
        """Add the spans that the end of the history cuts short."""
        moves = _NONE
        for span in reversed(self._unfinished):
            moves = self._measure(span.first, len(self.columns) - 1, [span.moves, moves]).moves

    def _measure(self, first: int, last: int, parts: list[Net]) -> _Span:
        moves = compose(parts)
        before, after = self.columns[first], self.columns[last]
        # A community that is drawn at either end is followed at both, as its members may never have moved.
        ids = np.array(sorted({ABSENT, OTHERS, *before, *after}))
        rows, columns = (_index(ids, end) for end in (moves.old, moves.new))
        counts = np.bincount(rows * len(ids) + columns, minlength=len(ids) ** 2).reshape(len(ids), -1)
        left, joined = counts.sum(1), counts.sum(0)
        for i, id_ in enumerate(ids.tolist()):
            if id_ >= 0:
                counts[i, i] = before[id_] - left[i] if id_ in before else after[id_] - joined[i]
        for lines, column in ((counts, before), (counts.T, after)):
            undrawn = [i for i, id_ in enumerate(ids.tolist()) if id_ >= 0 and id_ not in column]
            lines[0] += lines[undrawn].sum(0)
            lines[undrawn] = 0
        counts[0, 0] += before[OTHERS] - counts[0].sum()
        rows, columns = np.nonzero(counts)
        self.between[first, last] = np.column_stack([ids[rows], ids[columns], counts[rows, columns]])
        return _Span(first, last, moves)


def _index(ids: NDArray[np.int64], communities: NDArray[np.int64]) -> NDArray[np.intp]:
    """Positions in the sorted `ids`, with that of OTHERS, the first, for any that is not there."""
    found = np.searchsorted(ids[:-1], communities)
    return np.where(ids[found] == communities, found, 0)
