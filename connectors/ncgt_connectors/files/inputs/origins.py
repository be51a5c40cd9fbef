"""The things that hold one table: a file of any format, and a graph or data frame in memory."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any

import polars as pl

from ncgt_connectors.files.formats import graphs, json_records
from ncgt_connectors.files.formats.delimited import delimited_table
from ncgt_connectors.files.inputs.text import pieces
from ncgt_connectors.files.options import ReadOptions
from ncgt_connectors.files.tables.table import CHUNK_ROWS, Table, frame_table, numbered
from ncgt_stream.errors import UserError

_COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_JSON_DOCUMENT = rb'\[\s*[\[\]{"]|\[\d+,|\{[ \t]*[\r\n}]|\{.*"(?:nodes|edges|links)"\s*:\s*\['


class _Unpacked(io.RawIOBase):
    """A file's bytes, decompressed if need be. Damage to the compression is the user's to put right."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        self._stream = self._content = stream
        self._name = name
        magic = self._read(8)
        stream.seek(0)
        for pattern, decompress in _COMPRESSIONS.items():
            if re.match(pattern, magic):
                self._content = decompress(stream)

    def _read(self, size: int) -> bytes:
        try:
            return self._content.read(size)
        except (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            raise UserError(f"{self._name} is damaged or cut short: {error}") from None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return self._read(-1)

    def close(self) -> None:
        self._stream.close()
        super().close()


@dataclass(frozen=True)
class File:
    name: str
    open_raw: Callable[[], IO[bytes]]
    """Opens a seekable stream from the start, at each call."""

    def open(self) -> IO[bytes]:
        return io.BufferedReader(_Unpacked(self.open_raw(), self.name))

    def read(self, size: int = -1) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def pieces(self, encoding: str) -> Iterator[tuple[int, str]]:
        return pieces(self.open(), self.name, encoding)

    def table(self, options: ReadOptions, like: Table | None = None) -> Table:
        """The format is told by how the content begins, whatever the file is called."""
        start = self.read(1 << 16).removeprefix(b"\xef\xbb\xbf").lstrip()
        if start.startswith(b"PAR1\x15"):
            chunks = self._parquet_chunks()
            header = next(chunks).columns
            return Table(self.name, "Parquet", header, next(chunks), chunks)
        if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            raise UserError(f"{self.name} is a workbook or an archive. Save the sheet as CSV, or unpack it")
        if start.startswith(b"version https://git-lfs"):
            raise UserError(f"{self.name} is a Git LFS pointer, not the data. Fetch that with git lfs pull")
        if kind := graphs.graph_format(start):
            return graphs.graph_table(kind, self.read(), self.name, options.encoding)
        if re.match(_JSON_DOCUMENT, start) and not re.match(rb'\{.*\}\s*\n\s*\{"', start):
            return json_records.document_table(self.read(), self.name)
        if re.match(rb'(?:(?://|#|`).*+\s++)?\{\s*"', start):
            return json_records.lines_table(lambda: self.pieces(options.encoding), self.name)
        return delimited_table(self.pieces(options.encoding), self.name, options, like)

    def _parquet_chunks(self) -> Iterator[pl.DataFrame]:
        """A frame without rows that has the file's own column names, then at least one chunk."""
        with self.open_raw() as stream:
            try:
                direct = stream.read(4) == b"PAR1" and isinstance(stream, io.BufferedReader)
                stream.seek(0)
                scan = pl.scan_parquet(stream if direct else self.read())
                yield scan.head(0).collect()
                for start in range(0, scan.select(pl.len()).collect().item() or 1, 4 * CHUNK_ROWS):
                    yield numbered(scan.slice(start, 4 * CHUNK_ROWS).collect(), start + 1)
            except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
                raise UserError(f"{self.name} is not valid Parquet: {error}") from None


@dataclass(frozen=True)
class InMemory:
    """A Polars or pandas data frame, a NetworkX graph, or a SciPy sparse matrix."""

    name: str
    content: Any

    def table(self, options: ReadOptions, like: Table | None = None) -> Table:
        content = self.content
        if isinstance(content, pl.DataFrame | pl.LazyFrame):
            return frame_table(self.name, "data frame", content.lazy().collect())
        if hasattr(content, "iloc") and hasattr(content, "columns"):
            columns = [_from_pandas(content[name]).alias(str(name)) for name in content.columns]
            return frame_table(self.name, "data frame", pl.DataFrame(columns))
        if hasattr(content, "is_multigraph"):
            return graphs.networkx_table(content, self.name)
        if hasattr(content, "tocoo"):
            return graphs.matrix_table(content, self.name)
        raise UserError(
            f"cannot read a graph from a {type(content).__name__}: give a path, a data frame, "
            "a NetworkX graph or a SciPy sparse matrix"
        )


def _from_pandas(column: Any) -> pl.Series:
    """Polars' own conversion needs PyArrow for text and for times with a zone."""
    if getattr(column.dtype, "tz", None) is not None:
        return _from_pandas(column.dt.tz_convert(None)).dt.replace_time_zone("UTC")
    if column.dtype.kind == "M":
        return pl.Series(column.to_numpy("datetime64[us]"))
    if column.dtype.kind in "iuf" and not column.hasnans:
        return pl.Series(column.to_numpy())
    return pl.Series(column.astype("string").to_numpy(object, na_value=None).tolist(), dtype=pl.String)
