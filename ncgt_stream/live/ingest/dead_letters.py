"""Keeps bad messages whole, with their place and cause, as JSON Lines in a file or as messages in a topic."""

import base64
import errno
import gzip
import logging
import os
import shutil
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from io import FileIO
from pathlib import Path
from typing import Any, Final

import msgspec

from ncgt_stream.checkpoint import open_private, sync_folder
from ncgt_stream.errors import ThrottledLog
from ncgt_stream.live.durability.folder import StateFolder
from ncgt_stream.live.ingest.intake import BadMessage
from ncgt_stream.live.protocols import DeliveryError, Outlet

log = logging.getLogger(__name__)

_REST_SECONDS: Final = 60.0
"""After a topic has failed, letters go straight to the file for this long."""

FILE_NAME: Final = "dead-letters.jsonl"
PACK_ABOVE: Final = 16 * 2**20
MAX_BYTES: Final = 256 * 2**20
"""In the state folder, a longer file is gzipped under a new name, and all of them may take this much."""


class DeadLetters:
    """With an `outlet`, the file takes only what that cannot."""

    def __init__(
        self,
        path: Path,
        outlet: Outlet | None,
        describe: Callable[[str], dict[str, Any]],
        folder: StateFolder | None,
    ) -> None:
        self._path = path
        self._folder = folder
        self._outlet = outlet
        self._describe = describe
        self._rest_until = 0.0
        self._warn = ThrottledLog(log, burst=10, seconds=60)

    def keep(self, messages: Sequence[BadMessage]) -> None:
        """Return once the letters are safe. After an OSError the call may be repeated."""
        when = datetime.now(UTC).isoformat(timespec="seconds")
        places = [self._describe(message.partition) | {"offset": message.offset} for message in messages]
        letters = [_letter(place, message, when) for place, message in zip(places, messages, strict=True)]
        kept_in = self._send(letters) or self._append(letters)
        for place, message in zip(places, messages, strict=True):
            where = ", ".join(f"{name} {value}" for name, value in place.items())
            self._warn("Bad message at %s, kept in %s: %.300s.", where, kept_in, printable(message.cause))

    def _send(self, letters: list[bytes]) -> str | None:
        if self._outlet is None or time.monotonic() < self._rest_until:
            return None
        try:
            self._outlet.send([None] * len(letters), letters)
        except DeliveryError as error:
            log.warning("Dead letters go to %s for now: %s.", self._path, error)
            self._rest_until = time.monotonic() + _REST_SECONDS
            return None
        return self._outlet.name

    def _append(self, letters: list[bytes]) -> str:
        """The file is opened each time, so that it can be moved away while the service runs."""
        if self._folder is not None:
            self._folder.mend()
            self._make_room(self._folder, sum(map(len, letters)))
        with FileIO(self._path, "a+", opener=open_private) as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - 1, 0))
            torn = file.read(1) not in (b"", b"\n")
            rest = memoryview(b"\n" * torn + b"\n".join(letters) + b"\n")
            try:
                while rest:
                    rest = rest[file.write(rest) or 0 :]
                os.fsync(file.fileno())
            except OSError as error:
                file.truncate(size)
                raise OSError(error.errno, error.strerror, str(self._path)) from None
        if not size:
            sync_folder(self._path.parent)
        return str(self._path)

    def _make_room(self, folder: StateFolder, wanted: int) -> None:
        """Letters may take half of the room that the next checkpoints leave on the state's disk."""
        if self._path.parent.stat().st_dev != folder.path.stat().st_dev:
            return
        is_usual = self._path == folder.path / FILE_NAME
        if is_usual and self._path.exists() and self._path.stat().st_size > PACK_ABOVE:
            self._pack()
        files = letter_files(folder.path) if is_usual else filter(Path.exists, [self._path])
        used = sum(path.stat().st_size for path in files)
        room = (shutil.disk_usage(folder.path).free + used - 2 * folder.size) // 2
        if used + wanted > room or (is_usual and used > MAX_BYTES):
            cause = f"the dead letters take {used:,} bytes and have no more room; move or delete them"
            raise OSError(errno.EDQUOT, cause, str(self._path.parent))

    def _pack(self) -> None:
        partial = self._path.with_name(".dead-letters.partial")
        with open(partial, "wb", opener=open_private) as file:
            file.write(gzip.compress(self._path.read_bytes(), 3))
            file.flush()
            os.fsync(file.fileno())
        partial.replace(self._path.with_name(f"dead-letters-{datetime.now(UTC):%Y%m%dT%H%M%S.%f}.jsonl.gz"))
        sync_folder(self._path.parent)
        self._path.unlink()


def letter_files(folder: Path) -> list[Path]:
    """Oldest first."""
    return [*sorted(folder.glob("dead-letters-*.jsonl.gz")), *folder.glob(FILE_NAME)]


def _letter(place: dict[str, Any], message: BadMessage, when: str) -> bytes:
    letter = {
        **place,
        "timestamp": message.stamp,
        "reason": message.reason,
        "cause": message.cause,
        "set_aside_at": when,
    }
    for name, data in ("key", message.key), ("value", message.payload):
        try:
            letter[name] = None if data is None else data.decode()
        except UnicodeDecodeError:
            letter[f"{name}_base64"] = base64.b64encode(data or b"").decode()
    return msgspec.json.encode(letter)


def printable(text: str) -> str:
    """A cause may quote the message, which must not forge lines in the log."""
    return text if text.isprintable() else ascii(text)
