"""Lets a partition's order win over small differences between producers' clocks.

The engine settles two events about one pair by their times. So an event that *follows* another in its
partition, and is dated at most the tolerance before it, takes that one's time. An event follows the earlier
ones about its pair, and the removals of its two nodes; the removal of a node follows all that name the node.

Where a partition's times never fall, this costs a hash for each id. Otherwise arrays pick out the few rows
that are about the same pair or node, and only those are gone through one by one.
"""

import math
from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Hashable
from typing import Final, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ncgt_stream.batch import ADD, REMOVE_NODE
from ncgt_stream.live.ingest.tables import joined

MIN_REMEMBERED: Final = 1000
"""The latest events of a partition that are remembered however old they are."""
MAX_REMEMBERED: Final = 500_000
"""Over all partitions."""
_RUN: Final = 8192
_SIEVE: Final = 2**18
_MIX: Final = np.uint64(0x9E3779B97F4A7C15)

Hashes = NDArray[np.uint64]


class _Run(NamedTuple):
    """Consecutive events of one partition."""

    events: pl.DataFrame
    ends: Hashes
    """Of source and target, a row for each event."""
    ops: NDArray[np.int8]
    times: NDArray[np.float64]
    newest: float


class LogOrder:
    def __init__(self, *, directed: bool, accumulate: bool) -> None:
        self._directed = directed
        self._accumulate = accumulate
        self._runs: defaultdict[str, list[_Run]] = defaultdict(list)

    def settle(self, partition: str, events: pl.DataFrame, ends: Hashes, tolerance: float) -> _Run:
        """Remember the partition's next events, and give them with the times that they take."""
        runs, new = self._runs[partition], _run(events, ends)
        before = max((run.newest for run in runs), default=-math.inf)
        behind = new.times < np.maximum(np.maximum.accumulate(new.times), before)
        if behind.any():
            times = self._lifted(runs, new, behind, tolerance)
            new = new._replace(events=events.with_columns(time=times), times=times, newest=times.max())
        runs.append(new)
        while len(runs) > 1 and len(runs[-2].times) <= min(2 * len(runs[-1].times), _RUN):
            runs[-2:] = [_concatenated(runs[-2:])]
        return new

    def forget(self, partition: str, before: float) -> None:
        kept: list[_Run] = []
        count, share = 0, MAX_REMEMBERED // len(self._runs)
        for run in reversed(self._runs[partition]):
            if count < MIN_REMEMBERED or (run.newest >= before and count < share):
                kept.append(run)
                count += len(run.times)
        self._runs[partition] = kept[::-1]

    def remembered(self) -> list[tuple[str, pl.DataFrame]]:
        return [(partition, run.events) for partition, runs in self._runs.items() for run in runs]

    def recall(self, partition: str, events: pl.DataFrame) -> None:
        """Take back one item of `remembered`."""
        self._runs[partition].append(_run(events, hash_ends(events)))

    def _lifted(
        self, runs: list[_Run], new: _Run, behind: NDArray[np.bool_], tolerance: float
    ) -> NDArray[np.float64]:
        earliest = new.times[behind].min()
        context = [*(run for run in runs if run.newest > earliest), new]
        ends = np.concatenate([run.ends for run in context])
        ops = np.concatenate([run.ops for run in context])
        times = np.concatenate([run.times for run in context])
        first = len(times) - len(new.times)
        pairs = ends[:, 0] * (_MIX if self._directed else np.uint64(1)) + ends[:, 1]

        rows = np.flatnonzero(_perhaps_in(pairs, pairs[first:][behind]))
        _, which, counts = np.unique(pairs[rows], return_inverse=True, return_counts=True)
        rows = rows[counts[which] > 1]
        if len(removed := ends[ops == REMOVE_NODE, 0]):
            rows = np.union1d(rows, np.flatnonzero(_perhaps_in(ends, removed).any(axis=1)))
        rows = rows[times[rows] >= earliest]

        seen: defaultdict[Hashable, list[float]] = defaultdict(list)
        gone = set(removed.tolist())
        columns = (column[rows].tolist() for column in (pairs, ends, ops, times))
        for row, pair, nodes, op, time in zip(rows.tolist(), *columns, strict=True):
            follows, precedes = self._subjects(pair, [node for node in nodes if node in gone], op)
            if row >= first:
                limit = time + tolerance
                for subject in follows:
                    if at := bisect_right(earlier := seen[subject], limit):
                        time = max(time, earlier[at - 1])
                times[row] = time
            for subject in precedes:
                insort(seen[subject], time)
        return times[first:].copy()

    def _subjects(self, pair: int, nodes: list[int], op: int) -> tuple[list[Hashable], list[Hashable]]:
        """Under what an event looks for earlier ones, and under what later ones find it."""
        named: list[Hashable] = [(node, "named") for node in nodes]
        removed: list[Hashable] = [(node, "removed") for node in nodes]
        if op == REMOVE_NODE:
            return named, named + removed
        if self._accumulate:  # Adds that add up need no order among themselves.
            undone = (pair, "undone")
            return (
                ([undone, *removed], [pair, *named])
                if op == ADD
                else ([pair, *removed], [pair, undone, *named])
            )
        return [pair, *removed], [pair, *named]


def hash_ends(events: pl.DataFrame) -> Hashes:
    """These are never stored. As text, 7 and "7" hash alike."""
    columns = [events[name].cast(pl.String).hash().to_numpy() for name in ("source", "target")]
    return np.stack(columns, axis=1)


def _run(events: pl.DataFrame, ends: Hashes) -> _Run:
    times = events["time"].to_numpy()
    return _Run(events, ends, events["op"].to_numpy(), times, times.max())


def _concatenated(runs: list[_Run]) -> _Run:
    events, ends, ops, times, newest = zip(*runs, strict=True)
    arrays = np.concatenate(ends), np.concatenate(ops), np.concatenate(times)
    return _Run(joined(events).rechunk(), *arrays, max(newest))


def _perhaps_in(values: Hashes, wanted: Hashes) -> NDArray[np.bool_]:
    """A sieve that lets all of `wanted` through, and few others."""
    sieve = np.zeros(_SIEVE, bool)
    sieve[wanted.view(np.int64) & (_SIEVE - 1)] = True
    return sieve.take(values.view(np.int64) & (_SIEVE - 1))
