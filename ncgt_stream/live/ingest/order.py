"""Puts the events of all partitions into one order by time.

An event's *key* is its time, or the newest time of its partition less the lateness if that is later. Keys
thus depend on the order within the partition alone, and no later event of a partition has a key below
`newest - lateness`. Events *wait* until a *cut* passes their key; then they are *ready*, in key order, with
ties in order of arrival. Where to cut is decided in `watermark.py`; nothing here reads a clock.
"""

import io
import math
from collections import deque
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sortedcontainers import SortedKeyList

from ncgt_stream.batch import EventBatch
from ncgt_stream.checkpoint import Arrays


class _Run(NamedTuple):
    """The waiting events of one partition from one poll, in key order."""

    arrival: int
    partition: str
    keys: NDArray[np.float64]
    events: pl.DataFrame


class TimeOrder:
    def __init__(self) -> None:
        self.newest: dict[str, float] = {}
        """The newest event time of each partition."""
        self.waiting: dict[str, int] = {}
        self.ready = 0
        self._runs = SortedKeyList(key=lambda run: run.keys[0])
        self._ready: deque[pl.DataFrame] = deque()
        self._arrivals = 0

    def add(self, events: pl.DataFrame, spans: Iterable[tuple[str, int]], lateness: float) -> None:
        """`spans` gives the partition and length of each stretch of `events`."""
        all_times, start = events["time"].to_numpy(), 0
        for partition, count in spans:
            times, part = all_times[start : start + count], events.slice(start, count)
            start += count
            newest = np.maximum(np.maximum.accumulate(times), self.newest.get(partition, -math.inf))
            self.newest[partition] = float(newest[-1])
            self._wait(partition, *_sorted(np.maximum(times, newest - lateness), part))

    def add_ready(self, events: pl.DataFrame) -> None:
        if events.height:
            self._ready.append(events)
            self.ready += events.height

    def cut(self, key: float) -> None:
        """Make the events up to and including `key` ready."""
        passed = []
        while self._runs and self._runs[0].keys[0] <= key:
            run = self._runs.pop(0)
            count = int(np.searchsorted(run.keys, key, side="right"))
            passed.append(run._replace(keys=run.keys[:count], events=run.events.slice(0, count)))
            self.waiting[run.partition] -= count
            if count < len(run.keys):
                self._runs.add(run._replace(keys=run.keys[count:], events=run.events.slice(count)))
        if passed:
            passed.sort(key=lambda run: run.arrival)
            keys = np.concatenate([run.keys for run in passed])
            self.add_ready(_sorted(keys, _joined(run.events for run in passed))[1])

    def first_run_end(self) -> float:
        """A cut that frees some events for certain."""
        return float(self._runs[0].keys[-1])

    def take(self, count: int) -> EventBatch:
        """The first `count` ready events."""
        parts = []
        self.ready -= count
        while count:
            events = self._ready.popleft()
            if events.height > count:
                self._ready.appendleft(events.slice(count))
            parts.append(events.slice(0, count))
            count -= parts[-1].height
        events = _joined(parts)
        ids = [column if column.dtype == pl.String else column.to_numpy() for column in events[:, :2]]
        ops, weights, times = (column.to_numpy() for column in events[:, 2:])
        return EventBatch(ids[0], ids[1], ops, weights, times)

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        runs = sorted(self._runs, key=lambda run: run.arrival)
        arrays: Arrays = {}
        if parts := [*self._ready, *(run.events for run in runs)]:
            buffer = io.BytesIO()
            _joined(parts).write_ipc(buffer, compat_level=pl.CompatLevel.oldest())
            arrays["events"] = np.frombuffer(buffer.getbuffer(), np.uint8)
            arrays["keys"] = np.concatenate([np.empty(0), *(run.keys for run in runs)])
        spans = [(run.partition, len(run.keys)) for run in runs]
        return arrays, {"newest": dict(self.newest), "ready": self.ready, "spans": spans}

    def restore(self, arrays: Arrays, meta: dict[str, Any]) -> None:
        self.newest = dict(meta["newest"])
        if not arrays:
            return
        events = pl.read_ipc(io.BytesIO(arrays["events"].data))
        self.add_ready(events.slice(0, meta["ready"]))
        events, keys = events.slice(meta["ready"]), arrays["keys"]
        for partition, count in meta["spans"]:
            self._wait(partition, keys[:count], events.slice(0, count))
            events, keys = events.slice(count), keys[count:]

    def _wait(self, partition: str, keys: NDArray[np.float64], events: pl.DataFrame) -> None:
        self._arrivals += 1
        self._runs.add(_Run(self._arrivals, partition, keys, events))
        self.waiting[partition] = self.waiting.get(partition, 0) + len(keys)


def _sorted(keys: NDArray[np.float64], events: pl.DataFrame) -> tuple[NDArray[np.float64], pl.DataFrame]:
    if (keys[1:] >= keys[:-1]).all():
        return keys, events
    order = np.argsort(keys, kind="stable")
    return keys[order], events[order]


def _joined(parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Integer ids become text where they meet text ids."""
    frames = list(parts)
    alike = all(frame.dtypes == frames[0].dtypes for frame in frames)
    return pl.concat(frames, how="vertical" if alike else "vertical_relaxed")
