"""Parquet as a table."""

import io
from collections.abc import Iterator

import polars as pl

from ncgt_connectors.files.inputs.file import File
from ncgt_connectors.files.options import ReadOptions
from ncgt_connectors.files.tables.table import CHUNK_ROWS, Table, numbered
from ncgt_stream.errors import UserError


def parquet_table(file: File, options: ReadOptions) -> Table:
    chunks = _chunks(file)
    header = next(chunks).columns
    return Table(file.name, "Parquet", header, next(chunks), chunks)


def _chunks(file: File) -> Iterator[pl.DataFrame]:
    """A frame without rows that has the file's own column names, then at least one chunk."""
    with file.open_raw() as stream:
        try:
            direct = stream.read(4) == b"PAR1" and isinstance(stream, io.BufferedReader)
            stream.seek(0)
            scan = pl.scan_parquet(stream if direct else file.read())
            yield scan.head(0).collect()
            for start in range(0, scan.select(pl.len()).collect().item() or 1, 4 * CHUNK_ROWS):
                yield numbered(scan.slice(start, 4 * CHUNK_ROWS).collect(), start + 1)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise UserError(f"{file.name} is not valid Parquet: {error}") from None
