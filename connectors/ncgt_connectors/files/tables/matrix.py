"""Whether a table is a matrix, with a row and a column for each node, rather than a list of edges."""

import re
from enum import IntEnum

import polars as pl

from ncgt_connectors.files.tables.columns import Column
from ncgt_connectors.files.tables.headers import lists_nodes, names_ends
from ncgt_connectors.files.tables.table import Table, as_text
from ncgt_connectors.files.tables.values import parse_numbers

COUNTED = r"^(?:X|V|id)"
"""What R puts before a number, to make the name of a column of it."""


class Matrix(IntEnum):
    NO = 0
    MAYBE = 1
    YES = 2


def label_column(table: Table) -> Column | None:
    """The column that labels the rows. Without one, the rows are in the order of the columns."""
    first, last = Column(table, 0), Column(table, table.width - 1)
    if table.header is None or not first.is_number:
        return first if table.header else None
    if last.distinct and not last.is_number:
        return last
    return None if first.name and table.first.height == table.width else first


def matrix_likeness(table: Table) -> Matrix:
    header, top = table.header or [], table.first.head(30)
    if table.width < 3 or top.height < 2 or names_ends(header) or lists_nodes(header):
        return Matrix.NO
    labels = label_column(table)
    if labels is None and table.first.height != table.width and table.width < 6:
        return Matrix.NO
    if labels and len(labels.distinct) < len(labels.text):
        return Matrix.NO
    if labels and not labels.is_number:
        listed = {label.casefold() for label in labels.distinct} & {name.casefold() for name in header}
        if 2 * len(listed) > len(labels.distinct):
            return Matrix.YES
    indices = [index for index in range(min(table.width, 200)) if not labels or index != labels.index]
    cells = pl.concat([as_text(top[:, index]).alias("") for index in indices])
    numbers = parse_numbers(cells, ".").fill_null(parse_numbers(cells, ","))
    gaps = numbers.eq_missing(0) | cells.is_in(["", "-", "NA"])
    if (numbers.is_null() & ~gaps).sum() > len(cells) // 8:
        return Matrix.NO
    if labels is None:
        return Matrix(
            (6 * gaps.sum() >= len(cells)) + bool(header and gaps.gather_every(top.height + 1).all())
        )
    sparse, binary = 6 * gaps.sum() >= len(cells), (gaps | numbers.eq_missing(1)).all()
    if labels.is_number:
        square = labels.distinct == {re.sub(COUNTED, "", name) for name in header[1:]} - {""}
        return (
            Matrix.YES
            if (square and (sparse or table.width > 4)) or (binary and table.width > 3)
            else Matrix.NO
        )
    return Matrix.YES if sparse and (binary or not labels.name) else Matrix.MAYBE
