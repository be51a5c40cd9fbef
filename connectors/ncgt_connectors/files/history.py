"""Any graph or history, in files or in memory, as batches of events in order."""

import math
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import takewhile
from typing import Any, Literal

import polars as pl

from ncgt_connectors.files.options import ReadOptions
from ncgt_connectors.files.tables.edges import EdgeReader, concat
from ncgt_connectors.files.tables.table import quoted
from ncgt_connectors.files.tables.times import format_time
from ncgt_connectors.files.timeline.distinct import DistinctEdges
from ncgt_connectors.files.timeline.intervals import interval_events
from ncgt_connectors.files.timeline.ordering import in_order, is_numbered, rivals
from ncgt_connectors.files.timeline.pacing import paced
from ncgt_connectors.files.timeline.series import series_of
from ncgt_connectors.files.timeline.snapshots import difference, snapshot_of
from ncgt_connectors.files.timeline.spill import TimeSorter
from ncgt_connectors.files.timeline.steps import MAX_STEPS, Every, Length, cut, step_times
from ncgt_stream.batch import ADD, EventBatch
from ncgt_stream.durations import DAY, format_duration
from ncgt_stream.errors import UserError
from ncgt_stream.pipeline import ahead
from ncgt_stream.words import plural

GraphInput = Any
"""A path, data frame, graph or sparse matrix; or a list of them, or a dict of them by step label."""

_TIMING = ("time", "step", "start", "end", "timeset")
_GRAINS = (1.0, DAY, 365 * DAY)
"""A step is by default no shorter than the longest of these that no two times rule out."""
_PART = re.compile(r"part-\d{5}")
"""How Spark and Hadoop name the pieces of one table."""

_Rows = tuple[str, float | None, pl.DataFrame, pl.Series | None]
"""A snapshot as it was read: its label, time, rows and nodes without edges."""


@contextmanager
def open_history(
    source: GraphInput,
    options: ReadOptions | None = None,
    *,
    every: Every | None = None,
    directed: bool = False,
    as_log: bool = False,
    whole: bool = False,
    memory: float | None = None,
) -> Iterator["History"]:
    """Open a timed log, a history of snapshots or one graph.

    `as_log` is for an engine that accumulates or forgets: it is sent adds, and no differences of snapshots.
    `memory` is its window or half-life, and implies `as_log`. Several files are snapshots, unless they have
    an op column, or they have times and `every` or `as_log` asks for them to be read as the parts of one log.
    `whole` gives one step that holds the graph of all the rows.
    """
    with ExitStack() as cleanup:
        yield History(source, options or ReadOptions(), cleanup, every, directed, as_log, whole, memory)


