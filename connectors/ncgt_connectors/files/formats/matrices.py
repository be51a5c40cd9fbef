"""Matrices as edges: SciPy's, Matrix Market, and tables with a row and a column for each node.

A symmetric matrix holds each edge twice, and it counts once. A two-mode one has other nodes on its columns
than on its rows.
"""

import io
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from ncgt_connectors.files.formats.network import InvalidError, Network, check_declared, invalid
from ncgt_connectors.files.inputs.file import File
from ncgt_connectors.files.options import ReadOptions
from ncgt_connectors.files.tables import values
from ncgt_connectors.files.tables.matrix import COUNTED, label_column
from ncgt_connectors.files.tables.table import (
    PLACE,
    BadValueError,
    Table,
    as_text,
    frame_table,
    quoted,
    require,
)
from ncgt_stream.errors import UserError

_ROLES = ["source", "target", "weight"]


def _once(entries: pl.DataFrame) -> pl.DataFrame:
    """Without the entries that only mirror others, if all are mirrored."""
    mirrored = entries.select(source="target", target="source", weight="weight")
    if not entries.join(mirrored, _ROLES, how="anti").is_empty():
        return entries
    pair = pl.min_horizontal("source", "target"), pl.max_horizontal("source", "target").alias("target")
    return entries.filter(pl.struct(*pair).is_first_distinct())


def _table(name: str, kind: str, entries: pl.DataFrame, nodes: pl.Series) -> Table:
    table = frame_table(name, kind, entries.select(_ROLES), entries.get_column(PLACE, default=None))
    table.roles, table.unit, table.sides_apart = list(_ROLES), "entry", True
    table.lone_nodes = nodes.filter(~nodes.is_in(pl.concat([entries["source"], entries["target"]]).implode()))
    return table


