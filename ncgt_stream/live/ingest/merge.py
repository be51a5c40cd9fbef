"""Merges the rows of all partitions by their column `time`.

Rows *wait* until a *cut* passes their time, and then leave in order of time, with ties in order of arrival.
Where to cut is decided in `watermark.py`; nothing here reads a clock.
"""

import math
from collections import Counter
from typing import Final, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sortedcontainers import SortedKeyList

from ncgt_stream.live.ingest.tables import joined

SAMPLE: Final = 1000
"""A partition has *reached* the lower quartile of the times of this many of its latest rows. So a few rows
that are dated far ahead or behind do not change it."""
_ROW_BYTES: Final = 256


class _Run(NamedTuple):
    """The waiting rows of one partition from one poll, in order of time."""

    arrival: int
    partition: str
    times: NDArray[np.float64]
    rows: pl.DataFrame
    heft: int
    """How many ordinary rows each of these counts for."""


class TimeMerge:
    def __init__(self) -> None:
        self.count = 0
        self.load: Counter[str] = Counter()
        """The waiting rows of each partition, a large one counted as several."""
        self.reached: dict[str, float] = {}
        self.newest = -math.inf
        self.samples: dict[str, NDArray[np.float64]] = {}
        self._runs = SortedKeyList(key=lambda run: run.times[0])
        self._arrivals = 0

    def add(self, partition: str, rows: pl.DataFrame, times: NDArray[np.float64]) -> None:
        """`times` is the rows' column `time`."""
        self.observe(partition, times)
        self.wait(partition, rows, times)

    def observe(self, partition: str, times: NDArray[np.float64]) -> None:
        earlier = self.samples.get(partition, np.full(SAMPLE, -math.inf))
        sample = self.samples[partition] = np.concatenate([earlier, times[-SAMPLE:]])[-SAMPLE:]
        self.reached[partition] = float(np.partition(sample, SAMPLE // 4)[SAMPLE // 4])
        self.newest = max(self.newest, float(times.max()))

    def wait(self, partition: str, rows: pl.DataFrame, times: NDArray[np.float64]) -> None:
        self._arrivals += 1
        heft = 1 + int(rows.estimated_size()) // (_ROW_BYTES * len(times))
        self._runs.add(_Run(self._arrivals, partition, *_sorted(times, rows), heft))
        self.count += len(times)
        self.load[partition] += heft * len(times)

    def cut(self, time: float) -> pl.DataFrame | None:
        """The rows up to and including `time`, if there are any."""
        passed = []
        while self._runs and self._runs[0].times[0] <= time:
            run = self._runs.pop(0)
            count = int(np.searchsorted(run.times, time, side="right"))
            passed.append(run._replace(times=run.times[:count], rows=run.rows.slice(0, count)))
            self.count -= count
            self.load[run.partition] -= run.heft * count
            if count < len(run.times):
                self._runs.add(run._replace(times=run.times[count:], rows=run.rows.slice(count)))
        if not passed:
            return None
        passed.sort(key=lambda run: run.arrival)
        return _sorted(np.concatenate([run.times for run in passed]), joined(run.rows for run in passed))[1]

    def first_run_end(self) -> float:
        """A cut that frees some rows for certain."""
        return float(self._runs[0].times[-1])

    def waiting(self) -> list[tuple[str, pl.DataFrame]]:
        """In order of arrival, for `wait`."""
        return [(run.partition, run.rows) for run in sorted(self._runs, key=lambda run: run.arrival)]


def _sorted(times: NDArray[np.float64], rows: pl.DataFrame) -> tuple[NDArray[np.float64], pl.DataFrame]:
    if (times[1:] >= times[:-1]).all():
        return times, rows
    order = np.argsort(times, kind="stable")
    return times[order], rows[order]
