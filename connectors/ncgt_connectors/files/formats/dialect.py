"""Judges from the top of a delimited file how it is written: separator, comments, title and header."""

import csv
import re
from collections import Counter
from dataclasses import dataclass, field

from ncgt_connectors.files.options import ReadOptions
from ncgt_connectors.files.tables.headers import NAMES, are_placeholders, names_ends, says, sounds_like_header
from ncgt_connectors.files.tables.table import CELL_ERROR, MAX_COLUMNS, Table, quoted
from ncgt_stream.errors import UserError
from ncgt_stream.words import plural

SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}
MAX_TITLE_ROWS = 30
_SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 1 << 18
_NUMBER = r"[-+]?(?:\d[\d.,]*|\.\d+)(?:[eE][-+]?\d+)?"
_is_value = re.compile(_NUMBER + r"|\d+[-/]\d+[-/]?.*").fullmatch
_is_numbers = re.compile(rf"(?!\d{{1,3}}( \d{{3}})+([.,]\d+)?$){_NUMBER}(?:[ \t]+{_NUMBER})+").fullmatch
"""Several numbers, as opposed to one with spaces between its thousands."""
_is_ruler = re.compile(r"[-:+= ]{4,}").fullmatch
"""The line that Markdown and database shells draw under a header."""
COMMENT = rf"[ \t]*((?!{CELL_ERROR})[#%].*|```\w*$)"
"""A line that is no row, unless ids start with its mark. Text pasted from Markdown brings its fence."""
_is_comment = re.compile(COMMENT).match

Lines = list[tuple[int, str]]


@dataclass
class Dialect:
    separator: str
    width: int
    header: list[str] | None = None
    start: int = 1
    """The first line after the title and the header."""
    hashtags: bool | None = False
    """Whether a line such as `#art,#music` is a row rather than a comment; None if nothing tells."""
    notes: list[str] = field(default_factory=list)


def split(line: str, separator: str) -> list[str]:
    """The trimmed cells of one line."""
    if separator == " ":
        line = line.replace("\t", " ").partition(" # ")[0].strip()
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        cells = line.split(separator)
    return [cell.strip() for cell in cells]


def could_be_row(line: str, separator: str, width: int) -> bool:
    """Whether a line that starts with a comment mark could also be a row whose first id starts with it."""
    marked = re.match(r"[#%](?![#%]|\t? |$)", line) and (separator != " " or line[1] != "\t")
    return bool(marked) and len(cells := split(line, separator)) == width and all(cells[:2])


def stated_separator(options: ReadOptions) -> str | None:
    return {"tab": "\t", "\\t": "\t", "space": " "}.get(options.separator or "", options.separator)


def sniff(text: str, name: str, options: ReadOptions, like: Table | None, separator: str | None) -> Dialect:
    """The dialect of the file that begins with `text`."""
    lines, comments = _top(text, options)
    if lines and (declared := re.fullmatch(r'"?sep=([\t -~])"?[,;\t]*', lines[0][1])):
        separator, lines = separator or declared[1], lines[1:]
    lines = sorted(lines + [(n, line) for n, line in comments if re.match(r"#\w.*[\t,;| ]\"?#\w", line)])
    separator = separator or _choose_separator([line for _, line in lines], like)
    filled = {number: cells for number, line in lines if any(cells := split(line, separator))}
    numbers, rows = list(filled), list(filled.values())
    if not rows:
        return Dialect(separator, 2)
    width = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    if width > MAX_COLUMNS:
        raise UserError(f"{name} has {width:,} columns, and the limit is {MAX_COLUMNS:,}")

    titles, has_header = _find_header(rows, numbers, width, separator, text, name, options, like)
    dialect, body = Dialect(separator, width, start=numbers[titles] + has_header), rows[titles + has_header :]
    if titles:
        dialect.notes.append(f"skipped {plural(titles, 'title row')}, from {quoted(rows[0][0])}")
    if has_header:
        if body and _is_ruler("".join(body[0])):
            dialect.start, body = numbers[titles + 1] + 1, body[1:]
        dialect.header = _widened(rows[titles], body, width, lines[-1][1][0] == '"')
        dialect.width = len(dialect.header)
    elif not titles:
        dialect.start = 1 + max((n for n, line in comments if n < numbers[0] and line[1:2] == " "), default=0)
    above = [(number, line.lstrip("#% \t")) for number, line in comments if number < numbers[titles]]
    for number, line in above[-1:] if not has_header and options.header is None else ():
        for cells in (
            split(line, mark) for mark in (separator, " ", ",")
        ):  # Such as `# FromNodeId ToNodeId`.
            if len(cells) == width and names_ends(cells):
                dialect.header, dialect.start = cells, max(dialect.start, number + 1)

    if options.comments is not None:
        dialect.hashtags = not options.comments
    elif any(re.match(r"#\w", cell) for cells in body for cell in cells[1:2]):
        dialect.hashtags = True
    elif not body or not all(_is_value(cells[0]) for cells in body):
        dialect.hashtags = None
    return dialect


