"""The live records of a feed (follows, likes, table rows), and the ties that they add up to.

A feed deletes a record by its key alone, and delivers changes again. So the store holds each record's
ends and last version, and a tie weighs as many as its live records. Every event that it gives states a
tie's whole weight, at the store's own clock, so the events are right only in the order given.

Records lie in slots of flat arrays. A slot is free, live, or the tombstone of a deleted record, which keeps
a redelivered create from bringing the record back. A restart numbers slots and accounts anew, so several
records are always gone through in the order of their keys.
"""

import heapq
import math
import zlib
from array import array
from collections import Counter
from collections.abc import Iterable
from typing import Any, Final, NamedTuple

import numpy as np

from ncgt_connectors.feeds.accounts import ACTIVE, DELETED, DIGEST_BYTES, Accounts, Status, as_keys, digest
from ncgt_stream.batch import ADD, REMOVE, REMOVE_NODE
from ncgt_stream.live.protocols import Arrays

REMEMBER: Final = 48 * 3600.0
"""Seconds for which a deleted record is remembered. Jetstream replays 36 hours at most."""

UNKNOWN: Final = -1
"""The position of a change whose feed gives none."""

_TOMBSTONE: Final = -1
_FREE: Final = -2
_LOW: Final = 0xFFFFFFFF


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
        self._truncations: dict[str, Version] = {}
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
        self._due: list[tuple[float, bytes]] = []
        """A heap of deadlines and keys. An entry counts only while its record has that deadline."""

    def advance(self, time: float) -> None:
        """Move the clock on, and drop what has expired by then."""
        self.clock = max(self.clock, time)
        while self._due and self._due[0][0] <= self.clock:
            deadline, key = heapq.heappop(self._due)
            if (slot := self._slots.get(key)) is not None and self._deadlines[slot] == deadline:
                self._discard(slot)

    def version_of(self, table: str, key: str) -> Version | None:
        """Of the record's last change, if it is live or remembered."""
        slot = self._slots.get(_digest(table, key))
        return None if slot is None else self._version(slot)

    def ends_of(self, table: str, key: str) -> tuple[str, str] | None:
        """Of a live record."""
        slot = self._slots.get(_digest(table, key))
        return None if slot is None or self._ties[slot] < 0 else self._ends(self._ties[slot])

    def was_truncated(self, table: str, version: Version) -> bool:
        """Whether a change comes from before the last truncation of its table."""
        return table in self._truncations and version.precedes(self._truncations[table])

    def put(self, table: str, key: str, version: Version, source: str, target: str) -> None:
        """Create or update a record."""
        accounts, time = self._accounts, version.time
        statuses = accounts.status(source), accounts.status(target)
        is_void = any(statuses) and any(s.state == DELETED or time <= s.void_until for s in statuses if s)
        if is_void or time + self._window <= self.clock:
            if self.version_of(table, key):
                self.delete(table, key, version)
        elif (slot := self._claim(table, key, version)) is not None:
            old = self._ties[slot]
            tie = accounts.refer(source, slot) << 32 | accounts.refer(target, slot)
            if tie == old:
                self._release(old)
                if time > self._times[slot] and self._window < math.inf:
                    self._weigh(tie, 0)  # Renews the tie in the engine's window too.
            else:
                self._weigh(tie, +1)
                self._untie(slot)
            self._write(slot, tie, version, time + self._window)
            for number in (tie >> 32, tie & _LOW):
                if len(accounts.slots[number]) > 2 * accounts.references[number] + 8:
                    self._records_of(number)

    def delete(self, table: str, key: str, version: Version) -> None:
        """Delete a record. One that was never seen is remembered too."""
        if (slot := self._claim(table, key, version)) is not None:
            self._bury(slot, version)

    def forget(self, table: str, key: str) -> None:
        self._discard(self._slots[_digest(table, key)])

    def versions_between(self, table: str, source: str, target: str) -> list[Version]:
        return list(map(self._version, self._records_between(table, source, target)))

    def delete_between(
        self, table: str, source: str, target: str, version: Version, *, most: int | None = None
    ) -> int:
        """Delete records by their ends, oldest first, but none that is known to be later. Gives the count."""
        slots = self._records_between(table, source, target)
        doomed = [slot for slot in slots if not version.precedes(self._version(slot))][:most]
        for slot in doomed:
            self._bury(slot, version)
        return len(doomed)

    def keep_one_per_tie(self, table: str) -> None:
        for ends in sorted(self._ends(tie) for tie, weight in self._weights.items() if weight > 1):
            slots = self._records_between(table, *ends)
            for slot in slots[:-1]:
                self._bury(slot, self._version(slots[-1]))

    def delete_own_records(self, name: str, version: Version) -> None:
        """Those that the account made before `version`. Others' records about it stay."""
        if (number := self._accounts.numbers.get(name)) is None:
            return
        for slot in self._by_key(s for s in self._records_of(number) if self._ties[s] >> 32 == number):
            time, position = self._version(slot)
            if time < version.time or position < version.position:
                self._bury(slot, Version(max(time, version.time), position))

    def set_status(self, name: str, state: int, version: Version) -> None:
        """An inactive account's ties are left out of the graph. A deleted one's are dropped."""
        accounts = self._accounts
        old = accounts.status(name)
        if state == ACTIVE if old is None else version.precedes(Version(old.time, old.position)):
            return
        was, void_until = (old.state, old.void_until) if old else (ACTIVE, -math.inf)
        accounts.set_status(name, Status(state, *version, version.time if was == DELETED else void_until))
        if (number := accounts.numbers.get(name)) is None:
            return
        if was == ACTIVE and state != ACTIVE:
            self.events.append(Event(name, name, REMOVE_NODE, 1.0, self.clock))
        if state == DELETED:
            for slot in self._records_of(number):
                self._discard(slot)
        elif was != ACTIVE and state == ACTIVE:
            for tie in sorted({self._ties[slot] for slot in self._records_of(number)}, key=self._ends):
                self._weigh(tie, 0)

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
        for slot in self._by_key(np.flatnonzero(doomed).tolist()):
            self._discard(slot)

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        """As docs/state.md describes it."""
        ties = np.array(self._ties)
        used: Any = ties != _FREE if self._free else slice(None)
        arrays = {name: np.array(column)[used] for name, column in self._columns().items()}
        arrays["keys"] = np.array(self._keys, np.uint8).reshape(-1, DIGEST_BYTES)[used]
        arrays["sources"], arrays["targets"] = ((ties[used] >> bits).astype(np.int32) for bits in (32, 0))
        meta = {
            "clock": None if self.clock == -math.inf else self.clock,
            "truncations": dict(self._truncations),
        }
        return arrays | self._accounts.state(), meta

    def restore(self, arrays: Arrays, meta: dict[str, Any]) -> None:
        self.clock = -math.inf if meta["clock"] is None else meta["clock"]
        self._truncations = {table: Version(*version) for table, version in meta["truncations"].items()}
        for name, column in self._columns().items():
            column.frombytes(arrays[name].astype(column.typecode).tobytes())
        sources, targets = arrays["sources"].astype(np.int64), arrays["targets"].astype(np.int64)
        live = np.flatnonzero(sources >= 0)
        ties = np.where(sources >= 0, sources << 32 | targets, _TOMBSTONE)
        self._ties.frombytes(ties.tobytes())
        self._weights = Counter(ties[live].tolist())
        self._accounts.restore(arrays, np.concatenate([sources[live], targets[live]]), np.tile(live, 2))
        self._keys, keys = bytearray(arrays["keys"].tobytes()), as_keys(arrays["keys"])
        self._slots = dict(zip(keys, range(len(keys)), strict=True))
        self._due = [due for due in zip(self._deadlines, keys, strict=True) if due[0] < math.inf]
        heapq.heapify(self._due)

    def _columns(self) -> dict[str, "array[Any]"]:
        names = "tables", "times", "positions", "deadlines"
        return dict(zip(names, (self._tables, self._times, self._positions, self._deadlines), strict=True))

    def _key(self, slot: int) -> bytes:
        return bytes(self._keys[slot * DIGEST_BYTES : (slot + 1) * DIGEST_BYTES])

    def _by_key(self, slots: Iterable[int]) -> list[int]:
        return sorted(slots, key=self._key)

    def _version(self, slot: int) -> Version:
        return Version(self._times[slot], self._positions[slot])

    def _ends(self, tie: int) -> tuple[str, str]:
        return self._accounts.names[tie >> 32], self._accounts.names[tie & _LOW]

    def _records_of(self, number: int) -> set[int]:
        """Also rids the account's list of the slots that it no longer has."""
        listed, ties = self._accounts.slots[number], self._ties
        slots = {slot for slot in listed if (tie := ties[slot]) >= 0 and number in (tie >> 32, tie & _LOW)}
        listed[:] = array("I", slots)
        return slots

    def _records_between(self, table: str, source: str, target: str) -> list[int]:
        """Oldest first."""
        a, b = self._accounts.numbers.get(source), self._accounts.numbers.get(target)
        if a is None or b is None or (tie := a << 32 | b) not in self._weights:
            return []
        listed, wanted = min(self._accounts.slots[a], self._accounts.slots[b], key=len), _checksum(table)
        slots = {slot for slot in listed if self._ties[slot] == tie and self._tables[slot] == wanted}
        return sorted(self._by_key(slots), key=self._version)

    def _claim(self, table: str, key: str, version: Version) -> int | None:
        """The slot for a change to a record, or None if a later change has been seen."""
        if self.was_truncated(table, version):
            return None
        hashed = _digest(table, key)
        slot = self._slots.get(hashed)
        if slot is not None:
            return None if version.precedes(self._version(slot)) else slot
        if self._free:
            slot = self._free.pop()
        else:
            slot = len(self._ties)
            self._ties.append(_FREE)
            self._deadlines.append(math.inf)
            for column in (self._tables, self._times, self._positions):
                column.append(0)
        self._keys[slot * DIGEST_BYTES : (slot + 1) * DIGEST_BYTES] = hashed
        self._tables[slot] = _checksum(table)
        self._slots[hashed] = slot
        return slot

    def _write(self, slot: int, tie: int, version: Version, deadline: float) -> None:
        if deadline != self._deadlines[slot] and deadline < math.inf:
            heapq.heappush(self._due, (deadline, self._key(slot)))
        self._ties[slot], self._deadlines[slot] = tie, deadline
        self._times[slot], self._positions[slot] = version

    def _bury(self, slot: int, version: Version) -> None:
        self._untie(slot)
        self._write(slot, _TOMBSTONE, version, self.clock + min(REMEMBER, self._window))

    def _discard(self, slot: int) -> None:
        self._untie(slot)
        self._ties[slot], self._deadlines[slot] = _FREE, math.inf
        del self._slots[self._key(slot)]
        self._free.append(slot)

    def _untie(self, slot: int) -> None:
        if (tie := self._ties[slot]) >= 0:
            self._weigh(tie, -1)
            self._release(tie)

    def _release(self, tie: int) -> None:
        self._accounts.release(tie >> 32)
        self._accounts.release(tie & _LOW)

    def _weigh(self, tie: int, change: int) -> None:
        weight = self._weights.pop(tie, 0) + change
        if weight:
            self._weights[tie] = weight
        source, target, accounts = tie >> 32, tie & _LOW, self._accounts
        if source not in accounts.hidden and target not in accounts.hidden:
            op = ADD if weight else REMOVE
            self.events.append(
                Event(accounts.names[source], accounts.names[target], op, weight or 1, self.clock)
            )


def _digest(table: str, key: str) -> bytes:
    return digest(f"{len(table)} {table}{key}")


def _checksum(table: str) -> int:
    return zlib.crc32(table.encode())
