"""Files that give nodes their communities: a table of the two, or one community a line."""

import dataclasses
import os
import re
from contextlib import ExitStack
from typing import Any

import polars as pl

from ncgt_connectors.files.formats.catalogue import FileOrigin
from ncgt_connectors.files.formats.dialect import split
from ncgt_connectors.files.formats.header_row import MAX_TITLE_ROWS
from ncgt_connectors.files.formats.objects import InMemory
from ncgt_connectors.files.inputs.file import File
from ncgt_connectors.files.inputs.locate import locate
from ncgt_connectors.files.options import ReadOptions
from ncgt_connectors.files.tables.headers import plain
from ncgt_connectors.files.tables.table import CELL_ERROR, PLACE, Origin, as_text, quoted
from ncgt_connectors.files.tables.values import OPEN, canonical_integers
from ncgt_stream.batch import Node
from ncgt_stream.errors import UserError

_NODE_NAMES = ("node", "nodeid", "id", "vertex", "name", "user", "userid")
_LABEL_NAMES = "community communityid modularityclass cluster class group truth department label".split()  # noqa: SIM905


def read_membership(path: str | os.PathLike[str], encoding: str = "utf-8") -> dict[Node, int | str]:
    """Each node's one community, as `Engine.adopt` takes it. Text that spells an integer is that integer."""
    with ExitStack() as cleanup:
        file, *more = locate(path, cleanup, edges=False).files.values()
        if more:
            raise UserError(
                f"{os.fspath(path)} holds {len(more) + 1:,} files. Name the one with the communities"
            )
        return _partition(read_labels(file, ReadOptions(encoding=encoding)), file.name)


def membership_of(frame: Any, name: str) -> dict[Node, int | str]:
    """The same of a data frame."""
    labels = _label_table(InMemory(name, frame), ReadOptions())
    return _partition(labels.unique(maintain_order=True), name)


def _partition(labels: pl.DataFrame, name: str) -> dict[Node, int | str]:
    for node in labels.filter(pl.col("node").is_duplicated())["node"].head(1):
        raise UserError(f"{name} puts {quoted(node)} in several communities, and a partition has it in one")

    def typed(text: pl.Series) -> list[int | str]:
        return [
            word if number is None else number
            for word, number in zip(text, canonical_integers(text), strict=True)
        ]

    return dict(zip(typed(labels["node"]), typed(labels["label"]), strict=True))


def read_labels(file: File, options: ReadOptions) -> pl.DataFrame:
    """`node` and `label`, from a table of the two or from a list of one community a line."""
    labels = _community_lines(file, options)
    if labels is None:
        labels = _label_table(FileOrigin(file), options)
    if labels.is_empty():
        raise UserError(f"{file.name} holds no communities")
    return labels.unique(maintain_order=True)


def _community_lines(file: File, options: ReadOptions) -> pl.DataFrame | None:
    if file.read(4) in (b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):  # Parquet or a workbook.
        return None
    lines = [line for _, text in file.pieces(options.encoding) for line in text.split("\n")]
    lines = [line for line in lines if line.strip() and not re.match(r"\s*[#%](?!\w)", line)]
    counts = {mark: sum(mark in line for line in lines[:100]) for mark in "\t;,"}
    separator = next((mark for mark, count in counts.items() if 2 * count > len(lines[:100])), " ")
    top = [split(line, separator) for line in lines[:1000]]
    if not re.search(r"(?i)\.(?:cmty|comm)\b", file.name):
        cells = [cell for row in top for cell in row if cell]
        widths = {len(row) for row in top[3:] or top}
        has_header = any(plain(cell) in _LABEL_NAMES for row in top[:5] for cell in row[1:])
        if has_header or widths <= {2} or (len(widths) == 1 and len(set(cells)) < len(cells)):
            return None
    rows = [(node, str(n)) for n, line in enumerate(lines) for node in split(line, separator) if node]
    return pl.DataFrame(rows, schema={"node": pl.String, "label": pl.String}, orient="row")


def _label_table(origin: Origin, options: ReadOptions) -> pl.DataFrame:
    options = dataclasses.replace(options, header=False, comments=False, input_format="table")
    table = origin.table(options)
    rows = pl.concat([table.first, *table.rest]).drop(PLACE)
    if rows.width < 2:
        raise UserError(f"{origin.name} needs two columns, a node and its label, or one community a line")
    names = list(map(plain, table.header or ()))
    for index, row in enumerate(rows.head(0 if names else MAX_TITLE_ROWS).iter_rows()):
        cells = [plain(cell or "") for cell in row]
        is_alone = (
            not index and rows[:, -1].eq_missing(row[-1] or "").sum() == 1
        )  # No other row has its label.
        names_nodes, names_labels = (
            not set(cells).isdisjoint(known) for known in (_NODE_NAMES, _LABEL_NAMES)
        )
        if (names_labels and (names_nodes or not index)) or (names_nodes and is_alone):
            names, rows = cells, rows[index + 1 :]
            break
    label = next((names.index(name) for name in _LABEL_NAMES if name in names), None)
    node = next((names.index(name) for name in _NODE_NAMES if name in names), int(label == 0))
    labels = pl.DataFrame(
        {
            "node": as_text(rows[:, node]).str.replace(r"^'([=+\-@])", "$1"),  # As our own CSV guards ids.
            "label": as_text(rows[:, int(node == 0) if label is None else label]),
        }
    ).filter(pl.all_horizontal(pl.all() != ""))
    return _numbered(labels, has_header=bool(names))


def _numbered(labels: pl.DataFrame, *, has_header: bool) -> pl.DataFrame:
    """Among numbered communities, 7.0 is 7, NA is none, and a word in the first row is a header."""
    text = labels["label"]
    numbers = text.cast(pl.Float64, strict=False).fill_nan(None)
    first = pl.int_range(len(text), eager=True) == (-1 if has_header or len(text) < 3 else 0)
    absent = text.str.contains(f"{OPEN}|^{CELL_ERROR}$") | (first & numbers.is_null())
    if not (absent | (numbers % 1 == 0)).all(ignore_nulls=False) or absent.all():
        return labels
    whole = numbers.cast(pl.Int64, strict=False).cast(pl.String).zip_with(text.str.contains("[.eE]"), text)
    return labels.with_columns(label=whole.fill_null(text)).filter(~absent)
