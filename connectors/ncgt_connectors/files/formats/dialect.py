"""Judges from the top of a delimited file how it is written: separator, comments, title and header."""

import csv
import re
from collections import Counter
from dataclasses import dataclass, field

from ncgt_connectors.files.options import ReadOptions
from ncgt_connectors.files.tables.headers import find_ends, sounds_like_header
from ncgt_connectors.files.tables.table import CELL_ERROR, Table, quoted
from ncgt_stream.errors import UserError
from ncgt_stream.limits import MAX_ID_BYTES
from ncgt_stream.words import plural

SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}
MAX_TITLE_ROWS = 30
MAX_COLUMNS = 1000
_SAMPLE_ROWS = 200
_NUMBER = r"[-+]?(?:\d[\d.,]*|\.\d+)(?:[eE][-+]?\d+)?"
_is_value = re.compile(_NUMBER + r"|\d+[-/]\d+[-/]?.*").fullmatch
_is_numbers = re.compile(rf"{_NUMBER}(?:[ \t]+{_NUMBER})+").fullmatch
_is_ruler = re.compile(r"[-:+= ]{4,}").fullmatch
"""The line that Markdown and database shells draw under a header."""
_KONECT = re.compile(r"% *((?:sym|asym|bip)\b.*)")
COMMENT = rf"[ \t]*((?!{CELL_ERROR})[#%].*|```\w*$)"
"""A line that is no row, unless ids start with its mark. Text pasted from Markdown brings its fence."""
_is_comment = re.compile(COMMENT).match

Row = tuple[int, list[str]]
"""A line number and its cells."""


@dataclass
class Dialect:
    separator: str
    width: int
    header: list[str] | None = None
    start: int = 1
    """The first line after the title and the header."""
    hashtags: bool | None = False
    """Whether a line such as `#art,#music` is a row rather than a comment; None if nothing tells."""
    konect: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list)


def split(line: str, separator: str) -> list[str]:
    """The trimmed cells of one line."""
    if separator == " ":
        line = re.sub(r"[ \t]# .*", "", line).replace("\t", " ").strip()
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        cells = line.split(separator)
    return [cell.strip() for cell in cells]


def could_be_row(line: str, separator: str, width: int) -> bool:
    """Whether a line that starts with a comment mark could also be a row whose first id starts with it."""
    return bool(re.match(r"[#%]\w", line)) and len(split(line, separator)) == width


def sniff(text: str, name: str, options: ReadOptions, like: Table | None) -> Dialect:
    """The dialect of the file that begins with `text`."""
    lines, comments = _top(text, options)
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(options.separator or "", options.separator)
    if lines and (declared := re.fullmatch(r'"?sep=([\t -~])"?[,;\t]*', lines[0][1])):
        separator, lines = separator or declared[1], lines[1:]
    tagged = [(number, line) for number, line in comments if re.match(r"#\w.*[\t,;| ]\"?#\w", line)]
    separator = separator or _choose_separator([line for _, line in lines + tagged], like)
    rows = [
        (number, cells) for number, line in sorted(lines + tagged) if any(cells := split(line, separator))
    ]
    if not rows:
        return Dialect(separator, 2)
    width = Counter(len(cells) for _, cells in reversed(rows)).most_common(1)[0][0]
    if width > MAX_COLUMNS:
        raise UserError(f"{name} has {width:,} columns, and the limit is {MAX_COLUMNS:,}")
    dialect = Dialect(separator, width)
    if comments and (konect := _KONECT.match(comments[0][1])):
        dialect.konect = tuple(konect[1].split())

    titles, has_header = _find_header(rows, width, text, name, options, like)
    if titles:
        dialect.notes.append(f"skipped {plural(titles, 'title row')}, from {quoted(rows[0][1][0])}")
    dialect.start = rows[titles][0]
    if has_header:
        dialect.header = rows[titles][1]
        dialect.start += 1
        if rows[titles + 1 :] and _is_ruler("".join(rows[titles + 1][1])):
            dialect.start = rows.pop(titles + 1)[0] + 1
    elif options.header is None:
        _take_commented_header(dialect, [line for number, line in comments if number < dialect.start])
    body = [cells for _, cells in rows[titles + has_header :]]
    if dialect.header is not None:
        dialect.width = len(dialect.header)
        if body and len(body[0]) == width == dialect.width + 1 and _counts_rows(body):
            dialect.header, dialect.width = ["", *dialect.header], width

    if options.comments is not None:
        dialect.hashtags = not options.comments
    elif any(re.match(r"#\w", cell) for cells in body for cell in cells[1:2]):
        dialect.hashtags = True
    elif not body or not all(_is_value(cells[0]) for cells in body):
        dialect.hashtags = None
    if dialect.header is None and not titles and dialect.hashtags is not False:
        dialect.start = 1 + (comments[0][0] if dialect.konect else 0)
    return dialect


def _top(text: str, options: ReadOptions) -> tuple[list[tuple[int, str]], list[tuple[int, str]]]:
    """The first lines with content, and the comments among them, each with its number."""
    lines: list[tuple[int, str]] = []
    comments: list[tuple[int, str]] = []
    for number, match in enumerate(re.finditer(r".*\n", text), 1):
        line = match[0][:-1]
        if _is_comment(line) and options.comments is not False:
            if len(comments) < _SAMPLE_ROWS:
                comments.append((number, line.strip()))
        elif line.strip():
            lines.append((number, line))
            if len(lines) == _SAMPLE_ROWS:
                break
    return lines, comments


