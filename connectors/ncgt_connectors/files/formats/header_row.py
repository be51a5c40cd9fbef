"""Which of the first rows of delimited text are titles, and whether a header follows them."""

import re
from collections import Counter
from typing import NamedTuple

from ncgt_connectors.files.options import ReadOptions
from ncgt_connectors.files.tables.headers import are_placeholders, has_role, names_ends, sounds_like_header
from ncgt_connectors.files.tables.table import Table, quoted
from ncgt_stream.errors import UserError
from ncgt_stream.limits import MAX_ID_BYTES

MAX_TITLE_ROWS = 30
NUMBER = r"[-+]?(?:\d[\d.,]*|\.\d+)(?:[eE][-+]?\d+)?"
is_value = re.compile(NUMBER + r"|\d+[-/]\d+[-/]?.*").fullmatch
"""A number or a date."""

Row = list[str]


class Top(NamedTuple):
    name: str
    text: str
    lines: list[int]
    rows: list[Row]
    width: int
    """That of most rows."""
    separator: str
    has_quotes: bool
    """Whether the rows begin with one, as R writes them."""


def find_header(top: Top, options: ReadOptions, like: Table | None) -> tuple[int, bool]:
    """The number of title rows, and whether a header follows them."""
    rows, width = top.rows, top.width
    if options.header is not False and (index := _named_header(top, like)) is not None:
        return index, True
    if _lists_neighbours(rows) and options.input_format is None and options.columns is None:
        raise UserError(
            f"{top.name} looks like an adjacency list: its rows differ in length, and each begins with "
            "another node. Pass --input-format adjacency if each is a node and its neighbours"
        )
    if options.header is False:
        return 0, False

    titles = 0
    while titles < min(len(rows) - 1, MAX_TITLE_ROWS) and _could_be_title(rows[titles], width):
        titles += 1
    first, body = rows[titles], [cells for cells in rows[titles + 1 :] if len(cells) == width]
    columns = enumerate(list(zip(*body, strict=True))[: len(first)])
    valued = [i for i, cells in columns if sum(map(bool, map(is_value, cells))) > 0.9 * sum(map(bool, cells))]
    if _heads_values(first, valued, body):
        return titles, True
    if titles and 1 < sum(map(bool, short := rows[titles - 1])) == len(short) < width:
        labels = are_placeholders(short) or {cells[0] for cells in [first, *body]} <= set(short)
        said = top.separator != " " and (sounds_like_header(short) or options.header)
        from_r = len(short) + 1 == width > 3 and top.has_quotes
        if (labels or said or from_r) and not any(map(is_value, short)):
            return titles - 1, True
    if options.header or {0, 1} <= set(valued):
        return titles, bool(options.header)
    is_plain = titles or valued or len(first) < 2 or any(map(is_value, first))
    if is_plain or (like and like.header is None) or _reads_as_edge(first, body, top.text):
        return 0, False
    raise UserError(
        f"{top.name}, line {top.lines[0]}: cannot tell whether {quoted(', '.join(first))} is a header or an "
        "edge, because these names do not come up again. Pass --header or --no-header"
    )


def _named_header(top: Top, like: Table | None) -> int | None:
    """The row that names the ends of an edge or the rows of a matrix, or repeats an earlier file's header."""
    for index, row in enumerate(top.rows[:MAX_TITLE_ROWS]):
        if index and abs(len(row) - top.width) > 1:
            continue
        if _labels_rows(row, top.rows[index + 1 :]):
            return index
        if names_ends(row) or (like and row == like.header):
            below = {cell for later in top.rows[index + 1 :] if later != row for cell in later[:2]} - {""}
            if below & set(row[:2]) and any(re.search(r"\d|[\W_][a-z]$|[a-z][A-Z]$", c) for c in row[:2]):
                continue  # A row such as `user1,user2` is an edge after all, if its names come up again.
            for line, above in zip(top.lines, top.rows[:index], strict=False):
                if len(above) == len(row) and all(above[:2]) and below.intersection(above[:2]):
                    raise UserError(
                        f"{top.name}, line {top.lines[index]}: this looks like the header, but line {line} "
                        "above it looks like an edge. Move the header to the top, or pass --no-header"
                    )
            return index
    return None


