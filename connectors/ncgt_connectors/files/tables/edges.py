"""Any table as chunks of checked edges: `source`, `target`, and whichever other roles it has."""

import dataclasses
from collections.abc import Callable, Collection, Iterator
from itertools import chain

import polars as pl

from ncgt_connectors.files.formats.matrices import labelled_table
from ncgt_connectors.files.options import ReadOptions
from ncgt_connectors.files.tables import checks, values
from ncgt_connectors.files.tables.headers import two_kinds
from ncgt_connectors.files.tables.layout import find_layout
from ncgt_connectors.files.tables.matrix import Matrix, matrix_likeness
from ncgt_connectors.files.tables.stated import stated_layout
from ncgt_connectors.files.tables.table import (
    PLACE,
    SKIP,
    BadValueError,
    Origin,
    Table,
    as_text,
    quoted,
    require,
)
from ncgt_connectors.files.tables.times import TimeReader
from ncgt_connectors.files.tables.timesets import explode
from ncgt_stream.batch import ADD, REMOVE
from ncgt_stream.words import plural

_SAMPLE_IDS = 10_000
"""How many ASCII ids of a chunk are searched for look-alikes."""


class EdgeReader:
    """Reads one origin, once. `like` is the reader of an earlier file of the same history.

    Unless the result is `timed`, a doubt about the columns of times does not stop it.
    """

    def __init__(
        self, origin: Origin, options: ReadOptions, like: "EdgeReader | None" = None, *, timed: bool = True
    ) -> None:
        self._reopen: Callable[[], Table] = lambda: origin.table(options, like.table if like else None)
        table = self._reopen()
        guessed = options.columns is None and options.input_format is None and table.roles is None
        is_like = like and not like.is_empty and like._shape == (table.header, table.width)
        self._shape: tuple[list[str] | None, int] | None = table.header, table.width
        if options.input_format == "matrix" or (
            guessed and not is_like and matrix_likeness(table) is Matrix.YES
        ):
            table, self._shape = labelled_table(table, options), None
        self.table: Table = table
        self.is_empty: bool = table.first.is_empty()
        self.layout: list[str]
        if options.columns is not None:
            self.layout = stated_layout(table, options.columns)
        else:
            self.layout = list(
                table.roles or (like.layout if like and is_like else find_layout(table, timed))
            )
        self.times: TimeReader | None = like.times if like and like.layout == self.layout else None
        self.rows = 0
        self.self_loops = 0
        self._options = options
        if table.time_zone and options.time_zone == "UTC":
            self._options = dataclasses.replace(options, time_zone=table.time_zone)
        self._decimal = options.decimal
        self._is_text = table.separator is not None
        self._numbers = self._is_text and self._is_numbered()
        self._checks = [] if options.columns else checks.skipped_columns(table, list(self.layout))
        if self._numbers and not (table.header or table.roles) and options.header is None:
            self._checks.append(checks.FirstRow(table))
        stated = like.bipartite if like and is_like and like.bipartite else options.bipartite
        self.bipartite: bool = self._has_two_sides(first=not is_like) if stated is None else stated
        if self.bipartite:
            table.notes.append("the graph is bipartite, so ids of the two sides begin with L and R")

    def ignore(self, roles: Collection[str]) -> None:
        self.layout = [SKIP if role in roles else role for role in self.layout]

    def describe(self) -> str:
        """The format and the layout that were taken."""
        header = self.table.header
        parts = []
        for index, role in enumerate(self.layout):
            details = [quoted(header[index])] if header and index < len(header) else []
            details = [name for name in details if name.lower() not in (repr(role), "''")]
            if role in ("time", "start", "timeset") and self.times:
                details.append(self.times.describe())
            if role == "weight" and self._decimal == ",":
                details.append("decimal comma")
            parts.append(f"{role} ({', '.join(details)})" if details else role)
        if parts[12:] and set(self.layout[12:]) == {SKIP}:
            parts[12:] = [f"and {len(parts) - 12:,} more skipped"]
        heading = "" if not self._is_text else " with no header" if header is None else " with a header"
        return f"{self.table.kind}{heading}; columns {', '.join(parts)}"

    def chunks(self) -> Iterator[pl.DataFrame]:
        """Ids are Int64 in a chunk where all are integers, and text in the others."""
        for chunk in chain([self.table.first], self.table.rest):
            if chunk.is_empty():
                continue
            chunk = self._without_headers(chunk)
            self.rows += chunk.height
            try:
                chunk = self._without_zeros(chunk)
                edges = self._convert(chunk)
            except BadValueError as error:
                self.table.refuse(chunk[PLACE][error.index], error.cause)
            loops = edges["source"] == edges["target"]
            if "op" in edges.columns:
                loops &= edges["op"].is_in([ADD, REMOVE])
            for check in self._checks:
                check.see(chunk, edges)
            self.self_loops += int(loops.sum())
            yield edges.filter(~loops) if self._options.drop_self_loops else edges
        for check in self._checks:
            check.finish(self.rows)
        self.table.first = self.table.first.clear()

    def _is_numbered(self) -> bool:
        ends = (self._column(self.table.first, role).head(1000) for role in ("source", "target"))
        return not self.is_empty and all(map(values.holds_numbers, ends))

    def _has_two_sides(self, *, first: bool) -> bool:
        """Users and movies are each numbered from 1, and only their header hints that user 1 is no movie."""
        table, ends = self.table, ("source", "target")
        if table.header and not table.roles and not self.is_empty:
            titles = [table.header[self.layout.index(end)] for end in ends]
            if (kinds := two_kinds(*titles)) and self._is_numbered():
                source, target = (as_text(self._column(table.first, end)) for end in ends)
                if first and kinds == 2 and source.is_in(target.implode()).any():
                    return True
                self._checks.append(checks.SharedNumbers(table.name, titles))
        return table.is_bipartite

    def _column(self, chunk: pl.DataFrame, role: str) -> pl.Series:
        return self._columns(chunk, role)[0]

    def _columns(self, chunk: pl.DataFrame, role: str) -> list[pl.Series]:
        return [chunk[str(index)] for index, taken in enumerate(self.layout) if taken == role]

    def _without_headers(self, chunk: pl.DataFrame) -> pl.DataFrame:
        """Files that were joined end to end repeat their header."""
        header = self.table.header
        if header is None or not self._is_text:
            return chunk
        source, target = (self.layout.index(role) for role in ("source", "target"))
        repeats = chunk[str(target)].str.contains(header[target], literal=True).fill_null(False)
        if not repeats.any():
            return chunk
        for index in (source, target):
            repeats &= as_text(chunk[str(index)]).str.strip_prefix("\ufeff") == header[index]
        if repeats.any():
            self.table.notes.append(f"skipped {plural(int(repeats.sum()), 'repeat')} of the header")
        return chunk.filter(~repeats)

    def _without_zeros(self, chunk: pl.DataFrame) -> pl.DataFrame:
        if not self._options.drop_zeros or "weight" not in self.layout:
            return chunk
        zeros = as_text(self._column(chunk, "weight")).str.contains(
            r"^-?(?:0+[.,]?0*|[.,]0+)(?:[eE][-+]?\d+)?$"
        )
        if "op" in self.layout:  # The weight of a removal need not mean anything.
            zeros &= values.read_ops(self._column(chunk, "op"), optional=self.table.sparse) == ADD
        self.table.notes += ["left out the rows of weight 0"] * zeros.any()
        return chunk.filter(~zeros)

    def _convert(self, chunk: pl.DataFrame) -> pl.DataFrame:
        layout, columns = self.layout, {}
        source, target = self._column(chunk, "source"), self._column(chunk, "target")
        optional: pl.Series | bool = self.table.sparse
        if "op" in layout:
            ops = columns["op"] = values.read_ops(self._column(chunk, "op"), optional=self.table.sparse)
            optional = (ops != ADD) | optional
            if (of_nodes := ~ops.is_in([ADD, REMOVE])).any():
                if "node" in (header := self.table.header or []):
                    source = as_text(source.fill_null(chunk[str(header.index("node"))]))
                target = as_text(source).zip_with(of_nodes, as_text(target))
        columns["source"], columns["target"] = self._read_ends(source, target)
        if "weight" in layout:
            weights = self._column(chunk, "weight")
            self._decimal = self._decimal or values.detect_decimal(weights, self.table.separator)
            columns["weight"] = values.read_weights(
                weights, self._decimal or ".", optional, self._weightless()
            )
        elif self.table.repeats_add_up:
            columns["weight"] = pl.ones(chunk.height, eager=True)
        if "time" in layout:
            columns["time"] = self._read_times(chunk)
        if "step" in layout:
            parts = [as_text(part) for part in self._columns(chunk, "step")]
            for part in parts:
                require(part != "", part, "the step is empty")
            columns["step"] = parts[0] if len(parts) == 1 else parts[0] + "-" + parts[1]
        edges = pl.DataFrame(columns)
        return self._with_intervals(edges, chunk) if {"start", "timeset"} & set(layout) else edges

    def _weightless(self) -> str:
        layout = ",".join(SKIP if role == "weight" else role for role in self.layout)
        return f"To read the edges without weights, pass --columns {layout}"

    def _read_ends(self, source: pl.Series, target: pl.Series) -> tuple[pl.Series, pl.Series]:
        source = values.read_ids(source, "source", numbers=self._numbers, trim=self._is_text)
        target = values.read_ids(target, "target", numbers=self._numbers, trim=self._is_text)
        if self.bipartite and not self.table.sides_apart:
            return "L" + source.cast(pl.String), "R" + target.cast(pl.String)
        if source.dtype == target.dtype == pl.Int64:
            return source, target
        source, target = source.cast(pl.String), target.cast(pl.String)
        if self._numbers:
            cause = "{} looks like a header or a total among numbered nodes, not like an edge"
            stray = values.TOTAL + r"|^(?:source|src|from\w*|node_?[1a]|-+):?$"
            require(~source.str.contains(stray), source, cause)
        self._note_odd_ids(pl.concat([source, target]))
        return source, target

    def _note_odd_ids(self, ids: pl.Series) -> None:
        """Ids are kept exactly, but some are likelier to be a slip than a node."""
        notes = self.table.notes
        if self._numbers:
            for odd in ids.filter(ids.str.contains("[^0-9-]")).head(1):
                notes.append(f"{quoted(odd)} is text among numbered nodes, and counts as a node")
        else:
            foreign = ids.filter(ids.str.len_bytes() != ids.str.len_chars())
            sample = ids.gather_every(1 + len(ids) // _SAMPLE_IDS)
            names = pl.concat([sample, foreign]).unique(maintain_order=True)
            looks = names.str.normalize("NFKC").str.to_lowercase().str.strip_chars(" .")
            for look in looks.filter(looks.is_duplicated()).head(1):
                one, other = map(quoted, names.filter(looks == look).head(2))
                notes.append(f"{one} and {other} look alike but are spelt differently, so they are two nodes")

    def _read_times(self, chunk: pl.DataFrame) -> pl.Series:
        parts = self._columns(chunk, "time")
        if len(parts) == 2:
            date, clock = sorted(map(as_text, parts), key=lambda part: part.str.contains(":").any())
            parts = [date + " " + clock]
        return self._time_reader(parts[0], "time").read(parts[0])

    def _time_reader(self, sample: pl.Series, role: str) -> TimeReader:
        def whole() -> Iterator[pl.Series]:
            table = self._reopen()
            for chunk in chain([table.first], table.rest):
                yield from chain(*(self._columns(chunk, each) for each in ("time", "start", "end")))

        if self.times is None:
            title = self.table.header[self.layout.index(role)] if self.table.header else ""
            self.times = TimeReader(sample, title, self._options, whole)
        self.times.whole = whole
        return self.times

    def _with_intervals(self, edges: pl.DataFrame, chunk: pl.DataFrame) -> pl.DataFrame:
        """A row for each interval, with a `start` and an `end` that are null where they are open."""
        role = "timeset" if "timeset" in self.layout else "start"
        if role == "timeset":
            rows, start, end = explode(as_text(self._column(chunk, role)))
        else:
            rows = pl.int_range(chunk.height, eager=True)
            start, end = self._column(chunk, "start"), self._column(chunk, "end")
        bounds = pl.concat([start, end] if start.dtype == end.dtype else [as_text(start), as_text(end)])
        known = (~as_text(bounds).str.contains(values.OPEN)).arg_true()
        times = bounds[known]
        if not times.dtype.is_temporal():  # Beside a missing year, pandas writes the others as 1999.0.
            times = as_text(times).str.replace(r"^(\d+)\.0$", "$1")
        seconds = pl.repeat(None, len(bounds), dtype=pl.Float64, eager=True)
        try:
            if len(known):
                seconds = seconds.scatter(known, self._time_reader(times, role).read(times))
            first, last = seconds[: len(rows)], seconds[len(rows) :]
            known = pl.int_range(len(rows), eager=True)
            require((first <= last).fill_null(True), end, "the end {} lies before the start")
        except BadValueError as error:
            raise BadValueError(rows[known[error.index] % len(rows)], error.cause) from None
        return edges[rows].with_columns(start=first, end=last)


def concat(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """Join chunks of edges. If any has text ids, all get them."""
    if not frames:
        return pl.DataFrame(schema={"source": pl.Int64, "target": pl.Int64})
    return pl.concat(frames, how="vertical_relaxed")