def _top(text: str, options: ReadOptions) -> tuple[Lines, Lines]:
    """The first lines with content, and the comments among them, each with its number."""
    lines: Lines = []
    comments: Lines = []
    for number, match in enumerate(re.finditer(r".*\n", text), 1):
        if _is_comment(line := match[0][:-1]) and options.comments is not False:
            comments += [(number, line.strip())] if len(comments) < _SAMPLE_ROWS else []
        elif line.strip():
            lines.append((number, line))
            if len(lines) == _SAMPLE_ROWS or (lines[20:] and match.end() > _SAMPLE_CHARACTERS):
                break
    return lines, comments


def _choose_separator(lines: list[str], like: Table | None) -> str:
    """The separator that gives a known header, or else the most rows of one width."""
    scores = {}
    for separator in SEPARATORS:
        if not any(separator in line or (separator == " " and "\t" in line) for line in lines):
            continue
        rows = [cells for line in lines if any(cells := split(line, separator))]
        if separator == " " or not all(any(map(_is_numbers, cells)) for cells in rows):
            for width, count in Counter(len(cells) for cells in rows if len(cells) > 1).most_common(1):
                named = any(len(cells) == width and names_ends(cells) for cells in rows[:5])
                # Names with spaces split evenly by chance, so a real separator wins if a few rows are off.
                scores[separator] = (named, count * (0.7 if separator == " " else 1))
    return max(scores, key=scores.__getitem__, default=(like and like.separator) or ",")


def _find_header(
    rows: list[list[str]],
    numbers: list[int],
    width: int,
    separator: str,
    text: str,
    name: str,
    options: ReadOptions,
    like: Table | None,
) -> tuple[int, bool]:
    """The number of title rows, and whether a header follows them."""
    for index, cells in enumerate(rows[: MAX_TITLE_ROWS * (options.header is not False)]):
        named = (
            names_ends(cells)
            or _labels_rows(cells, rows[index + 1 :])
            or (like is not None and cells == like.header)
        )
        if named and not (index and abs(len(cells) - width) > 1):
            below = {cell for later in rows[index + 1 :] if later != cells for cell in later[:2]} - {""}
            if (
                below & set(cells[:2])
                and any(re.search(r"\d|[\W_][a-z]$|[a-z][A-Z]$", c) for c in cells[:2])
                and names_ends(cells)
            ):
                continue  # A row such as `user1,user2` is an edge after all, if its names come up again.
            for number, above in zip(numbers, rows[:index], strict=False):
                if len(above) == len(cells) and all(above[:2]) and below.intersection(above[:2]):
                    raise UserError(
                        f"{name}, line {numbers[index]}: this looks like the header, but line {number} "
                        "above it looks like an edge. Move the header to the top, or pass --no-header"
                    )
            return index, True
    if _lists_neighbours(rows) and options.input_format is None and options.columns is None:
        raise UserError(
            f"{name} looks like an adjacency list: its rows differ in length, and each begins with another "
            "node. Pass --input-format adjacency if each is a node and its neighbours"
        )
    if options.header is False:
        return 0, False

    titles = 0
    while titles < min(len(rows) - 1, MAX_TITLE_ROWS) and _could_be_title(rows[titles], width):
        titles += 1
    first, body = rows[titles], [cells for cells in rows[titles + 1 :] if len(cells) == width]
    valued = [
        index
        for index in range(min(width, len(first)))
        if sum(bool(_is_value(row[index])) for row in body) > 0.9 * sum(row[index] != "" for row in body)
    ]
    if _heads_values(first, valued, body):
        return titles, True
    if titles and 1 < sum(map(bool, short := rows[titles - 1])) == len(short) < width:
        labels = are_placeholders(short) or {cells[0] for cells in [first, *body]} <= set(short)
        said = separator != " " and (sounds_like_header(short) or options.header)
        if (labels or said) and not any(map(_is_value, short)):
            return titles - 1, True
    if options.header or {0, 1} <= set(valued):
        return titles, bool(options.header)
    is_plain = titles or valued or len(first) < 2 or any(map(_is_value, first))
    if is_plain or (like and like.header is None) or _reads_as_edge(first, body, text):
        return 0, False
    raise UserError(
        f"{name}, line {numbers[0]}: cannot tell whether {quoted(', '.join(first))} is a header or an edge, "
        "because these names do not come up again. Pass --header or --no-header"
    )


