"""Judges from the top of a delimited file how it is written: separator, comments, title and header."""

import csv
import re
from collections import Counter
from dataclasses import dataclass, field

from ncgt_connectors.files.formats.header_row import NUMBER, Top, find_header, is_value, widened
from ncgt_connectors.files.options import ReadOptions
from ncgt_connectors.files.tables.headers import names_ends
from ncgt_connectors.files.tables.table import CELL_ERROR, MAX_COLUMNS, Table, quoted
from ncgt_stream.errors import UserError
from ncgt_stream.words import plural

SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}
_SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 1 << 18
_is_numbers = re.compile(rf"(?!\d{{1,3}}( \d{{3}})+([.,]\d+)?$){NUMBER}(?:[ \t]+{NUMBER})+").fullmatch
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

    top = Top(name, text, numbers, rows, width, separator, has_quotes=lines[-1][1][0] == '"')
    titles, has_header = find_header(top, options, like)
    dialect, body = Dialect(separator, width, start=numbers[titles] + has_header), rows[titles + has_header :]
    if titles:
        dialect.notes.append(f"skipped {plural(titles, 'title row')}, from {quoted(rows[0][0])}")
    above = [(number, line) for number, line in comments if number < numbers[titles]]
    if has_header:
        if body and _is_ruler("".join(body[0])):
            dialect.start, body = numbers[titles + 1] + 1, body[1:]
        dialect.header = widened(rows[titles], body, top)
        dialect.width = len(dialect.header)
    elif not titles:  # Lines such as `%ann,bo` below the last plain comment are judged as all others are.
        dialect.start = 1 + max((number for number, line in above if line[1:2] == " "), default=0)
    if above and not has_header and options.header is None:  # Such as `# FromNodeId ToNodeId`.
        for mark in (separator, " ", ","):
            if len(cells := split(above[-1][1].lstrip("#% \t"), mark)) == width and names_ends(cells):
                dialect.header, dialect.start = cells, max(dialect.start, above[-1][0] + 1)

    if options.comments is not None:
        dialect.hashtags = not options.comments
    elif any(re.match(r"#\w", cell) for cells in body for cell in cells[1:2]):
        dialect.hashtags = True
    elif not body or not all(is_value(cells[0]) for cells in body):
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