def _choose_separator(lines: list[str], like: Table | None) -> str:
    """The separator that gives a known header, or else the most rows of one width."""
    scores = {}
    for separator in SEPARATORS:
        if not any(separator in line or (separator == " " and "\t" in line) for line in lines):
            continue
        rows = [cells for line in lines if any(cells := split(line, separator))]
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        if separator != " " and rows and all(any(map(_is_spaced_numbers, cells)) for cells in rows):
            continue
        if widths:
            width, count = widths.most_common(1)[0]
            named = any(len(cells) == width and find_ends(cells, outright=True) for cells in rows[:5])
            # Names with spaces split evenly by chance, so a real separator wins even if a few rows are off.
            scores[separator] = (named, count * (0.7 if separator == " " else 1))
    return max(scores, key=scores.__getitem__, default=(like and like.separator) or ",")


def _is_spaced_numbers(cell: str) -> bool:
    """Whether the cell is several numbers, as opposed to one with spaces between its thousands."""
    return bool(_is_numbers(cell)) and not re.fullmatch(r"\d{1,3}( \d{3})+([.,]\d+)?", cell)


def _find_header(
    rows: list[Row], width: int, text: str, name: str, options: ReadOptions, like: Table | None
) -> tuple[int, bool]:
    """The number of title rows, and whether a header follows them."""
    if options.header is False:
        return 0, False
    table = [cells for _, cells in rows]
    for index, cells in enumerate(table[:MAX_TITLE_ROWS]):
        named = find_ends(cells, outright=True) or (like is not None and cells == like.header)
        if named and not _are_nodes(cells, table[index + 1 :]):
            if index and abs(len(cells) - width) > 1:
                continue
            below = {cell for later in table[index + 1 :] for cell in later[:2] if cell}
            for number, above in rows[:index]:
                if len(above) == len(cells) and all(above[:2]) and below.intersection(above[:2]):
                    raise UserError(
                        f"{name}, line {rows[index][0]}: this looks like the header, but line {number} "
                        "above it looks like an edge. Move the header to the top, or pass --no-header"
                    )
            return index, True

    titles = 0
    while titles < min(len(table) - 1, MAX_TITLE_ROWS) and _could_be_title(table[titles], width):
        titles += 1
    first, body = table[titles], [cells for cells in table[titles + 1 :] if len(cells) == width]
    valued = [
        index
        for index in range(min(width, len(first)))
        if sum(bool(_is_value(cells[index])) for cells in body) > 0.9 * len(body)
    ]
    if options.header or _heads_values(first, valued, body) or _counts_columns(first, body):
        return titles, True
    if {0, 1} <= set(valued):
        return titles, False
    if titles or valued or len(first) < 2 or any(map(_is_value, first)) or (like and like.header is None):
        return 0, False
    if _reads_as_edge(first, body, text):
        return 0, False
    raise UserError(
        f"{name}, line {rows[0][0]}: cannot tell whether {quoted(', '.join(first))} is a header or an edge, "
        "because these names do not come up again. Pass --header or --no-header"
    )


def _are_nodes(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row such as `user1,user2` is an edge after all, because its names come up in other rows."""
    return any(later != cells and set(later[:2]) & set(cells[:2]) - {""} for later in below) and any(
        re.search(r"\d|[\W_][a-z]$|[a-z][A-Z]$", cell) for cell in cells[:2]
    )


def _could_be_title(cells: list[str], width: int) -> bool:
    return (len(cells) != width or sum(map(bool, cells)) < 2) and cells[0] != "" and not _is_value(cells[0])


def _heads_values(first: list[str], valued: list[int], body: list[list[str]]) -> bool:
    """Whether `first` has words above all the columns that hold numbers or dates, and names no node."""
    if not valued or any(_is_value(first[index]) for index in valued) or not any(first[i] for i in valued):
        return False
    return not {cell for cells in body for cell in cells[:2]} & set(first[:2]) - {""}


def _counts_columns(first: list[str], body: list[list[str]]) -> bool:
    """Whether `first` is the 0, 1, 2 that pandas writes for columns without names, and cannot be an edge."""
    indexed = first[0] == ""
    if len(first) < 2 + indexed or first[indexed:] != list(map(str, range(len(first) - indexed))):
        return False
    return indexed or (bool(body) and not any(_is_value(cell) for cells in body for cell in cells[:2]))


def _reads_as_edge(first: list[str], body: list[list[str]], text: str) -> bool:
    """Whether a first row of words is like the rows below it."""
    for cell in first[:3]:
        if not 0 < len(cell) <= MAX_ID_BYTES:
            continue
        whole = rf"{re.escape(cell)}(?<![^\s,;|\"]{re.escape(cell)})(?=[\s,;|\"])"
        found = re.compile(whole).finditer(text)
        if next(found, None) and next(found, None):
            return True
    if sounds_like_header(first):
        return False
    names = [cell for cells in body for cell in cells[:2]]
    marked = re.compile(r"\d|@|[^\x00-\x7f]").search
    if any(map(marked, first[:2])) and (not find_ends(first) or all(map(marked, names))):
        return True
    return len(body) < 5 and len(set(names)) == len(names)


def _take_commented_header(dialect: Dialect, comments: list[str]) -> None:
    """Use a last comment such as `# FromNodeId ToNodeId` as the header."""
    for line in comments[-1:]:
        for separator in (dialect.separator, " ", ","):
            cells = split(line.lstrip("#% \t"), separator)
            if len(cells) == dialect.width and find_ends(cells, outright=True):
                dialect.header = cells
                return


def _counts_rows(body: list[list[str]]) -> bool:
    """Whether the first column is the row names that R writes without a header of their own."""
    return all(cells[0] == str(number) for number, cells in enumerate(body[:20], 1))