def _could_be_title(cells: list[str], width: int) -> bool:
    return (len(cells) != width or sum(map(bool, cells)) < 2) and cells[0] != "" and not _is_value(cells[0])


def _labels_rows(cells: list[str], below: list[list[str]]) -> bool:
    """Whether `cells` has the words that begin the rows below, which go on without any: a matrix."""
    labels = set(cells[1:]) - {""} if cells[2:] and below[1:] and not _is_value(cells[1]) else set()
    return bool(labels) and all(row[0] in labels and labels.isdisjoint(row[1:]) for row in below)


def _lists_neighbours(rows: list[list[str]]) -> bool:
    """Whether rows of unequal length each begin with another node, and go on with nodes past the second."""
    lengths = [max(index for index, cell in enumerate(cells, 1) if cell) for cells in rows]
    usual, count = Counter(lengths).most_common(1)[0]
    if count + (lengths[0] < usual) >= 0.8 * len(rows) or len({cells[0] for cells in rows}) < len(rows):
        return False
    nodes = {cell.rstrip(":") for cells in rows for cell in cells[:2]}
    further = [cell in nodes or cell.isdecimal() for cells in rows for cell in cells[2:] if cell]
    return not sounds_like_header(rows[0]) and (2 * sum(further) > len(further) or len(set(lengths[1:])) > 2)


def _heads_values(first: list[str], valued: list[int], body: list[list[str]]) -> bool:
    """Whether `first` names no node and has words above all the numbers and dates, or labels the columns."""
    labels, ends = first[first[0] == "" :], {cell for cells in body for cell in cells[:2]}
    if len(labels) > 1 and labels == list(map(str, range(len(labels)))):  # As pandas numbers the columns.
        return first[0] == "" or (bool(body) and not any(map(_is_value, ends)))
    is_grid = first[0] == "" and first[2:] and set(range(1, len(first))) <= set(valued)  # As a matrix is.
    if is_grid and (0 not in valued or labels[:2] == ["1", "2"] or all(row[0] in labels for row in body)):
        return True
    words = any(first[index] for index in valued) and not any(_is_value(first[index]) for index in valued)
    return words and not any(cell in ends for i, cell in enumerate(first[:2]) if cell and i not in valued)


def _reads_as_edge(first: list[str], body: list[list[str]], text: str) -> bool:
    """Whether a first row of words is like the rows below it."""
    for cell in map(re.escape, filter(None, first[:3])):
        found = re.finditer(rf"{cell}(?<![^\s,;|\"]{cell})(?=[\s,;|\"])", text)
        if next(found, None) and next(found, None):
            return True
    if sounds_like_header(first):
        return False
    names = [cell for cells in body for cell in cells[:2]]
    marked = re.compile(r"\d|@|[^\x00-\x7f]").search
    if any(map(marked, first[:2])) and (not names_ends(first, outright=False) or all(map(marked, names))):
        return True
    return len(body) < 5 and len(set(names)) == len(names)


def _widened(header: list[str], body: list[list[str]], width: int, has_quotes: bool) -> list[str]:
    """The header of wider rows: R gives its row names none, and a last column may run on as numbers."""
    if len(header) >= width or any(len(cells) != width or not cells[-1] for cells in body[:20]):
        return header
    names = [cells[0] for cells in body[:20]]
    counts = names == list(map(str, range(1, len(names) + 1))) or (
        has_quotes and all(map(str.isdecimal, names))
    )
    if len(header) + 1 == width and (counts or are_placeholders(header) or set(names) <= set(header)):
        return ["", *header]
    unused = (
        header[2:]
        and not any(says(header[-1], role) for role in NAMES)
        and not sounds_like_header(header[-1:])
    )
    runs_on = unused and all(_is_value(cell) for cells in body[:20] for cell in cells[len(header) - 1 :])
    return header + [""] * (width - len(header)) if runs_on else header
