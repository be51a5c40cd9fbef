"""Applies changes to the rows of tables, whether they name a row by its key or only by its two accounts."""

from typing import Any, Final

import msgspec

from ncgt_connectors.feeds.debezium.envelope import Origin
from ncgt_connectors.feeds.record_store import UNKNOWN, RecordStore, Version

Pair = tuple[str, str]

_GONE: Final = "gone"


class Known(msgspec.Struct):
    """What the stream has shown of its tables."""

    names: dict[str, str]
    """From a table's full name to the store's. The first of each name goes by that name alone."""
    topics: dict[str, list[str]]
    """The tables seen on each."""
    unique_pairs: list[str]
    """Tables whose replica identity is a unique index on the two accounts."""
    snapshots: dict[str, tuple[int, float]]
    """For a table without a key: the log position of its latest snapshot, and the time of its first row."""
    last_deletes: dict[str, str]
    """For each partition whose last message was a delete, a digest of that message's key."""
    whole: dict[str, int]
    """The next offset of each partition whose rows are all known to be in the store."""


class Tables:
    def __init__(self, store: RecordStore, saved: Any = None) -> None:
        self.known = Known({}, {}, [], {}, {}, {}) if saved is None else msgspec.convert(saved, Known)
        self._store = store

    def name(self, origin: Origin, topic: str) -> str:
        names, full = self.known.names, f"{origin.name}/{origin.db}/{origin.schema}/{origin.table}"
        if (name := names.get(full)) is None:
            short = origin.table or ""
            name = names[full] = full if short in names.values() else short
        if name not in (seen := self.known.topics.setdefault(topic, [])):
            seen.append(name)
        return name

    def on_topic(self, topic: str) -> list[str]:
        """Before any has been seen there, the one that Debezium names a topic for."""
        short = topic.rpartition(".")[2]
        return self.known.topics.get(topic) or ([] if short in self.known.names.values() else [short])

    def follow(self, partition: str, offset: int) -> None:
        if self.known.whole.pop(partition, 0) == offset:
            self.known.whole[partition] = offset + 1

    def note_update(self, table: str, key: str, version: Version, pair: Pair, partition: str) -> None:
        """Of an update without its old row. If the row was never under that key, the key has changed, and
        PostgreSQL is silent about that only when the replica identity is another unique index."""
        store = self._store
        if (
            partition not in self.known.whole
            or store.version_of(table, key)
            or store.was_truncated(table, version)
        ):
            return
        if len(store.versions_between(table, *pair)) == 1:
            store.delete_between(table, *pair, version)
        else:  # The stream began without a snapshot.
            del self.known.whole[partition]

    def put(self, table: str, key: str, version: Version, pair: Pair | None) -> None:
        """A row with a null for an account is no tie."""
        store = self._store
        if pair is not None and table in self.known.unique_pairs:
            store.delete_between(table, *pair, version)  # The pair's row may have had another key.
            if store.versions_between(table, *pair) or self._deleted_later(table, pair, version):
                pair = None
        if pair is None:
            store.delete(table, key, version)
        else:
            store.put(table, key, version, *pair)

    def delete_unique(self, table: str, pair: Pair, version: Version) -> None:
        """Such a delete has a blank key, so it is on another partition than its row, and may come first."""
        if table not in self.known.unique_pairs:
            self.known.unique_pairs.append(table)
            self._store.keep_one_per_tie(table)
        self._store.delete_between(table, *pair, version)
        self._store.delete(table, _key(pair, _GONE), version)

    def insert_keyless(self, table: str, pair: Pair, version: Version, origin: Origin) -> None:
        """A row without a key is known by its place in the log."""
        key = _key(pair, *version, origin.row)
        if not self._store.version_of(table, key) and (deletion := self._deleted_later(table, pair, version)):
            self._store.forget(table, _key(pair, _GONE))
            self._store.delete(table, key, deletion)
        else:
            self._store.put(table, key, version, *pair)

    def read_keyless(self, table: str, pair: Pair, version: Version, origin: Origin) -> None:
        """Equal rows of one snapshot add up, and replace those from before it."""
        store, snapshot = self._store, self.known.snapshots.get(table)
        if snapshot is None or snapshot[0] != origin.position():
            snapshot = self.known.snapshots[table] = origin.position(), version.time
        count = len(versions := store.versions_between(table, *pair))
        stale = sum(earlier.time < snapshot[1] for earlier in versions)
        store.delete_between(table, *pair, version, most=stale)
        while store.ends_of(table, _key(pair, count)):
            count += 1
        if deletion := self._deleted_later(table, pair, version):
            store.forget(table, _key(pair, _GONE))
            store.delete(table, _key(pair, count), deletion)
        else:
            store.put(table, _key(pair, count), version, *pair)

    def delete_keyless(self, table: str, pair: Pair, version: Version, origin: Origin) -> None:
        """One of the equal rows goes, once however often the change is delivered."""
        if version.position != UNKNOWN:
            if self._store.version_of(table, done := _key(pair, _GONE, *version, origin.row)):
                return
            self._store.delete(table, done, version)
        if not self._store.delete_between(table, *pair, version, most=1):
            self._store.delete(table, _key(pair, _GONE), version)

    def _deleted_later(self, table: str, pair: Pair, version: Version) -> Version | None:
        deletion = self._store.version_of(table, _key(pair, _GONE))
        if deletion is None:
            return None
        is_later = version.time < deletion.time if version.position == UNKNOWN else version.precedes(deletion)
        return deletion if is_later else None


def _key(*parts: object) -> str:
    """A tuple, as a primary key is a list."""
    return repr(parts)
