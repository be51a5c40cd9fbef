"""Delimited text as a table. Polars splits regular pieces; the `csv` module takes the others line by line."""

import csv
import re
from collections.abc import Iterator
from itertools import chain

import polars as pl

from ncgt_connectors.files.formats.dialect import (
    COMMENT,
    SEPARATORS,
    Dialect,
    could_be_row,
    sniff,
    stated_separator,
)
from ncgt_connectors.files.formats.konect import FIRST_LINE, apply_konect
from ncgt_connectors.files.options import ReadOptions
from ncgt_connectors.files.tables.table import PLACE, Table, numbered, quoted
from ncgt_stream.errors import UserError
from ncgt_stream.words import plural

_COMMENT = re.compile("\n" + COMMENT, re.MULTILINE)


def delimited_table(
    pieces: Iterator[tuple[int, str]],
    name: str,
    options: ReadOptions,
    like: Table | None,
    separator: str | None = None,
) -> Table:
    _, top = next(pieces, (1, "\n"))
    dialect = sniff(top, name, options, like, separator or stated_separator(options))
    body = top.split("\n", dialect.start - 1)[-1]
    chunks = _Splitter(
        chain([(dialect.start, body)], pieces), name, dialect, options.comments is False
    ).chunks()
    table = Table(
        name,
        f"{SEPARATORS.get(dialect.separator, repr(dialect.separator))}-separated text",
        dialect.header,
        next(chunks),
        chunks,
        unit="line",
        separator=dialect.separator,
        notes=dialect.notes,
    )
    if konect := FIRST_LINE.match(top):
        apply_konect(table, *konect.groups())
    return table


class _Splitter:
    def __init__(
        self, pieces: Iterator[tuple[int, str]], name: str, dialect: Dialect, keep_all: bool
    ) -> None:
        self._keep_all = keep_all
        self._pieces = pieces
        self._name = name
        self._dialect = dialect
        self._schema = dict.fromkeys(map(str, range(dialect.width)), pl.String)

    def chunks(self) -> Iterator[pl.DataFrame]:
        for line, text in self._pieces:
            chunk = self._split_regular(text, line)
            if chunk is None:
                chunk = self._split_by_line(text, line)
            first = chunk.to_series().str
            if chunk.to_series().has_nulls() or first.len_bytes().min() == 0 or first.starts_with(" ").any():
                cells = pl.exclude(PLACE).str.strip_chars().fill_null("")
                chunk = chunk.filter(pl.any_horizontal(cells != ""))
            yield chunk

    def _is_comment(self, text: str, line: int) -> bool:
        dialect = self._dialect
        if self._keep_all:
            return False
        if not could_be_row(text, dialect.separator, dialect.width):
            return True
        if dialect.hashtags is False:
            if not any("could be a row" in note for note in dialect.notes):
                dialect.notes.append(
                    f"skipped line {line}, {quoted(text)}, and any like it as comments, though it could be a "
                    "row; --no-comments keeps them"
                )
            return True
        if dialect.hashtags is None:
            raise UserError(
                f"{self._name}, line {line}: {quoted(text)} could be a comment, or an edge from a name that "
                f"starts with {text[0]}. Pass --comments or --no-comments"
            )
        return False

    def _blank_comments(self, text: str, line: int) -> str:
        if not any(mark in text for mark in "#%`"):
            return text
        text, counted = "\n" + text, 0

        def blank(match: re.Match[str]) -> str:
            nonlocal line, counted
            line += text.count("\n", counted, match.start())
            counted = match.start()
            return "\n" if self._is_comment(match[1], line) else match[0]

        return _COMMENT.sub(blank, text)[1:]

    def _split_regular(self, text: str, line: int) -> pl.DataFrame | None:
        """The rows, if each takes one line and none is too wide."""
        separator = self._dialect.separator
        has_quotes = '"' in text
        if has_quotes and (separator == " " or ' "' in text or not _quotes_close(text)):
            return None
        text = self._blank_comments(text, line)
        frame = None if separator == " " and "\t" in text else self._read(text, has_quotes)
        if separator == " " and (frame is None or any(column.has_nulls() for column in frame)):
            tidy = pl.Series([text]).str.replace_all(r"[ \t]+", " ").str.replace_all(r"(?m)^ | $| # .*", "")
            frame = self._read(tidy.item(), has_quotes)
            if frame is not None and frame[:, 0].null_count() != frame[:, -1].null_count():
                return None
        return None if frame is None else numbered(frame, line)

    def _read(self, text: str, has_quotes: bool) -> pl.DataFrame | None:
        separator = self._dialect.separator
        try:
            return pl.read_csv(
                (separator.join(self._schema) + "\n" + text).encode(),
                separator=separator,
                quote_char='"' if has_quotes else None,
                schema=self._schema,
            )
        except pl.exceptions.PolarsError:
            return None

    def _split_by_line(self, text: str, line: int) -> pl.DataFrame:
        separator, width = self._dialect.separator, self._dialect.width
        lines = text.split("\n")[-2::-1]
        start = line  # Where the row that is being read began; `line` is the next line to hand over.

        def feed() -> Iterator[str]:
            nonlocal line
            while lines or line > start:
                if not lines:  # A quoted cell runs on into the next piece.
                    lines.extend(next(self._pieces, (0, ""))[1].split("\n")[-2::-1])
                    if not lines:
                        return
                content = lines.pop()
                if line == start:
                    comment = _COMMENT.match("\n" + content)
                    if comment and self._is_comment(comment[1], line):
                        content = ""
                    elif separator == " ":
                        content = content.replace("\t", " ").strip()
                if '" ' in content and separator != " ":
                    content = re.sub(rf'(?<!")" +(?={re.escape(separator)}|$)', '"', content)
                line += 1
                yield content + "\n"

        rows = []
        try:
            for cells in csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True):
                too_few = separator == " " and 0 < len(cells) < width
                if too_few or any(cell.strip() for cell in cells[width:]):
                    raise UserError(
                        f"{self._name}, line {start}: {plural(len(cells), 'column')} where the others have "
                        f"{width}: {quoted(separator.join(cells))}"
                        + ("" if too_few else ". Put quotes around a value that holds the separator")
                    )
                rows.append((*cells[:width], *[None] * (width - len(cells)), start))
                start = line
        except csv.Error as error:
            raise UserError(f"{self._name}, line {start}: a quote is open or misplaced ({error})") from None
        return pl.DataFrame(rows, schema={**self._schema, PLACE: pl.Int64}, orient="row")


def _quotes_close(text: str) -> bool:
    """Whether every quote closes on the line where it opens."""
    return not pl.Series([text]).str.contains(r'(?m)^(?:[^"\n]*"[^"\n]*")*[^"\n]*"[^"\n]*$').item()
