"""The live records of a feed (follows, likes, table rows), and the ties that they add up to.

A feed deletes a record by its key alone, and delivers changes again. So the store holds each record's
ends and last version, and a tie weighs as many as its live records. Every event that it gives states a
tie's whole weight, at the store's own clock, so the events are right only in the order given.

Records lie in slots of flat arrays, which a checkpoint copies in one move; the look-ups beside them are
rebuilt on a restart. A slot is free, live, or the tombstone of a deleted record, which keeps a
redelivered create from bringing the record back.
"""

import heapq
import math
import zlib
from array import array
from collections import Counter
from hashlib import blake2b
from typing import Any, Final, NamedTuple

import numpy as np

from ncgt_connectors.feeds.accounts import Accounts
from ncgt_stream.batch import ADD, REMOVE, REMOVE_NODE
from ncgt_stream.live.protocols import Arrays

REMEMBER: Final = 48 * 3600.0
"""Seconds for which a deletion is remembered. Jetstream replays 36 hours at most."""

UNKNOWN: Final = -1
"""The position of a change whose feed gives none."""

_KEY_BYTES: Final = 16
_TOMBSTONE: Final = -1
_FREE: Final = -2


class Version(NamedTuple):
    """When a change was made, and where it stands in its origin's log."""

    time: float
    position: int = UNKNOWN

    def precedes(self, other: "Version") -> bool:
        """Clocks jump and logs start anew, so a change is taken for an old one only if both say so."""
        return UNKNOWN < self.position <= other.position and self.time <= other.time and self != other


class Event(NamedTuple):
    source: str
    target: str
    op: int
    weight: float
    time: float


