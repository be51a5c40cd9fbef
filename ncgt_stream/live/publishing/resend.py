"""Sends dead letters to a topic again."""

import gzip
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Final

import msgspec

from ncgt_stream.errors import UserError
from ncgt_stream.live.protocols import Outlet

_CHUNK: Final = 1000


class Letter(msgspec.Struct):
    offset: int
    reason: str
    partition: int | str = ""
    topic: str | None = None
    timestamp: float | None = None
    key: str | None = None
    value: str | None = None
    key_base64: bytes | None = None
    value_base64: bytes | None = None


def read_letters(paths: Iterable[Path]) -> Iterator[Letter]:
    """Without the repeats that a crash may leave."""
    decoder, seen = msgspec.json.Decoder(Letter), set()
    for path in paths:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                if line.isspace():
                    continue
                try:
                    letter = decoder.decode(line)
                except msgspec.DecodeError as error:
                    raise UserError(f"{path}, line {number}, is no dead letter: {error}") from None
                identity = hash(
                    (letter.topic, letter.partition, letter.offset, letter.value, letter.value_base64)
                )
                if identity not in seen:
                    seen.add(identity)
                    yield letter


def resend(letters: Iterator[Letter], outlet: Outlet) -> int:
    """Each keeps its timestamp, so an old add without a time of its own cannot undo a later removal."""
    count = 0
    while chunk := list(islice(letters, _CHUNK)):
        keys = [_bytes(letter.key, letter.key_base64) for letter in chunk]
        values = [_bytes(letter.value, letter.value_base64) for letter in chunk]
        outlet.send(keys, values, times=[None if c.reason == "timestamp" else c.timestamp for c in chunk])
        count += len(chunk)
    return count


def _bytes(text: str | None, data: bytes | None) -> bytes | None:
    return data if text is None else text.encode()
