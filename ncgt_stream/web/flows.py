"""How members flow between communities over spans of 1, 2, 4, ... steps, worked out from the moves alone.

The report shows a couple of dozen columns at a time, so it needs exact flows at whatever stride the reader
zooms to. Two neighbouring spans make one of twice the length, like the carry of a binary counter: a node
counts once in it, from the community where it began to the one where it ended.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ncgt_stream.update import Moves

ABSENT = -1
OTHERS = -2
"""Stands for all the communities that are too small to be drawn at a step."""

Column = dict[int, int]
"""The sizes of the drawn communities at a step, and of OTHERS."""

Flow = tuple[int, int, int]
"""From, to, and how many nodes."""


class _Net(NamedTuple):
    keys: NDArray[np.int64]
    old: NDArray[np.int64]
    new: NDArray[np.int64]


class _Span(NamedTuple):
    first: int
    last: int
    moves: _Net


_NONE = _Net(*np.zeros((3, 0), np.int64))


def _compose(parts: list[_Net]) -> _Net:
    keys, old, new = (np.concatenate(column) for column in zip(_NONE, *parts, strict=True))
    if not len(keys):
        return _NONE
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(np.diff(keys[order])) + 1
    first, last = order[np.r_[0, starts]], order[np.r_[starts - 1, -1]]
    changed = old[first] != new[last]
    return _Net(keys[first[changed]], old[first[changed]], new[last[changed]])


class Flows:
    def __init__(self) -> None:
        self.columns: list[Column] = []
        self.between: dict[tuple[int, int], list[Flow]] = {}
        self._unfinished: list[_Span] = []
        self._in_step: list[_Net] = []

    def add(self, moves: Moves) -> None:
        if not len(moves) or not self.columns:
            return
        keys = moves.nodes
        if keys.dtype == object:  # A 64-bit hash tells text ids apart well enough for a diagram.
            keys = np.array([hash(node) if isinstance(node, str) else node for node in keys.tolist()])
        self._in_step.append(_Net(keys.astype(np.int64), moves.old, moves.new))
        if len(self._in_step) >= 256:
            self._in_step = [_compose(self._in_step)]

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

    def _measure(self, first: int, last: int, parts: list[_Net]) -> _Span:
        moves = _compose(parts)
        before, after = self.columns[first], self.columns[last]
        # A community that is drawn at either end is followed at both, as its members may never have moved.
        ids = np.array(sorted({ABSENT, OTHERS, *before, *after}))
        rows, columns = (_index(ids, end) for end in (moves.old, moves.new))
        counts = np.bincount(rows * len(ids) + columns, minlength=len(ids) ** 2).reshape(len(ids), -1)
        left, joined = counts.sum(1), counts.sum(0)
        for i, id_ in enumerate(ids.tolist()):
            if id_ >= 0:
                counts[i, i] = before[id_] - left[i] if id_ in before else after[id_] - joined[i]
        flows: Counter[tuple[int, int]] = Counter()
        for i, j in zip(*np.nonzero(counts), strict=True):
            flows[_drawn(int(ids[i]), before), _drawn(int(ids[j]), after)] += int(counts[i, j])
        flows[OTHERS, OTHERS] += before[OTHERS] - sum(n for (a, _), n in flows.items() if a == OTHERS)
        self.between[first, last] = [(a, b, count) for (a, b), count in sorted(flows.items()) if count]
        return _Span(first, last, moves)


def _index(ids: NDArray[np.int64], communities: NDArray[np.int64]) -> NDArray[np.intp]:
    """Positions in the sorted `ids`, with that of OTHERS, the first, for any that is not there."""
    found = np.searchsorted(ids, communities).clip(max=len(ids) - 1)
    return np.where(ids[found] == communities, found, 0)


def _drawn(community: int, column: Column) -> int:
    return community if community == ABSENT or community in column else OTHERS
