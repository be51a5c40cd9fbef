"""A file with one message a line, as a source. It may be gzipped, or still growing."""

import gzip
import os
import re
import time
import zlib
from io import BufferedIOBase
from pathlib import Path
from typing import Final
from urllib.parse import urlsplit
from urllib.request import url2pathname

from ncgt_connectors.feeds.feed import check_options
from ncgt_stream.errors import UserError
from ncgt_stream.limits import MAX_MESSAGE_BYTES
from ncgt_stream.live.protocols import Records, Source, SourceSettings
from ncgt_stream.words import plural

POLL_BYTES: Final = 32 * 2**20
_JSON_FORMATS: Final = ("json", "jetstream", "debezium")
_is_json = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:\{.*\}|\[.*\])\s*").fullmatch


class Lines(Source):
    """Its position holds a checksum of all that was read, so that a replaced file is noticed."""

    def __init__(self, settings: SourceSettings) -> None:
        check_options(settings.options, ["follow"], "a file source")
        follow, url = settings.options.get("follow", "false"), settings.url
        self._path = Path(url2pathname(urlsplit(url).path) if url.lower().startswith("file://") else url)
        is_gzip = self._path.suffix == ".gz"
        if follow not in ("true", "false") or (follow == "true" and is_gzip):
            raise UserError("follow is true or false, and a gzipped file cannot be followed")
        if not self._path.is_file():
            raise UserError(f"{url} is not a file. A topic is written kafka://HOST:PORT/TOPIC")
        self._follows = follow == "true"
        self._file: BufferedIOBase = gzip.open(self._path) if is_gzip else self._path.open("rb")  # noqa: SIM115
        self._bytes = self._lines = self._checksum = 0
        if settings.position is not None:
            self._resume(settings.position)
        elif settings.format in _JSON_FORMATS:
            self._require_json()

    def poll(self, timeout: float, limit: int) -> list[Records] | None:
        records, start = Records(self._path.name, [], []), self._bytes
        try:
            while (
                len(records.offsets) < limit and self._bytes - start < POLL_BYTES and (line := self._line())
            ):
                if not line.isspace():
                    records.payloads.append(line.rstrip(b"\r\n"))
                    records.offsets.append(self._lines + 1)
                self._lines += line.endswith(b"\n")
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise UserError(f"{self._path} is damaged after line {self._lines:,}: {error}") from None
        if self._bytes > start:
            return [records] if records.offsets else []
        if not self._follows:
            return None
        self._check_in_place()
        time.sleep(min(timeout, 0.05))
        return []

    def position(self) -> dict[str, int]:
        return {"bytes": self._bytes, "lines": self._lines, "checksum": self._checksum}

    def close(self) -> None:
        self._file.close()

    def _line(self) -> bytes:
        """The next line, cut just past the limit on messages. Empty at the end of what is written."""
        line = piece = self._file.readline(MAX_MESSAGE_BYTES + 2)
        size, checksum = len(piece), zlib.crc32(piece, self._checksum)
        while not piece.endswith(b"\n") and (piece := self._file.readline(MAX_MESSAGE_BYTES)):
            size, checksum = size + len(piece), zlib.crc32(piece, checksum)
            line += piece if len(line) <= MAX_MESSAGE_BYTES + 1 else piece[-1:] * piece.endswith(b"\n")
        if self._follows and not piece:
            self._file.seek(self._bytes)
            return b""
        self._bytes, self._checksum = self._bytes + size, checksum
        return line

    def _require_json(self) -> None:
        """Else an edge list would become dead letters, line by line. A few bad lines may come first."""
        records = self.poll(0, 20)
        if records and not any(_is_json(payload or b"") for payload in records[0].payloads):
            self.close()
            raise UserError(
                f"{self._path} is not JSON Lines: `ncgt run` takes one JSON message a line. For an edge list "
                "or a table, use `ncgt replay` (--listen serves the explorer) or `ncgt detect`"
            )
        self._file.seek(0)
        self._bytes = self._lines = self._checksum = 0

    def _resume(self, position: dict[str, int]) -> None:
        while piece := self._file.read(min(2**20, position["bytes"] - self._bytes)):
            self._bytes, self._checksum = self._bytes + len(piece), zlib.crc32(piece, self._checksum)
        self._lines = position["lines"]
        if self.position() != position:
            self.close()
            raise UserError(
                f"{self._path} does not begin with the {plural(self._lines, 'line')} that the saved state "
                "was built from. Use another --state for another file"
            )

    def _check_in_place(self) -> None:
        now = self._path.stat()
        if now.st_size < self._bytes or not os.path.samestat(now, os.fstat(self._file.fileno())):
            raise UserError(f"{self._path} was cut or replaced while it was followed")