def sparse_table(matrix: Any, name: str, kind: str, options: ReadOptions, base: int = 0) -> Table:
    """Nodes are numbered from `base`."""
    from scipy import sparse

    shape = matrix.shape
    if len(shape) != 2 or (shape[0] != shape[1] and not options.bipartite):
        raise UserError(
            f"{name}: an adjacency matrix is square, and this one has the shape {shape}. "
            "If its rows and its columns are two kinds of thing, pass --bipartite"
        )
    check_declared(max(shape), name)
    if matrix.dtype.kind == "c":
        raise UserError(f"{name}: complex numbers cannot be weights")
    rows = sparse.csr_array(matrix, dtype=np.float64, copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    entries = (rows if options.bipartite or (rows != rows.T).nnz else sparse.triu(rows)).tocoo()

    def ids(numbers: Any, side: str) -> pl.Series:
        column = pl.Series(numbers.astype(np.int64) + base)
        return side + column.cast(pl.String) if options.bipartite else column

    frame = pl.DataFrame([ids(entries.row, "L"), ids(entries.col, "R"), pl.Series(entries.data)], _ROLES)
    sides = [ids(np.arange(size), side) for size, side in zip(shape, "LR", strict=True)]
    return _table(name, kind, frame, pl.concat(sides) if options.bipartite else sides[0])


def matrix_market_table(file: File, options: ReadOptions) -> Table:
    from scipy.io import mminfo, mmread

    data = file.text(options.encoding).strip().encode() + b"\n"
    try:
        *shape, entries, _, field, _ = mminfo(io.BytesIO(data))
        check_declared(max(shape), file.name)
        if entries > len(data):
            raise InvalidError(f"it declares {entries:,} entries and is too short to hold them")
        matrix = mmread(io.BytesIO(data), spmatrix=False)
    except UserError:
        raise
    except (ValueError, OverflowError, RuntimeError) as error:
        raise InvalidError(error) from None
    table = sparse_table(matrix, file.name, "Matrix Market", options, base=1)
    if field == "pattern":
        table.header, table.roles = ["source", "target", ""], ["source", "target", "_"]
    return table


def add_entries(
    network: Network, lines: list[tuple[int, list[str]]], rows: list[str], columns: list[str]
) -> None:
    """Add a full matrix whose cells run on from line to line, as in Pajek and UCINET."""
    cells = pl.DataFrame(lines, {PLACE: pl.Int64, "cell": pl.List(pl.String)}, orient="row").explode("cell")
    if cells.height != len(rows) * len(columns):
        size = f"{len(rows):,} by {len(columns):,}"
        invalid(
            lines[-1][0] if lines else 1, f"the matrix has {cells.height:,} entries, and should be {size}"
        )
    cells = cells.with_row_index().with_columns(weight=pl.col("cell").cast(pl.Float64, strict=False))
    cells = cells.filter(pl.col("weight").ne_missing(0))
    row, column = cells["index"] // max(1, len(columns)), cells["index"] % max(1, len(columns))
    cells = cells.with_columns(
        source=pl.Series(rows, dtype=pl.String).gather(row),
        target=pl.Series(columns, dtype=pl.String).gather(column),
    )
    for line, source, target, cell in _once(cells).select(PLACE, "source", "target", "cell").iter_rows():
        network.add(line, source, target, {"weight": cell})


def _labels(
    table: Table, cells: pl.DataFrame, options: ReadOptions
) -> tuple[pl.Series, pl.Series, list[int]]:
    """The nodes of the rows and of the columns, and which columns of the table those are."""
    header, labels = table.header or [str(n + 1) for n in range(table.width)], label_column(table)
    kept = [i for i, name in enumerate(header) if name or (as_text(cells[:, i]) != "").any()]
    kept = [index for index in kept if not labels or index != labels.index]
    columns = pl.Series([header[index].strip() for index in kept], dtype=pl.String)
    if labels:
        rows = as_text(cells[:, labels.index])
    else:
        rows = (
            columns
            if cells.height == len(kept)
            else pl.int_range(1, cells.height + 1, eager=True).cast(pl.String)
        )
    for side, names in (("row", rows), ("column", columns)):
        for name in names.filter(names.is_duplicated() | (names == "")).head(1):
            raise UserError(f"{table.name}: each {side} of a matrix needs a label of its own: {quoted(name)}")
        if names.str.contains(values.TOTAL).any():
            raise UserError(f"{table.name}: a {side} of totals is no node. Delete it from the matrix")
    if options.bipartite:
        return "L" + rows, "R" + columns, kept
    if len(rows) == len(columns) and (_skeleton(rows) == _skeleton(columns)).all():
        return rows, rows, kept
    only_rows, only_columns = set(rows) - set(columns), set(columns) - set(rows)
    partly = (only_rows and only_columns) or (only_rows | only_columns and values.holds_numbers(rows))
    if options.bipartite is None and partly and len(only_rows) < len(rows):
        raise UserError(
            f"{table.name}: the rows and the columns of the matrix share some labels, but not "
            f"{quoted(min(only_rows or only_columns))}. Correct that; or pass --bipartite to keep the two "
            "apart (as L1 and R1), or --no-bipartite if the same label is one node"
        )
    return rows, columns, kept


def _skeleton(labels: pl.Series) -> pl.Series:
    """What stays of a label when it becomes a header. R writes X1 for 1, and Ann.Lee for Ann Lee."""
    return labels.str.replace(COUNTED + r"(\d)", "$1").str.replace_all(r"[\W_]", "").str.to_lowercase()


def labelled_table(table: Table, options: ReadOptions) -> Table:
    """The edges of a table that is a matrix. With no header it has no labels, and its nodes count from 1."""
    cells = pl.concat([table.first, *table.rest])
    rows, columns, kept = _labels(table, cells, options)
    if not kept or cells.is_empty():
        raise UserError(f"{table.name} has no edges")
    places, cells = cells[PLACE], cells[:, kept]
    text = pl.concat([as_text(column).alias("") for column in cells])
    filled = (~text.is_in(["", "0"])).arg_true()
    row, column = filled % len(rows), filled // len(rows)
    entries = pl.DataFrame(
        {"source": rows[row], "target": columns[column], "weight": text[filled], PLACE: places[row]}
    ).sort(PLACE, maintain_order=True)
    blank = (pl.col("source") == pl.col("target")) & ~pl.col("weight").str.contains(r"\d")
    entries = entries.filter(~blank)  # People put a dash or NA on the diagonal.
    try:
        decimal = options.decimal or values.detect_decimal(entries["weight"], table.separator) or "."
        weights = values.parse_numbers(entries["weight"], decimal)
        require(weights.is_not_null(), entries["weight"], "the entry {} is not a number")
    except BadValueError as error:
        table.refuse(entries[PLACE][error.index], error.cause)
    entries = _once(entries.with_columns(weight=weights).filter(pl.col("weight") != 0))
    modes = "a two-mode" if set(rows).isdisjoint(columns) else "an adjacency"
    nodes = pl.Series(list(dict.fromkeys(chain(rows, columns))), dtype=pl.String)
    edges = _table(table.name, f"{modes} matrix in {table.kind}", entries, nodes)
    edges.unit, edges.notes = table.unit, table.notes
    return edges
