"""Real logs in their true order, through a window: their batches, and the graph at each check."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from benchmarks.graphs import Ints, pair_keys
from benchmarks.harness import Run
from benchmarks.scores import Snapshot
from ncgt_stream.durations import DAY

FEWEST_EDGES = 1000
"""A smaller graph is not checked."""

USUAL = (
    ("sx-mathoverflow.txt.gz", 180, 7),
    ("sx-mathoverflow.txt.gz", 30, 3),
    ("CollegeMsg.txt.gz", 30, 1),
    ("soc-sign-bitcoinotc.csv.gz", 365, 14),
    ("facebook-new-friendships.txt.gz", 180, 7),
)
OTHERS = (
    ("sx-mathoverflow.txt.gz", 730, 30),
    ("sx-mathoverflow.txt.gz", 90, 7),
    ("CollegeMsg.txt.gz", 14, 2),
    ("soc-sign-bitcoinotc.csv.gz", 180, 7),
    ("facebook-new-friendships.txt.gz", 60, 7),
)
"""The file, and the window and the step in days. The engine's constants were chosen on the first set."""


class Batch(NamedTuple):
    rows: slice
    clock: float
    ends_step: bool


@dataclass(frozen=True)
class Log:
    name: str
    edges: Ints
    """In the order of `times`, between nodes that are numbered from 0."""
    times: NDArray[np.float64]
    window: float
    step: float

    @property
    def nodes(self) -> int:
        return int(self.edges.max()) + 1

    @cached_property
    def _step_ends(self) -> list[float]:
        return list(map(float, np.arange(self.times[0] + self.step, self.times[-1] + self.step, self.step)))

    def batches(self, size: int, *, by_step: bool) -> list[Batch]:
        """`by_step` also cuts at the end of each step, so that the graph can be checked there."""
        batches, start = [], 0
        for end in self._step_ends if by_step else [float(self.times[-1])]:
            stop = int(np.searchsorted(self.times, end, side="right"))
            cuts = range(start + size, stop, size)
            batches += [Batch(slice(cut - size, cut), float(self.times[cut - 1]), False) for cut in cuts]
            batches.append(Batch(slice(max([start, *cuts]), stop), end, True))
            start = stop
        return batches

    def _pairs(self, stop: int, clock: float) -> Ints:
        """The keys of the edges in the window at `clock`, of the rows before `stop`."""
        return np.unique(
            pair_keys(self.edges[np.searchsorted(self.times, clock - self.window, side="right") : stop])
        )

    @cached_property
    def checks(self) -> dict[float, Snapshot]:
        """The graph at the end of each step, where it is large enough."""
        keys = {
            end: self._pairs(int(np.searchsorted(self.times, end, side="right")), end)
            for end in self._step_ends
        }
        return {end: Snapshot.of(_edges(pairs)) for end, pairs in keys.items() if len(pairs) >= FEWEST_EDGES}

    def net_changes(self, batches: list[Batch]) -> Iterator[tuple[Ints, Ints]]:
        """The edges that each batch removes and adds, for a peer that has no window."""
        keys, pair = np.unique(pair_keys(self.edges), return_inverse=True)
        adds, oldest = np.zeros(len(keys), np.int64), 0
        for rows, clock, _ in batches:
            expired = slice(oldest, int(np.searchsorted(self.times, clock - self.window, side="right")))
            touched, oldest = np.union1d(pair[rows], pair[expired]), expired.stop
            before = adds[touched] > 0
            np.add.at(adds, pair[rows], 1)
            np.add.at(adds, pair[expired], -1)
            after = adds[touched] > 0
            yield _edges(keys[touched[before & ~after]]), _edges(keys[touched[after & ~before]])


def _edges(keys: Ints) -> Ints:
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF])


def read(path: Path, window: float, step: float) -> Log:
    """A file without a header, whose first two columns are integer nodes and whose last is a Unix time."""
    table = pl.read_csv(path, has_header=False, separator="," if ".csv" in path.suffixes else " ").to_numpy()
    table = table[table[:, 0] != table[:, 1]]
    table = table[np.argsort(table[:, -1], kind="stable")]
    edges = np.unique(table[:, :2], return_inverse=True)[1].reshape(-1, 2)
    name = f"{path.name.split('.')[0]}, {window:g} d"
    return Log(name, edges, table[:, -1].astype(np.float64), window * DAY, step * DAY)


def generated(events: int, seed: int = 0) -> Log:
    """A log in the shape of a real one: heavy-tailed activity, by people who come and go in circles."""
    rng = np.random.default_rng(seed)
    people = events // 15
    first = np.arange(events) * people // events
    sources = first - (rng.pareto(1.0, events) * people / 50).astype(np.int64) % (first + 1)
    near = sources + 40 * rng.integers(-12, 13, events)
    targets = np.where(rng.random(events) < 0.6, near, first - rng.zipf(1.3, events) % (first + 1)) % people
    edges = np.column_stack([sources, targets])[sources != targets]
    return Log(f"generated-{events}", edges, np.arange(len(edges), dtype=np.float64), events / 5, events / 50)


def public(run: Run, which: tuple[tuple[str, int, int], ...]) -> list[Log]:
    paths = ((run.find(name), window, step) for name, window, step in which)
    return [read(path, window, step) for path, window, step in paths if path]
