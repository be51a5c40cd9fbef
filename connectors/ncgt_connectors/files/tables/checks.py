"""What the top of a table decided, checked against all of its rows."""

from typing import cast

import polars as pl

from ncgt_connectors.files.tables.columns import Column
from ncgt_connectors.files.tables.headers import ENDED, plain, says
from ncgt_connectors.files.tables.roles import FEW, UNSET, ask, ended_doubt, holds_ops
from ncgt_connectors.files.tables.table import PLACE, SKIP, Table, as_text, quoted
from ncgt_connectors.files.tables.values import canonical_integers
from ncgt_stream.errors import UserError


class Check:
    def see(self, rows: pl.DataFrame, edges: pl.DataFrame) -> None:
        """A chunk of the table, and the edges that it gave."""

    def finish(self, rows: int) -> None:
        """After the last chunk."""


class SkippedColumn(Check):
    """A column that was given no role must not turn out to end ties."""

    def __init__(self, table: Table, layout: list[str], column: Column) -> None:
        self._table, self._layout, self._column = table, layout, column
        self._values: set[str] = set()

    def see(self, rows: pl.DataFrame, edges: pl.DataFrame) -> None:
        if len(self._values) >= FEW:
            return
        index, name = self._column.index, self._column.name
        self._values |= set(as_text(rows[str(index)].unique().head(2 * FEW)))
        if ENDED.fullmatch(plain(name)) and self._values - UNSET:
            ask(self._table, ended_doubt(name), f"--columns {','.join(self._layout)}")
        if "op" not in self._layout and holds_ops(name if self._table.header else None, self._values):
            advice = _advice(self._layout, self._column, "op")
            ask(self._table, f"further down, column {index + 1} removes ties", advice)


def _advice(layout: list[str], column: Column, role: str) -> str:
    return "--columns " + ",".join(role if at == column.index else old for at, old in enumerate(layout))


def skipped_columns(table: Table, layout: list[str]) -> list[Check]:
    """Says which skipped columns could be a weight or an end, and watches those with few values so far."""
    columns = [
        Column(table, index) for index, role in enumerate(layout[: min(table.width, 50)]) if role == SKIP
    ]
    for column in columns if "weight" not in layout else ():
        measures = len(column.distinct) > 1 and column.is_number and (column.numbers >= 0).all()
        if measures and not (column.counts_rows or column.is_time or column.is_years) and column.name:
            has_zeros = (column.numbers == 0).any()
            advice = f"--columns weight={column.name}" + " --drop-zeros" * has_zeros
            if has_zeros and _lists_all_pairs(table, layout):
                ask(
                    table,
                    f"it lists every pair, and {quoted(column.name)} seems to tell which are tied",
                    advice,
                )
            table.notes.append(
                f"skipped {quoted(column.name)}, which could be a weight: {advice} makes it one"
            )
            break
    for column in columns if "time" in layout else ():
        if says(column.name, "end") and (column.is_time or column.is_years):
            advice = _advice(layout, column, "end")
            table.notes.append(
                f"skipped {quoted(column.name)}, which could end the ties: {advice} makes it do so"
            )
    watched = [column for column in columns if len(column.distinct) < FEW] if table.roles is None else []
    return [SkippedColumn(table, layout, column) for column in watched]


def _lists_all_pairs(table: Table, layout: list[str]) -> bool:
    """As a matrix does that was melted into rows. Without its values it would be one clique."""
    ends = table.first.select(str(layout.index(end)) for end in ("source", "target"))
    nodes = pl.concat(list(map(as_text, ends))).n_unique()
    pairs = nodes * (nodes - 1)
    return nodes > 4 and ends.height in (pairs, pairs + nodes, pairs // 2) and not ends.is_duplicated().any()


class SharedNumbers(Check):
    """Whether sources and targets are two kinds of thing matters only if a number comes up among both."""

    def __init__(self, name: str, titles: list[str]) -> None:
        self._name, self._titles = name, titles
        self._seen = [pl.Series(dtype=pl.String)] * 2

    def see(self, rows: pl.DataFrame, edges: pl.DataFrame) -> None:
        ends = (edges[end].unique().cast(pl.String) for end in ("source", "target"))
        self._seen = [pl.concat(parts).unique() for parts in zip(self._seen, ends, strict=True)]
        if self._seen[0].is_in(self._seen[1].implode()).any():
            raise UserError(
                f"{self._name}: {' and '.join(map(quoted, self._titles))} could be two kinds of thing, and "
                "both are numbered. Pass --bipartite to keep them apart (as L1 and R1), or "
                "--no-bipartite if the same number in both is one node"
            )


class FirstRow(Check):
    """A first row of numbers may be the sizes of the graph, or the numbers that pandas gives to columns."""

    def __init__(self, table: Table) -> None:
        row = tuple(canonical_integers(cell)[0] for cell in table.first.head(1).drop(PLACE))
        self._table, self._line = table, table.first[PLACE][0]
        self._unmet = {0, 1} if row == tuple(range(len(row))) else set()
        self._sizes = row if len(row) == 2 and all(row) and row[1] >= 5 else None
        self._largest, self._first = 0, True

    def see(self, rows: pl.DataFrame, edges: pl.DataFrame) -> None:
        if self._sizes or self._unmet:
            below, self._first = edges.slice(self._first), False
            nodes = pl.concat([below["source"], below["target"]]).cast(pl.Int64, strict=False)
            self._largest = max(self._largest, cast(int, nodes.max() or 0))
            self._unmet = {node for node in self._unmet if node not in nodes}

    def finish(self, rows: int) -> None:
        sizes, how = self._sizes, "Pass --header to skip it, or --no-header if it is an edge"
        if sizes and sizes[0] - self._largest in (0, 1) and sizes[1] == rows - 1:
            told = f"{sizes[0]} and {sizes[1]} are the numbers of nodes and edges below"
            self._table.refuse(self._line, f"{told}, so this looks like a line of sizes. {how}")
        if len(self._unmet) == 2 and rows > 5:
            told = "neither 0 nor 1 comes up again"
            self._table.refuse(self._line, f"{told}, so this looks like the header that pandas writes. {how}")
        if 0 in self._unmet and self._table.separator == ",":
            self._table.notes.append("the first row, 0,1, is an edge; if pandas wrote it, pass --header")