class History:
    kind: Literal["log", "snapshots"]
    steps: int
    """How many batches will carry a step label."""

    def __init__(
        self,
        source: GraphInput,
        options: ReadOptions,
        cleanup: ExitStack,
        every: Every | None,
        directed: bool,
        as_log: bool,
        whole: bool,
        memory: float | None,
    ) -> None:
        length = None if every is None else Length.parse(every)
        self._as_log, self._memory = as_log or memory is not None, memory
        series = series_of(source, options, cleanup, dated=self._as_log)
        self.name, self._origins = series.name, series.origins
        self.identities = list(series.identities)
        """Of the files that are read."""
        self.is_static = False
        """Whether this is one graph, with nothing in it to make steps of."""
        self.distinct: tuple[int, int] | None = None
        """The nodes and pairs over all steps, once the batches have been read. Not counted if `whole`."""
        self._options, self._cleanup, self._directed, self._whole = options, cleanup, directed, whole
        self._notes = list(series.notes)
        self._layouts: dict[str, None] = {}
        self._rows = self._self_loops = self._repeats = 0
        self._shape = ""
        self._closing = threading.Event()
        self._first = EdgeReader(self._origins[0][2], options, timed=not whole)
        self.bipartite = self._first.bipartite
        """Whether the ids have the prefixes L and R."""
        self.layout = self._first.describe()
        layout, single = self._first.layout, len(self._origins) == 1
        self._events: Callable[[], Iterator[EventBatch]]
        parts = all(_PART.match(label) for label, _, _ in self._origins)
        one_log = single or parts or self._as_log or length is not None
        if "op" in layout or ("time" in layout and not whole and one_log):
            self._open_log(length, must_remove=not one_log)
        elif {"start", "timeset"} & set(layout) and not whole and one_log:
            self._open_intervals(length)
        elif length and not self._first.is_empty:
            raise UserError(
                f"--every needs a log with a time column, and {self.name} is {self.layout}. "
                "Snapshots are steps already; name a time with --columns"
            )
        else:
            self._open_snapshots(single)

    def batches(self, speed: float | None = None) -> Iterator[EventBatch]:
        """The events, once. The next batches are prepared on another thread meanwhile."""
        prepared = self._cleanup.enter_context(ahead(self._counted()))
        self._cleanup.callback(self._closing.set)  # So that Ctrl-C need not wait for the end of a large file.
        return prepared if speed is None else paced(prepared, speed)

    def notes(self) -> list[str]:
        """What was read and how. The counts are complete once the batches have been read."""
        lines = [f"{self.name}: {layout}" for layout in self._layouts]
        dropped = " (dropped)" if self._options.drop_self_loops else ""
        counts = f"{plural(self._rows, 'row')}, {plural(self._repeats, 'repeat')} of a pair"
        lines.append(f"{counts}, {plural(self._self_loops, 'self-loop')}{dropped}")
        if self.distinct is not None:
            nodes, pairs = self.distinct
            lines.append(f"{self._shape}; {plural(nodes, 'node')} and {plural(pairs, 'edge')} over all steps")
        notes = list(dict.fromkeys(self._notes))
        more = [f"and {plural(len(notes) - 10, 'more such note')}"] if notes[10:] else []
        return lines + notes[:10] + more

    def _readers(self, ignored: Sequence[str]) -> Iterator[tuple[str, float | None, EdgeReader]]:
        """A reader for each table. It is to be read to its end before the next is asked for."""
        model = reader = self._first
        for index, (label, time, origin) in enumerate(self._origins):
            if index:
                reader = EdgeReader(origin, self._options, model, timed=not self._whole)
                model = reader if model.is_empty else model
            reader.ignore(ignored)
            yield label, time, reader
            self._rows += reader.rows
            self._self_loops += reader.self_loops
            if not reader.is_empty:
                self._layouts[reader.describe()] = None
            elif len(self._origins) > 1:
                reader.table.notes.append("no rows")
            prefix = f"{origin.name}: " if len(self._origins) > 1 else ""
            self._notes += [prefix + note for note in reader.table.notes]
        lone = reader.table.lone_nodes
        if not self._rows and (lone is None or (lone.is_empty() and self.identities)):
            hint = "" if reader.table.header is None or reader.table.roles else " below the header"
            raise UserError(f"{self.name} has no edges{hint}")

    def _counted(self) -> Iterator[EventBatch]:
        if self._whole and self.kind == "snapshots":
            yield from self._events()
            return
        with closing(DistinctEdges()) as distinct:
            for batch in self._events():
                yield batch
                distinct.add(batch)
            self.distinct = distinct.count()
            if self.kind == "log":
                self._repeats = distinct.adds - self.distinct[1]

    def _open_log(self, length: Length | None, *, must_remove: bool) -> None:
        sorter = self._cleanup.enter_context(closing(TimeSorter()))
        first, last, count, roles = math.inf, -math.inf, 0, None
        grains = list(_GRAINS)
        for _, _, reader in self._readers(["step"]):
            for chunk in self._cleanup.enter_context(ahead(reader.chunks())):
                if chunk.columns != (roles := roles or chunk.columns):
                    raise UserError(
                        f"{reader.table.name} has other columns than the earlier parts of the log"
                    )
                if "time" not in roles:
                    chunk = chunk.with_columns(time=pl.int_range(count + 1, count + 1 + chunk.height) * 1.0)
                if not chunk.is_empty():
                    times = chunk["time"].to_numpy()
                    first, last, count = min(first, times.min()), max(last, times.max()), count + len(times)
                    grains = [grain for grain in grains if _is_spaced(chunk["time"].head(1000), grain)]
                    must_remove = must_remove and (chunk["op"] == ADD).all()
                    sorter.add(chunk)
        if not count:
            raise UserError(f"{self.name} has no edges but those that were dropped")
        if must_remove:  # Such as a column of types that all say "follow".
            raise UserError(
                f"no row of {self.name} removes an edge ({self.layout}), so its files could be snapshots or "
                "one log. For snapshots, skip the op column with _ in --columns; for a log, give --every"
            )
        if "time" not in (roles or ()):
            self._notes.append("there is no time column, so each row's number is its time")
        self._cut_into_steps(sorter.sorted(), reader, first, last, length, grains)

    def _open_intervals(self, length: Length | None) -> None:
        chunks: list[pl.DataFrame] = []
        for _, _, reader in self._readers([]):
            chunks += reader.chunks()
            if chunks and chunks[-1].columns != chunks[0].columns:
                raise UserError(f"{reader.table.name} has other columns than the earlier parts of the log")
        rows, closed = concat(chunks), "timeset" in reader.layout
        times = pl.concat([rows["start"], rows["end"]]).drop_nulls() if rows.height else pl.Series()
        if times.is_empty():
            raise UserError(f"no edge of {self.name} has a time. Use ncgt detect")
        if not closed and (empty := int((rows["start"] == rows["end"]).sum())):
            self._notes.append(
                f"left out {plural(empty, 'row')} whose end is its start, as an end does not count"
            )
        events = interval_events(rows, closed=closed, directed=self._directed, renew=self._as_log)
        if events.is_empty():
            raise UserError(
                f"every interval of {self.name} ends as it starts. Name the start as a time in --columns"
            )
        grains = [grain for grain in _GRAINS if _is_spaced(times, grain)]
        span = times.to_numpy()
        self._cut_into_steps([events], reader, span.min(), span.max(), length, grains)

    def _cut_into_steps(
        self,
        chunks: Iterable[pl.DataFrame],
        reader: EdgeReader,
        first: float,
        last: float,
        length: Length | None,
        grains: list[float],
    ) -> None:
        self.kind = "log"
        if reader.table.lone_nodes is not None and len(reader.table.lone_nodes):
            self._notes.append(f"left out {plural(len(reader.table.lone_nodes), 'node')} that no edge ties")
        zone, dated = self._options.time_zone, reader.times is not None and reader.times.dated
        length = length or Length.round_for(last - first, dated, max(grains, default=0))
        ends = step_times(first, last, length, dated, zone)[-1 if self._whole else 0 :]
        self.steps = len(ends)
        span = f"from {format_time(first, dated, zone)} to {format_time(last, dated, zone)}"
        self._shape = f"a log {span} in {plural(self.steps, 'step')}" + (
            "" if self._whole else f" of {length}"
        )

        def events() -> Iterator[EventBatch]:
            for frame, step in cut(chunks, ends):
                clock = None if step is None else float(ends[step])
                yield _batch(frame, clock, None if clock is None else format_time(clock, dated, zone))

        self._events = events

    def _open_snapshots(self, single: bool) -> None:
        self.kind = "snapshots"
        layout = self._first.layout
        self.is_static = single and not self._first.is_empty and not set(_TIMING) & set(layout)
        if self._whole and not single:
            raise UserError(f"{self.name} holds {len(self._origins):,} graphs. Name one, or replay them all")
        if self.identities and (pair := rivals([label for label, _, _ in self._origins])):
            raise UserError(
                f"{self.name}: the names {quoted(pair[0])} and {quoted(pair[1])} do not tell which step "
                "comes first. Choose one series of files with a glob, remove a copy, or number the steps"
            )
        if {"time", "start", "timeset"} & set(layout) and not single:
            self._notes.append("each file is a snapshot; with --every they are one log, played by its times")
        if self._whole and not self.is_static:
            self._notes.append("the rows of all times and steps make one graph; replay takes them in turn")
        if single and "step" in layout and not self._whole:
            snapshots = self._split_by_step()
            self.steps = len(snapshots)
            rows = iter(snapshots)
        else:
            self.steps = len(self._origins)
            readers = self._readers(_TIMING)
            rows = ((label, time, self._all_rows(r), r.table.lone_nodes) for label, time, r in readers)
        if self._as_log and self.steps == 1 and not self._whole and not self._first.is_empty:
            raise UserError(
                "--window, --half-life and --accumulate need a log with a time column or several snapshots, "
                f"and {self.name} is one graph ({self.layout}). Name a time with --columns"
            )
        self._events = lambda: self._snapshot_events(rows)

    def _all_rows(self, reader: EdgeReader) -> pl.DataFrame:
        if "op" in reader.layout:
            raise UserError(f"{reader.table.name} has an op column, but the files before it are snapshots")
        rows = concat(list(takewhile(lambda _: not self._closing.is_set(), reader.chunks())))
        if self._whole and reader.rows and rows.is_empty():
            raise UserError(f"{self.name} has no edges but those that were dropped")
        return rows

    def _split_by_step(self) -> list[_Rows]:
        (rows,) = [self._all_rows(reader) for _, _, reader in self._readers(["time"])]
        if (count := rows["step"].n_unique()) > MAX_STEPS:
            raise UserError(f"{self.name} has {count:,} different steps, and the limit is {MAX_STEPS:,}")
        parts = rows.partition_by("step")
        labels = [part["step"][0] for part in parts]
        # Of "before" and "after", or "spring 2024" and "autumn 2024", only the file's order tells.
        if not any(map(is_numbered, labels)) or rivals(labels):
            return [(label, None, part, None) for label, part in zip(labels, parts, strict=True)]
        return [(labels[i], time, parts[i], None) for i, time in in_order(labels, self._options, self.name)]

    def _snapshot_events(self, snapshots: Iterator[_Rows]) -> Iterator[EventBatch]:
        previous, first_label = None, None
        for number, (label, time, rows, lone_nodes) in enumerate(snapshots, 1):
            current = snapshot_of(rows, lone_nodes, self._directed)
            self._repeats += rows.height - current.pairs.height
            if self._as_log and not self._whole:
                events, time = current.pairs, self._time_by(number) if time is None else time
                if len(current.lone_nodes):
                    self._notes.append("left out the nodes that no edge ties, as only edges are added")
            else:
                events = difference(previous, current, self._directed)
            previous, first_label = current, first_label or label
            self._shape = f"{plural(self.steps, 'snapshot')} from {first_label} to {label}"
            yield _batch(events if time is None else events.with_columns(time=time), time, label)

    def _time_by(self, number: int) -> float:
        """Snapshots without dates lie a second apart, so a length of time counts them."""
        if self._memory is not None and self._memory >= max(60, self.steps):
            raise UserError(
                f"the {self.steps:,} snapshots of {self.name} have no dates, so nothing would fade in "
                f"{format_duration(self._memory)}. Give a number of snapshots instead, as in --window 3, "
                "or name the snapshots by their dates"
            )
        self._notes += ["the snapshots have no dates, so each one's number is its time"] * (number == 1)
        return float(number)


def _is_spaced(times: pl.Series, grain: float) -> bool:
    """Whether the times are whole seconds, days or years apart. Days and years vary a little in length."""
    gaps = times.unique().sort().diff().drop_nulls()
    return bool((gaps >= grain * (0.95 if grain > 1 else 1)).all()) and (times % min(grain, 900) == 0).all()


def _batch(frame: pl.DataFrame, clock: float | None, step: str | None) -> EventBatch:
    columns: dict[str, Any] = {
        column.name: column.rechunk() if column.dtype == pl.String else column.to_numpy() for column in frame
    }
    ops, weights, times = map(columns.get, ("op", "weight", "time"))
    return EventBatch(columns["source"], columns["target"], ops, weights, times, clock, step)
