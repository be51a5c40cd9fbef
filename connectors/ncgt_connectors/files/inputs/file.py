"""One file's content, unpacked if need be, as bytes, text or lines."""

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

from ncgt_connectors.files.inputs.text import not_text, pieces
from ncgt_stream.errors import UserError

_COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}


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

    def text(self, encoding: str) -> str:
        """All of it, with newlines for line ends."""
        try:
            with io.TextIOWrapper(self.open(), encoding) as reader:
                return reader.read().removeprefix("\ufeff")
        except UnicodeError as error:
            raise not_text(self.name, encoding, error) from None

    def lines(self, encoding: str) -> list[tuple[int, str]]:
        """Those that are not blank, trimmed and with their numbers."""
        lines = enumerate(map(str.strip, self.text(encoding).split("\n")), 1)
        return [(number, line) for number, line in lines if line]

    @property
    def suffix(self) -> str:
        """In lower case, without the dot or the suffix of a compression."""
        match = re.search(r"\.(\w+?)(?:\.(?:gz|bz2|xz))?$", self.name.lower())
        return match[1] if match else ""