class RecordStore:
    def __init__(self, window: float | None) -> None:
        self.events: list[Event] = []
        """What the calls so far did to the graph. The caller takes them away."""
        self.clock = -math.inf
        self._window = math.inf if window is None else window
        self._accounts = Accounts()
        self._deleted_accounts: dict[str, float] = {}
        self._truncations: dict[str, Version] = {}
        self._orphans = 0
        """At least as many as the records of deleted accounts, which wait for a sweep."""
        self._keys = bytearray()
        self._tables = array("I")
        self._ties = array("q")
        """The source's number above the target's, _TOMBSTONE or _FREE."""
        self._times = array("d")
        self._positions = array("q")
        self._deadlines = array("d")
        self._free = array("q")
        self._slots: dict[bytes, int] = {}
        self._weights: Counter[int] = Counter()
        self._due: list[tuple[float, int]] = []
        """A heap of deadlines and slots. An entry counts only while its slot has that deadline."""

    def advance(self, time: float) -> None:
        """Move the clock on, and drop what has expired by then."""
        self.clock = max(self.clock, time)
        while self._due and self._due[0][0] <= self.clock:
            deadline, slot = heapq.heappop(self._due)
            if self._deadlines[slot] == deadline:
                self._discard(slot)

    def knows(self, table: str, key: str) -> bool:
        return _digest(table, key) in self._slots

    def was_truncated(self, table: str, version: Version) -> bool:
        """Whether a change comes from before the last truncation of its table."""
        return table in self._truncations and version.precedes(self._truncations[table])

    def put(self, table: str, key: str, version: Version, source: str, target: str) -> None:
        """Create or update a record."""
        deleted = self._deleted_accounts
        gone = max(deleted.get(source, -math.inf), deleted.get(target, -math.inf)) >= version.time
        if gone or version.time + self._window <= self.clock:
            self.delete(table, key, version, remember=False)
        elif (slot := self._claim(table, key, version)) is not None:
            old = self._ties[slot]
            tie = self._accounts.refer(source) << 32 | self._accounts.refer(target)
            if tie == old:
                self._release(old)
                if version.time > self._times[slot] and self._window < math.inf:
                    self._weigh(tie, 0)  # Renews the tie in the engine's window too.
            else:
                self._weigh(tie, +1)
                self._untie(slot)
            self._write(slot, tie, version, version.time + self._window)

    def delete(self, table: str, key: str, version: Version, remember: bool = True) -> None:
        """Delete a record. One that was never seen is remembered too, unless told otherwise."""
        if (remember or self.knows(table, key)) and (slot := self._claim(table, key, version)) is not None:
            self._untie(slot)
            self._write(slot, _TOMBSTONE, version, self.clock + min(REMEMBER, self._window))

    def delete_account(self, name: str, time: float) -> None:
        deleted = self._deleted_accounts
        if deleted.get(name, -math.inf) >= time:
            return
        while deleted and deleted[oldest := next(iter(deleted))] + REMEMBER < self.clock:
            del deleted[oldest]
        deleted.pop(name, None)
        deleted[name] = time
        if records := self._accounts.erase(name):
            self.events.append(Event(name, name, REMOVE_NODE, 1.0, self.clock))
            self._orphans += records
            if 8 * self._orphans > len(self._ties):
                self._sweep()

    def truncate(self, table: str, version: Version) -> None:
        """Delete the records of a table, but for later ones that another partition brought sooner."""
        if self.was_truncated(table, version):
            return
        self._truncations[table] = version
        doomed = (np.array(self._tables) == _checksum(table)) & (np.array(self._ties) >= 0)
        positions = np.array(self._positions)
        by_position = (positions != UNKNOWN) & (version.position != UNKNOWN)
        earlier = np.array(self._times) <= version.time
        doomed &= np.where(by_position, positions <= version.position, earlier)
        for slot in np.flatnonzero(doomed).tolist():
            self._discard(slot)

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        arrays = {name: np.array(column) for name, column in self._columns().items()}
        arrays["keys"] = np.array(self._keys, np.uint8)
        meta = {
            "clock": None if self.clock == -math.inf else self.clock,
            "deleted_accounts": list(self._deleted_accounts.items()),
            "truncations": dict(self._truncations),
            "orphans": self._orphans,
        }
        return arrays | self._accounts.state(), meta

    def restore(self, arrays: Arrays, meta: dict[str, Any]) -> None:
        self._accounts.restore(arrays)
        for name, column in self._columns().items():
            column.frombytes(arrays[name].tobytes())
        self._keys = bytearray(arrays["keys"].tobytes())
        self.clock = -math.inf if meta["clock"] is None else meta["clock"]
        self._deleted_accounts = dict(meta["deleted_accounts"])
        self._truncations = {table: Version(*version) for table, version in meta["truncations"].items()}
        self._orphans = meta["orphans"]
        ties, deadlines = arrays["ties"], arrays["deadlines"]
        used, mortal = np.flatnonzero(ties != _FREE), np.flatnonzero(deadlines < math.inf)
        keys = arrays["keys"].view(f"V{_KEY_BYTES}")[used]
        self._slots = dict(zip(keys.tolist(), used.tolist(), strict=True))
        self._weights = Counter(ties[ties >= 0].tolist())
        self._due = list(zip(deadlines[mortal].tolist(), mortal.tolist(), strict=True))
        heapq.heapify(self._due)

    def _columns(self) -> dict[str, "array[Any]"]:
        return {
            "tables": self._tables,
            "ties": self._ties,
            "times": self._times,
            "positions": self._positions,
            "deadlines": self._deadlines,
            "free_slots": self._free,
        }

    def _claim(self, table: str, key: str, version: Version) -> int | None:
        """The slot for a change to a record, or None if a later change has been seen."""
        if self.was_truncated(table, version):
            return None
        digest = _digest(table, key)
        slot = self._slots.get(digest)
        if slot is not None:
            return None if version.precedes(Version(self._times[slot], self._positions[slot])) else slot
        if self._free:
            slot = self._free.pop()
        else:
            slot = len(self._ties)
            self._ties.append(_FREE)
            self._deadlines.append(math.inf)
            for column in (self._tables, self._times, self._positions):
                column.append(0)
        self._keys[slot * _KEY_BYTES : (slot + 1) * _KEY_BYTES] = digest
        self._tables[slot] = _checksum(table)
        self._slots[digest] = slot
        return slot

    def _write(self, slot: int, tie: int, version: Version, deadline: float) -> None:
        if deadline != self._deadlines[slot] and deadline < math.inf:
            heapq.heappush(self._due, (deadline, slot))
        self._ties[slot], self._deadlines[slot] = tie, deadline
        self._times[slot], self._positions[slot] = version

    def _discard(self, slot: int) -> None:
        self._untie(slot)
        self._ties[slot], self._deadlines[slot] = _FREE, math.inf
        del self._slots[bytes(self._keys[slot * _KEY_BYTES : (slot + 1) * _KEY_BYTES])]
        self._free.append(slot)

    def _untie(self, slot: int) -> None:
        if (tie := self._ties[slot]) >= 0:
            self._weigh(tie, -1)
            self._release(tie)

    def _release(self, tie: int) -> None:
        self._accounts.release(tie >> 32)
        self._accounts.release(tie & 0xFFFFFFFF)

    def _weigh(self, tie: int, change: int) -> None:
        weight = self._weights.pop(tie, 0) + change
        if weight:
            self._weights[tie] = weight
        source, target = self._accounts.names[tie >> 32], self._accounts.names[tie & 0xFFFFFFFF]
        if source and target:
            self.events.append(Event(source, target, ADD if weight else REMOVE, weight or 1, self.clock))

    def _sweep(self) -> None:
        """Free the records of deleted accounts. Their ties left the graph with the accounts."""
        ties, nameless = np.array(self._ties), self._accounts.nameless()
        live = np.flatnonzero(ties >= 0)
        for slot in live[nameless[ties[live] >> 32] | nameless[ties[live] & 0xFFFFFFFF]].tolist():
            self._discard(slot)
        self._orphans = 0


def _digest(table: str, key: str) -> bytes:
    return blake2b(f"{len(table)} {table}{key}".encode(), digest_size=_KEY_BYTES).digest()


def _checksum(table: str) -> int:
    return zlib.crc32(table.encode())
