"""The steps since the last checkpoints, kept so that recovery can repeat the very same batches.

Community ids depend on how events fall into batches, and that depends on timing. So before anything of a
batch is published, its step is on disk: the messages as read, and each decision that a clock had a part in.

A journal file is named for its first step and holds frames, little-endian:

    length (u64) | CRC-32C of the body (u32) | CRC-32C of those 12 bytes (u32) | body: MessagePack
"""

import os
import struct
import threading
from collections.abc import Callable, Iterator
from io import FileIO
from pathlib import Path
from typing import Any, BinaryIO, Final

import msgspec
from crc32c import crc32c

from ncgt_stream.checkpoint import open_private, sync_folder
from ncgt_stream.errors import UserError
from ncgt_stream.live.protocols import Records

_FRAME: Final = struct.Struct("<QII")
_PREFIX: Final = "journal-"


class JournalEntry(msgspec.Struct):
    """One step of the reader: what it polled, where it cut, and how many events it gave the engine."""

    number: int
    polled: list[Records]
    position: Any
    now: float
    max_skew: float
    lateness: float
    core: str = ""
    """`Engine.core` of the writer. Format 1 named none."""
    cut: float = 0.0
    count: int = 0


class BrokenJournalError(UserError):
    pass


class Journal:
    """The reader appends and rotates; `sync` may be called from any thread."""

    def __init__(self, folder: Path, make_folder: Callable[[], None] = lambda: None) -> None:
        self.size = 0
        """Bytes in the current file."""
        self._folder, self._make_folder = folder, make_folder
        self._file: FileIO | None = None
        self._lock = threading.Lock()

    def append(self, step: JournalEntry) -> None:
        """After an error the call may be repeated."""
        body = msgspec.msgpack.encode(step)
        path = self._folder / f"{_PREFIX}{step.number:012d}"
        try:
            if self._file is None:
                self._make_folder()
                self._file, self.size = FileIO(path, "w", opener=open_private), 0
                sync_folder(self._folder)
            self._file.truncate(self._file.seek(self.size))
            rest = memoryview(_head(len(body), crc32c(body)) + body)
            while rest:
                rest = rest[self._file.write(rest) or 0 :]
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self._file.name if self._file else path)) from None
        self.size += _FRAME.size + len(body)

    def sync(self) -> None:
        with self._lock:
            if self._file is not None:
                os.fsync(self._file.fileno())

    def rotate(self) -> None:
        """End the current file, so that it can be deleted once no checkpoint needs it."""
        with self._lock:
            if self._file is not None:
                with self._file as file:
                    self._file, self.size = None, 0
                    os.fsync(file.fileno())

    def replay(self, number: int) -> Iterator[JournalEntry]:
        """The steps from `number` on. One that a crash cut short was never published, and is dropped."""
        files = self._files()
        for first, path in files:
            if first < number:
                continue
            if first > number:
                raise BrokenJournalError(f"steps {number} to {first - 1} are missing")
            with path.open("r+b") as file:
                while body := _read_frame(file):
                    yield msgspec.msgpack.decode(body, type=JournalEntry)
                    number += 1
                # What follows cannot be replayed, and what was replayed may be published now.
                file.truncate()
                os.fsync(file.fileno())
                if body is None:
                    raise BrokenJournalError(f"{path.name} is damaged at step {number}")

    def forget_before(self, number: int) -> None:
        """`number` is the step of a checkpoint, so a file ends just before it."""
        for first, path in self._files():
            if first < number:
                path.unlink()

    def forget_from(self, number: int) -> None:
        """Drop the steps from `number` on, which `replay` has stopped before."""
        for first, path in self._files():
            if first >= number:
                path.unlink()

    def _files(self) -> list[tuple[int, Path]]:
        paths = self._folder.glob(_PREFIX + "[0-9]" * 12)
        return sorted((int(path.name.removeprefix(_PREFIX)), path) for path in paths)


def _head(length: int, checksum: int) -> bytes:
    return _FRAME.pack(length, checksum, crc32c(_FRAME.pack(length, checksum, 0)[:-4]))


def _read_frame(file: BinaryIO) -> bytes | None:
    """The next body; empty at a torn end, and None for damage. Those two leave the file at the frame."""
    start, damaged = file.tell(), False
    head = file.read(_FRAME.size)
    if len(head) == _FRAME.size:
        length, checksum, _ = _FRAME.unpack(head)
        if head != _head(length, checksum):
            # After a power cut, a file can end in zeros that were never written.
            damaged = bool((head + file.read()).strip(b"\0"))
        elif len(body := file.read(length)) == length:
            if crc32c(body) == checksum:
                return body
            damaged = bool((body[-1:] + file.read()).strip(b"\0"))
    file.seek(start)
    return None if damaged else b""
