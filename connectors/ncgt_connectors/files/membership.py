"""Files that give nodes their communities: a table of the two, or one community a line."""

import dataclasses
import os
import re
from contextlib import ExitStack

import polars as pl

from ncgt_connectors.files.formats.catalogue import FileOrigin
from ncgt_connectors.files.formats.dialect import MAX_TITLE_ROWS, split
from ncgt_connectors.files.inputs.file import File
from ncgt_connectors.files.inputs.locate import locate
from ncgt_connectors.files.options import ReadOptions
from ncgt_connectors.files.tables.headers import plain
from ncgt_connectors.files.tables.table import PLACE, as_text, quoted
from ncgt_connectors.files.tables.values import canonical_integers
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
        labels = read_labels(file, ReadOptions(encoding=encoding))
    for node in labels.filter(pl.col("node").is_duplicated())["node"].head(1):
        raise UserError(
            f"{file.name} puts {quoted(node)} in several communities, and a partition has it in one"
        )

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
        labels = _label_table(file, options)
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


def _label_table(file: File, options: ReadOptions) -> pl.DataFrame:
    table = FileOrigin(file).table(
        dataclasses.replace(options, header=False, comments=False, input_format="table")
    )
    rows = pl.concat([table.first, *table.rest]).drop(PLACE)
    if rows.width < 2:
        raise UserError(f"{file.name} needs two columns, a node and its label, or one community a line")
    top = [[plain(str(cell or "")) for cell in row] for row in rows.head(MAX_TITLE_ROWS).iter_rows()]
    named = (
        at
        for at, row in enumerate(top)
        if set(row) & set(_LABEL_NAMES) and (not at or set(row) & set(_NODE_NAMES))
    )
    header = None if table.header else next(named, None)
    names = list(map(plain, table.header or ())) if header is None else top[header]
    rows = rows[0 if header is None else header + 1 :]
    node = next((names.index(name) for name in _NODE_NAMES if name in names), 0)
    label = next((names.index(name) for name in _LABEL_NAMES if name in names), int(node == 0))
    node = node if node != label else int(label == 0)
    labels = pl.DataFrame({"node": as_text(rows[:, node]), "label": as_text(rows[:, label])})
    labels = labels.filter(pl.col("label") != "")
    labels = labels.with_columns(pl.col("label").str.replace(r"^(-?\d+)\.0$", "$1"))  # As pandas writes them.
    if (
        header is None
        and labels.height > 2
        and canonical_integers(labels["label"]).is_null().arg_true().to_list() == [0]
    ):
        labels = labels[1:]  # A word above numbers is a header too.
    unguarded = pl.col("node").str.replace(r"^'([=+\-@])", "$1")  # As our own CSV output spells such ids.
    return labels.with_columns(unguarded)
