"""Tables as CSV, Parquet or XLSX, in which a user's text stays text."""

import gzip
import math
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import polars as pl

from ncgt_stream.errors import UserError

FORMATS = ("csv", "csv.gz", "tsv", "parquet", "xlsx")
SHEET_ROWS = 1_048_575
"""What a sheet holds below its header. A longer table goes on in further sheets."""

_FORMULA = r"^(?:\s*[=+\-@]|[\t\r])"
_HARMLESS = r"^(?:[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|@[\w.\-]+(?:@[\w.\-]+)?)$"
_CSV_ROWS = 1 << 18
_MOST_HELD = 1000


def format_of(path: str | os.PathLike[str], known: tuple[str, ...] = FORMATS) -> str:
    """The format that a file's suffix names. No suffix, or .txt, is the first of those `known`."""
    name = Path(path).name.lower()
    if found := next((kind for kind in known if name.endswith(f".{kind}")), None):
        return found
    if known[0] == "csv" and Path(name).suffix in ("", ".txt", ".out"):
        return "csv"
    raise UserError(f"cannot tell the format for {path}: end its name in .{', .'.join(known)}")


def write_table(frame: pl.DataFrame, path: Path | None, kind: str = "csv") -> int:
    """Write to `path` or standard output. Returns how many values got an apostrophe against formulas."""
    if path is None:
        return write_csv(frame, sys.stdout.buffer)
    with path.open("wb") as stream:
        if kind == "parquet":
            with _as_os_error(path):
                frame.write_parquet(stream)
        elif kind == "xlsx":
            _write_workbook(frame, stream)
        elif kind == "csv.gz":
            with gzip.GzipFile("", "wb", 3, stream, mtime=0) as packed:
                return write_csv(frame, packed)
        else:
            return write_csv(frame, stream, separator="\t" if kind == "tsv" else ",")
    return 0


class GrowingTable:
    """A table whose rows come a few at a time. They wait in files beside it, so it may exceed memory."""

    def __init__(self, path: Path, kind: str) -> None:
        self._path, self._kind = path, kind
        self._folder = tempfile.TemporaryDirectory(prefix=".ncgt-", dir=path.parent)
        self._parts: list[pl.LazyFrame] = []
        self._held: list[pl.DataFrame] = []
        self._rows = 0

    def add(self, frame: pl.DataFrame) -> None:
        self._held.append(frame)
        self._rows += frame.height
        if self._rows >= _CSV_ROWS or len(self._held) >= _MOST_HELD:
            part = Path(self._folder.name) / str(len(self._parts))
            write_table(pl.concat(self._held, how="vertical_relaxed"), part, "parquet")
            self._parts.append(pl.scan_parquet(part, glob=False))
            self._held, self._rows = [], 0

    def finish(self) -> int:
        """Returns what `write_table` does. Ids are text throughout if any is."""
        parts = self._parts + ([pl.concat(self._held, how="vertical_relaxed").lazy()] if self._held else [])
        whole = pl.concat(parts, how="vertical_relaxed")
        if self._kind == "xlsx":
            return write_table(whole.collect(), self._path, self._kind)
        with self._path.open("wb") as stream:
            if self._kind == "parquet":
                with _as_os_error(self._path):
                    whole.sink_parquet(stream)
                return 0
            return sum(write_csv(part.collect(), stream, header=not n) for n, part in enumerate(parts))

    def close(self) -> None:
        self._folder.cleanup()


@contextmanager
def _as_os_error(path: Path) -> Iterator[None]:
    try:
        yield
    except pl.exceptions.PolarsError as error:
        raise OSError(f"cannot write {path.name}: {error}") from None


def write_csv(
    frame: pl.DataFrame, stream: IO[bytes] | gzip.GzipFile, *, separator: str = ",", header: bool = True
) -> int:
    guarded = 0
    for column in frame.select(pl.col(pl.String)):
        risky = column.str.contains(_FORMULA)
        if risky.any():
            risky &= ~column.str.contains(_HARMLESS)
            guarded += int(risky.sum())
            frame = frame.with_columns(("'" + column).zip_with(risky, column).alias(column.name))
    for start in range(0, frame.height or 1, _CSV_ROWS):
        text = frame.slice(start, _CSV_ROWS).write_csv(
            separator=separator, include_header=header and not start
        )
        stream.write(text.encode())
    stream.flush()
    return guarded


def _write_workbook(frame: pl.DataFrame, stream: IO[bytes]) -> None:
    """Node ids are text cells, because a spreadsheet's numbers keep only 15 digits."""
    import xlsxwriter

    frame = frame.with_columns(pl.col("^(node|leader)$").cast(pl.String))
    book = xlsxwriter.Workbook(stream, {"constant_memory": True, "use_zip64": True})
    text, bold = book.add_format({"num_format": "@"}), book.add_format({"bold": True})
    for start in range(0, frame.height or 1, SHEET_ROWS):
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        for index, (name, dtype) in enumerate(frame.schema.items()):
            sheet.set_column(index, index, 24 if dtype == pl.String else 12)
            sheet.write_string(0, index, name, bold)
        for row, values in enumerate(frame.slice(start, SHEET_ROWS).iter_rows(), 1):
            for index, value in enumerate(values):
                if isinstance(value, str) and value.startswith("<r>") and value.endswith("</r>"):
                    sheet.write_rich_string(row, index, "<", "r", value[2:], text)  # Else taken for markup.
                elif isinstance(value, str):
                    sheet.write_string(row, index, value, text)
                elif value is not None and math.isfinite(value):
                    sheet.write_number(row, index, value)
    try:
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise OSError(f"cannot write the workbook: {error}") from None
