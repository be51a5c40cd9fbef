"""Rows and columns as any format yields them, before anyone knows what the columns mean."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NoReturn, Protocol

import polars as pl

from ncgt_connectors.files.options import ReadOptions
from ncgt_stream.errors import UserError

PLACE = "place"
"""The column that holds each row's line or row number. The others are named "0", "1" and so on."""

SKIP = "_"
"""The role of a column that is not used."""

CHUNK_ROWS = 1 << 18
MAX_COLUMNS = 20_000

NOT_PLAIN = "(a list, object or boolean)"
"""Stands for a value that no role can use, in a column that may well be skipped."""

CELL_ERROR = r"#(?:N/A|(?:DIV/0|NULL|NUM|REF|VALUE)!|NAME\?)"
"""What a spreadsheet writes for a formula that failed."""


@dataclass
class Table:
    name: str
    kind: str
    """The format, in words."""
    header: list[str] | None
    first: pl.DataFrame
    """The first chunk of rows, from which the layout is judged."""
    rest: Iterator[pl.DataFrame] = field(default_factory=lambda: iter(()))
    unit: str = "row"
    separator: str | None = None
    roles: list[str] | None = None
    """The role of each column, if the format settles it."""
    is_bipartite: bool = False
    """Whether the format says that sources and targets are numbered apart."""
    sides_apart: bool = False
    """Whether the ids already have any prefixes that `--bipartite` asks for."""
    repeats_add_up: bool = False
    """Whether the rows are those of a multigraph, so that each weighs 1 if it has no weight."""
    time_zone: str | None = None
    """The zone of the times that name none, if the file gives it."""
    sparse: bool = False
    """Whether a row may leave out its weight and its operation."""
    lone_nodes: pl.Series | None = None
    """Nodes without edges, in formats that list nodes."""
    notes: list[str] = field(default_factory=list)

    @property
    def width(self) -> int:
        return self.first.width - 1

    def refuse(self, place: int, cause: str) -> NoReturn:
        raise UserError(f"{self.name}, {self.unit} {place}: {cause}")


class Origin(Protocol):
    """Something that holds one table: a file, or an object in memory."""

    @property
    def name(self) -> str: ...

    def table(self, options: ReadOptions, like: Table | None = None) -> Table:
        """Open it. `like` is an earlier table of the same history, which settles what is unclear here."""
        ...


class BadValueError(Exception):
    """A value at `index` of a chunk was refused. Whoever knows the chunk's lines makes it a `UserError`."""

    def __init__(self, index: int, cause: str) -> None:
        self.index = index
        self.cause = cause


def require(valid: pl.Series, values: pl.Series, cause: str) -> None:
    """Refuse the first of `values` that is not `valid`. It is quoted in place of the {} in `cause`."""
    valid = valid.fill_null(False)
    if not valid.all():
        index = int((~valid).arg_true()[0])
        raise BadValueError(index, cause.replace("{}", quoted(values[index]), 1))


def quoted(value: object) -> str:
    """A user's value, short and harmless enough for a terminal."""
    text = "" if value is None else str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def numbered(frame: pl.DataFrame, start: int) -> pl.DataFrame:
    """The frame as a chunk of a table, whose first row has the number `start`."""
    places = pl.int_range(start, start + frame.height, eager=True).alias(PLACE)
    return pl.DataFrame([column.alias(str(index)) for index, column in enumerate(frame)] + [places])


def frame_table(name: str, kind: str, frame: pl.DataFrame, places: pl.Series | None = None) -> Table:
    rows = numbered(frame, 1) if places is None else numbered(frame, 1).with_columns(places)
    chunks = rows.iter_slices(CHUNK_ROWS)
    return Table(name, kind, frame.columns, next(chunks, rows), chunks)


def as_text(column: pl.Series) -> pl.Series:
    """The column as trimmed text."""
    if column.dtype == pl.Duration:
        column = column.dt.total_microseconds() / 1e6
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Boolean):
        return pl.repeat(NOT_PLAIN, len(column), eager=True).alias(column.name)
    return column.cast(pl.String).str.strip_chars().fill_null("")
