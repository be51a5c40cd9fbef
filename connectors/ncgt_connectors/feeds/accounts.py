"""The accounts that a feed's records name: a number for each while it has records, and its status."""

import struct
from array import array
from hashlib import blake2b
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ncgt_stream.live.protocols import Arrays

ACTIVE: Final = 0
HIDDEN: Final = 1
DELETED: Final = 2

DIGEST_BYTES: Final = 16
_PACKED: Final = struct.Struct("<qdqd")
_COLUMNS: Final = np.dtype([("state", "<i8"), ("time", "<f8"), ("position", "<i8"), ("void_until", "<f8")])


class Status(NamedTuple):
    state: int
    time: float
    position: int
    void_until: float
    """Records up to this time went with a deletion of the account."""


class Accounts:
    def __init__(self) -> None:
        self.names: list[str] = []
        """By number. Empty for a free number."""
        self.numbers: dict[str, int] = {}
        self.slots: list[array[int]] = []
        """By number, the slots of the account's records, among others that it once had."""
        self.references = array("q")
        self.hidden: set[int] = set()
        self._free: list[int] = []
        self._statuses: dict[bytes, bytes] = {}
        """Of each account that was ever inactive. Under a digest, so as to keep no deleted one's name."""
        self._numbered_statuses: dict[int, Status] = {}

    def refer(self, name: str, slot: int) -> int:
        number = self.numbers.get(name)
        if number is None:
            if not self._free:
                self._free.append(len(self.names))
                self.names.append("")
                self.slots.append(array("I"))
                self.references.append(0)
            status, number = self.status(name), self._free.pop()
            self.numbers[name], self.names[number] = number, name
            self._attach(number, status)
        self.references[number] += 1
        self.slots[number].append(slot)
        return number

    def release(self, number: int) -> None:
        self.references[number] -= 1
        if not self.references[number]:
            del self.numbers[self.names[number]], self.slots[number][:]
            self.names[number] = ""
            self._attach(number, None)
            self._free.append(number)

    def status(self, name: str) -> Status | None:
        if not self._statuses:
            return None
        if (number := self.numbers.get(name)) is not None:
            return self._numbered_statuses.get(number)
        return self._stored_status(name)

    def set_status(self, name: str, status: Status) -> None:
        self._statuses[digest(name)] = _PACKED.pack(*status)
        if (number := self.numbers.get(name)) is not None:
            self._attach(number, status)

    def state(self) -> Arrays:
        statuses = np.frombuffer(b"".join(self._statuses.values()), _COLUMNS)
        return {
            "names": np.frombuffer("\0".join(self.names).encode(), np.uint8),
            "status_accounts": np.frombuffer(b"".join(self._statuses), np.uint8).reshape(-1, DIGEST_BYTES),
            **{f"status_{name}": statuses[name] for name in Status._fields},
        }

    def restore(self, arrays: Arrays, numbers: NDArray[np.int64], slots: NDArray[np.int64]) -> None:
        """The account `numbers[i]` is an end of the record in `slots[i]`."""
        columns = (arrays[f"status_{name}"].tolist() for name in Status._fields)
        keys = as_keys(arrays["status_accounts"])
        self._statuses = dict(zip(keys, map(_PACKED.pack, *columns), strict=True))
        names = arrays["names"].tobytes().decode().split("\0")
        counts = np.bincount(numbers, minlength=len(names)).tolist()
        self.references = array("q", counts)
        self.names = [name if count else "" for name, count in zip(names, counts, strict=True)]
        by_account, start = array("I", slots[np.argsort(numbers)].astype(np.uint32).tobytes()), 0
        for number, (name, count) in enumerate(zip(self.names, counts, strict=True)):
            self.slots.append(by_account[start : (start := start + count)])
            if not count:
                self._free.append(number)
                continue
            self.numbers[name] = number
            if self._statuses:
                self._attach(number, self._stored_status(name))

    def _stored_status(self, name: str) -> Status | None:
        packed = self._statuses.get(digest(name))
        return None if packed is None else Status._make(_PACKED.unpack(packed))

    def _attach(self, number: int, status: Status | None) -> None:
        self.hidden.discard(number)
        self._numbered_statuses.pop(number, None)
        if status is not None:
            self._numbered_statuses[number] = status
            if status.state != ACTIVE:
                self.hidden.add(number)


def digest(text: str) -> bytes:
    return blake2b(text.encode(), digest_size=DIGEST_BYTES).digest()


def as_keys(digests: NDArray[np.uint8]) -> list[bytes]:
    keys: list[bytes] = np.ascontiguousarray(digests).reshape(-1).view(f"V{DIGEST_BYTES}").tolist()
    return keys