def _could_be_title(cells: Row, width: int) -> bool:
    return (len(cells) != width or sum(map(bool, cells)) < 2) and cells[0] != "" and not is_value(cells[0])


def _labels_rows(row: Row, below: list[Row]) -> bool:
    """Whether each row below begins with another of this row's words, and goes on with numbers or gaps."""
    labels = set(row[1:]) - {""}
    if len(labels) < 2 or len(below) < 2 or not all(later[0] in labels for later in below):
        return False
    plain = all(any(map(is_value, later[1:])) or not any(later[1:]) for later in below)
    return plain and not any(map(is_value, labels)) and len({later[0] for later in below}) == len(below)


def _lists_neighbours(rows: list[Row]) -> bool:
    """Whether rows of unequal length each begin with another node, and go on with nodes past the second."""
    if len({cells[0] for cells in rows}) < len(rows) or sounds_like_header(rows[0]):
        return False
    lengths = [max(index for index, cell in enumerate(cells, 1) if cell) for cells in rows]
    usual, count = Counter(lengths).most_common(1)[0]
    ragged = count + (lengths[0] < usual) < 0.8 * len(rows)
    nodes = {cell.rstrip(":") for cells in rows for cell in cells[:2]}
    further = [cell in nodes or cell.isdecimal() for cells in rows for cell in cells[2:] if cell]
    return ragged and (2 * sum(further) > len(further) or len(set(lengths[1:])) > 2)


def _heads_values(first: Row, valued: list[int], body: list[Row]) -> bool:
    """Whether `first` names no node and has words above all the numbers and dates, or labels the columns."""
    labels, ends = first[first[0] == "" :], {cell for cells in body for cell in cells[:2]}
    if len(labels) > 1 and labels == list(map(str, range(len(labels)))):  # As pandas numbers the columns.
        return first[0] == "" or (bool(body) and not any(map(is_value, ends)))
    is_grid = first[0] == "" and first[2:] and set(range(1, len(first))) <= set(valued)  # As a matrix is.
    if is_grid and (0 not in valued or labels[:2] == ["1", "2"] or all(row[0] in labels for row in body)):
        return True
    words = any(first[index] for index in valued) and not any(is_value(first[index]) for index in valued)
    return words and not any(cell in ends for i, cell in enumerate(first[:2]) if cell and i not in valued)


def _reads_as_edge(first: Row, body: list[Row], text: str) -> bool:
    """Whether a first row of words is like the rows below it."""
    for cell in (re.escape(cell) for cell in first[:3] if 0 < len(cell) <= MAX_ID_BYTES):
        found = re.finditer(rf"{cell}(?<![^\s,;|\"]{cell})(?=[\s,;|\"])", text)
        if next(found, None) and next(found, None):
            return True
    if sounds_like_header(first):
        return False
    names = [cell for cells in body for cell in cells[:2]]
    marked = re.compile(r"\d|@|[^\x00-\x7f]").search
    alike = re.sub(r"\d+", "0", first[0]) in {re.sub(r"\d+", "0", name) for name in names}
    if any(map(marked, first[:2])) and (alike or not names or not names_ends(first, outright=False)):
        return True
    return len(body) < 5 and len(set(names)) == len(names)


def widened(header: Row, body: list[Row], top: Top) -> Row:
    """The header of wider rows: R gives its row names none, and a last column may run on as numbers."""
    body, last, width = body[:20], header[-1], top.width
    if len(header) >= width or any(len(row) != width or not row[-1] for row in body):
        return header
    names = [row[0] for row in body]
    counts = all(name == str(n) or (top.has_quotes and name.isdecimal()) for n, name in enumerate(names, 1))
    heads = set(names) <= set(header) or (top.has_quotes and all(is_value(row[1]) for row in body))
    if len(header) + 1 == width and (counts or heads or are_placeholders(header)):
        return ["", *header]
    used = len(header) < 3 or has_role(last) or sounds_like_header([last])
    runs_on = not used and all(is_value(cell) for row in body for cell in row[len(header) - 1 :])
    return header + [""] * (width - len(header)) if runs_on else header
