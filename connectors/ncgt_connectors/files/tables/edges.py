"""Any table as chunks of checked edges: `source`, `target`, and whichever other roles it has."""

from collections.abc import Collection, Iterator
from itertools import chain
from typing import NoReturn, cast

import polars as pl

from ncgt_connectors.files.options import ReadOptions
from ncgt_connectors.files.tables import values
from ncgt_connectors.files.tables.headers import could_differ_in_kind
from ncgt_connectors.files.tables.layout import SKIP, Layout, find_layout
from ncgt_connectors.files.tables.table import PLACE, BadValueError, Origin, Table, as_text, quoted, require
from ncgt_connectors.files.tables.times import TimeReader
from ncgt_stream.batch import ADD, REMOVE
from ncgt_stream.errors import UserError
from ncgt_stream.words import plural

_SAMPLE_IDS = 10_000
"""How many ASCII ids of a chunk are searched for look-alikes."""


class EdgeReader:
    """Reads one origin, once. `like` is the reader of an earlier file of the same history."""

    def __init__(self, origin: Origin, options: ReadOptions, like: "EdgeReader | None" = None) -> None:
        self.table: Table = origin.table(options, like.table if like else None)
        table = self.table
        self.is_empty: bool = table.first.is_empty()
        self.layout: Layout
        if (
            like
            and not like.is_empty
            and (like.table.header, like.table.width) == (table.header, table.width)
        ):
            self.layout = list(like.layout)
        else:
            self.layout = find_layout(table, options.columns)
        self.times: TimeReader | None = like.times if like and like.layout == self.layout else None
        self.rows = 0
        self.self_loops = 0
        self._options = options
        self._decimal = options.decimal
        self._is_text = table.separator is not None
        self._numbers = self._is_text and self._is_numbered()
        self._bipartite = self._has_two_sides() if options.bipartite is None else options.bipartite
        if self._bipartite:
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
            if role == "time" and self.times:
                details.append(self.times.describe())
            if role == "weight" and self._decimal == ",":
                details.append("decimal comma")
            parts.append(f"{role} ({', '.join(details)})" if details else role)
        heading = "" if not self._is_text else " with no header" if header is None else " with a header"
        return f"{self.table.kind}{heading}; columns {', '.join(parts)}"

    def chunks(self) -> Iterator[pl.DataFrame]:
        """Ids are Int64 in a chunk where all are integers, and text in the others."""
        top = self._top_numbers()
        sizes = top if top and top[0] and top[1] >= 5 else None  # Some tools begin with nodes and edges.
        unmet = {0, 1} if top == (0, 1) else set()  # Pandas begins with the numbers of its columns.
        largest = 0
        for chunk in chain([self.table.first], self.table.rest):
            if chunk.is_empty():
                continue
            chunk = self._without_headers(chunk)
            try:
                edges = self._convert(chunk)
            except BadValueError as error:
                self.table.refuse(chunk[PLACE][error.index], error.cause)
            loops = edges["source"] == edges["target"]
            if "op" in edges.columns:
                loops &= edges["op"].is_in([ADD, REMOVE])
            if sizes or unmet:
                below = edges.slice(0 if self.rows else 1)
                nodes = pl.concat([below["source"], below["target"]]).cast(pl.Int64, strict=False)
                largest = max(largest, cast(int, nodes.max() or 0))
                unmet = {node for node in unmet if node not in nodes}
            self.rows += edges.height
            self.self_loops += int(loops.sum())
            yield edges.filter(~loops) if self._options.drop_self_loops else edges
        if sizes and sizes[0] - largest in (0, 1) and sizes[1] == self.rows - 1:
            self._doubt_top(
                f"{sizes[0]} and {sizes[1]} are the numbers of nodes and edges below", "a line of sizes"
            )
        if len(unmet) == 2 and self.rows > 5:
            self._doubt_top("neither 0 nor 1 comes up again", "the header that pandas writes")
        if 0 in unmet and self.table.separator == ",":
            self.table.notes.append("the first row, 0,1, is an edge; if pandas wrote it, pass --header")
        self.table.first = self.table.first.clear()

    def _is_numbered(self) -> bool:
        ends = (self._column(self.table.first, role).head(1000) for role in ("source", "target"))
        return not self.is_empty and all(map(values.holds_numbers, ends))

    def _has_two_sides(self) -> bool:
        """Users and movies are each numbered from 1, and only their header hints that user 1 is no movie."""
        table = self.table
        if table.header and self._is_numbered():
            source, target = (table.header[self.layout.index(role)] for role in ("source", "target"))
            if could_differ_in_kind(source, target):
                raise UserError(
                    f"{table.name}: {quoted(source)} and {quoted(target)} could be two kinds of thing, and "
                    "both are numbered. Pass --bipartite to keep them apart (as L1 and R1), or "
                    "--no-bipartite if the same number in both is one node"
                )
        return "bip" in table.konect

    def _top_numbers(self) -> tuple[int, ...] | None:
        """The first row's two numbers, if only the rows below can tell whether they are an edge."""
        table = self.table
        if not self._numbers or table.header or table.konect or self._options.header is not None:
            return None
        row = tuple(values.canonical_integers(cell)[0] for cell in table.first.head(1).drop(PLACE))
        return row[:2] if row == tuple(range(len(row))) or (len(row) == 2 and None not in row) else None

    def _doubt_top(self, evidence: str, likeness: str) -> NoReturn:
        self.table.refuse(
            self.table.first[PLACE][0],
            f"{evidence}, so this looks like {likeness}. "
            "Pass --header to skip it, or --no-header if it is an edge",
        )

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
            columns["weight"] = values.read_weights(weights, self._decimal, optional)
        if "time" in layout:
            columns["time"] = self._read_times(chunk)
        if "step" in layout:
            parts = [as_text(part) for part in self._columns(chunk, "step")]
            for part in parts:
                require(part != "", part, "the step is empty")
            columns["step"] = parts[0] if len(parts) == 1 else parts[0] + "-" + parts[1]
        return pl.DataFrame(columns)

    def _read_ends(self, source: pl.Series, target: pl.Series) -> tuple[pl.Series, pl.Series]:
        source = values.read_ids(source, "source", numbers=self._numbers, trim=self._is_text)
        target = values.read_ids(target, "target", numbers=self._numbers, trim=self._is_text)
        if self._bipartite:
            return "L" + source.cast(pl.String), "R" + target.cast(pl.String)
        if source.dtype == target.dtype == pl.Int64:
            return source, target
        source, target = source.cast(pl.String), target.cast(pl.String)
        if self._numbers:
            cause = "{} looks like a header or a total among numbered nodes, not like an edge"
            stray = r"(?i)^(?:(?:grand )?totals?|sum|source|src|from\w*|node_?[1a]|-+):?$"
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
        if self.times is None:
            title = self.table.header[self.layout.index("time")] if self.table.header else ""
            self.times = TimeReader(parts[0], title, self._options)
        return self.times.read(parts[0])


def concat(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """Join chunks of edges. If any has text ids, all get them."""
    if not frames:
        return pl.DataFrame(schema={"source": pl.Int64, "target": pl.Int64})
    return pl.concat(frames, how="vertical_relaxed")
