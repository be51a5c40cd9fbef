"""Debezium's change events for tables in which each row ties one account to another."""

import math
from typing import Any, Final

import msgspec

from ncgt_connectors.feeds.accounts import digest
from ncgt_connectors.feeds.debezium.envelope import (
    Change,
    Moment,
    Origin,
    Row,
    account_in,
    is_blank,
    key_fields,
)
from ncgt_connectors.feeds.debezium.tables import Pair, Tables
from ncgt_connectors.feeds.feed import Envelope, Feed, Refused, check_options
from ncgt_connectors.feeds.record_store import UNKNOWN, Version
from ncgt_connectors.messages import parse
from ncgt_stream.errors import UserError
from ncgt_stream.live.protocols import Arrays, FormatSettings

USUAL_COLUMNS: Final = (
    ("follower_id", "followee_id"),
    ("follower_id", "followed_id"),
    ("follower_id", "following_id"),
    ("follower", "followee"),
    ("follower", "followed"),
    ("follower", "following"),
    ("source_id", "target_id"),
    ("source", "target"),
    ("account_id", "target_account_id"),
)
_ADVICE: Final = (
    "name the primary key with --format-option key=COLUMN, or for PostgreSQL run "
    "ALTER TABLE ... REPLICA IDENTITY FULL"
)


class Debezium(Feed[Change]):
    needs_tombstones = True

    def __init__(self, settings: FormatSettings) -> None:
        super().__init__(settings, msgspec.json.Decoder(Change))
        options = settings.options
        check_options(options, ["source", "target", "key"], "the format debezium")
        if ("source" in options) != ("target" in options):
            raise UserError("name both columns: --format-option source=COLUMN --format-option target=COLUMN")
        self._pairs = [(options["source"], options["target"])] if "source" in options else USUAL_COLUMNS
        self._key_columns = [name.strip() for name in options["key"].split(",")] if "key" in options else None
        self._has_window = settings.window is not None
        self._tables = Tables(self.store)
        self._moments = msgspec.json.Decoder(Moment)

    def own_times(self, payloads: list[bytes | None]) -> list[float]:
        changes = (moment and (moment.payload or moment) for moment in parse(self._moments, payloads)[0])
        stamps = (change and ((change.source or change).ts_ms or change.ts_ms) for change in changes)
        return [stamp / 1000 if stamp else math.nan for stamp in stamps]

    def take(self, message: Change | None, envelope: Envelope) -> None:
        change = message if message is None or message.payload is msgspec.UNSET else message.payload
        topic = envelope.partition.rpartition("/")[0]
        if not self._has_window:
            self._tables.follow(envelope.partition, envelope.offset)
        deleted = self._tables.known.last_deletes.pop(envelope.partition, None)
        if message is None or change is None:
            if envelope.key and deleted != _digest_of(envelope.key):  # Else its delete came just before.
                self._take_tombstone(topic, key_fields(envelope.key))
            return
        if change.op == "m":  # A logical decoding message.
            return
        if change.op is None:
            raise Refused("not a Debezium change event: it has no `op` (is ExtractNewRecordState on?)")
        if change.op not in ("c", "r", "u", "d", "t"):
            raise Refused(f"unknown op {change.op!r:.60}")
        origin = change.source = change.source or Origin()
        change.schema, milliseconds = message.schema, origin.ts_ms or change.ts_ms
        time = self.time_of(
            milliseconds / 1000 if milliseconds else None, envelope, removes=change.op in "dt"
        )
        # A row of a snapshot has no place of its own in the log.
        version = Version(time, UNKNOWN if change.op == "r" else origin.position())
        table = self._tables.name(origin, topic)
        if change.op == "t":
            self.store.advance(time)
            self.store.truncate(table, version)
        elif change.op == "d":
            if envelope.key:
                self._tables.known.last_deletes[envelope.partition] = _digest_of(envelope.key)
            self._delete(table, change, origin, key_fields(envelope.key), version)
        else:
            self._write(table, change, origin, envelope, version)

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        arrays, meta = super().state()
        return arrays, meta | {"tables": msgspec.to_builtins(self._tables.known)}

    def restore_own(self, meta: dict[str, Any]) -> None:
        self._tables = Tables(self.store, meta["tables"])

    def _write(
        self, table: str, change: Change, origin: Origin, envelope: Envelope, version: Version
    ) -> None:
        row, before, key = change.after or {}, change.before or {}, key_fields(envelope.key)
        if self._columns(row) is None:
            raise Refused(
                f"cannot tell who follows whom from the columns {', '.join(row):.200}; "
                "name them with --format-option source=COLUMN --format-option target=COLUMN"
            )
        pair, new = self._pair(row, change), self._primary_key(row, key)
        if new is not None:
            if None in new.values():
                raise Refused(f"the row lacks its key, {', '.join(new)}")
            self.store.advance(version.time)
            old = before and self._primary_key(before, key)
            if old and None not in old.values() and old != new:
                self.store.delete(table, _identity(old), version)
            if pair is None:  # The store will forget this row.
                self._tables.known.whole.pop(envelope.partition, None)
            elif change.op == "u" and not before:
                self._tables.note_update(table, _identity(new), version, pair, envelope.partition)
            self._tables.put(table, _identity(new), version, pair)
            return
        if change.op == "u" and self._columns(before) is None:
            raise Refused(f"the update does not say which row it replaces; {_ADVICE}")
        replaced = self._pair(before, change)
        self.store.advance(version.time)
        if replaced:
            self._tables.delete_keyless(table, replaced, version, origin)
        if pair:
            add = self._tables.read_keyless if change.op == "r" else self._tables.insert_keyless
            add(table, pair, version, origin)

    def _delete(self, table: str, change: Change, origin: Origin, key: Row | None, version: Version) -> None:
        """PostgreSQL logs only the replica identity's columns, and Debezium fills the others with blanks."""
        store, row = self.store, change.before or {}
        columns, primary = self._columns(row) or (), self._primary_key(row, key)
        pair = self._pair(row, change)
        if pair and all(is_blank(row[name]) for name in columns) and not store.versions_between(table, *pair):
            pair = None
        if primary is not None and self._names_row(table, primary, columns, pair, version):
            known = store.version_of(table, _identity(primary)) or store.was_truncated(table, version)
            if not (known or self._has_window or self._pair(row, change)):
                raise Refused(f"the delete names neither a known row nor who followed whom; {_ADVICE}")
            store.advance(version.time)
            store.delete(table, _identity(primary), version)
        elif pair is not None and not (primary and all(map(is_blank, pair))):
            store.advance(version.time)
            if primary is None:
                self._tables.delete_keyless(table, pair, version, origin)
            else:
                self._tables.delete_unique(table, pair, version)
        elif primary is not None or not columns or None not in (row[name] for name in columns):
            raise Refused(f"the delete names neither a row nor who followed whom; {_ADVICE}")

    def _names_row(
        self, table: str, primary: Row, columns: tuple[str, ...], pair: Pair | None, version: Version
    ) -> bool:
        """A key that looks blank counts only if there is such a row, between the delete's accounts."""
        others = [value for name, value in primary.items() if name not in columns] or list(primary.values())
        if not all(map(is_blank, others)):
            return None not in primary.values()
        last = self.store.version_of(table, _identity(primary))
        if self.store.was_truncated(table, version) or (last and (version == last or version.precedes(last))):
            return True
        ends = self.store.ends_of(table, _identity(primary))
        return ends is not None and (pair in (None, ends) or all(map(is_blank, pair or ())))

    def _take_tombstone(self, topic: str, key: Row | None) -> None:
        """Compaction has taken the delete that came before it."""
        if (primary := self._primary_key(key or {}, key)) is None:
            return
        tables = [
            table for table in self._tables.on_topic(topic) if self.store.ends_of(table, _identity(primary))
        ]
        if not tables and all(map(is_blank, primary.values())):
            raise Refused(f"compaction has removed a delete, and its tombstone names no row; {_ADVICE}")
        for table in tables:
            if version := self.store.version_of(table, _identity(primary)):
                self.store.delete(table, _identity(primary), version)

    def _columns(self, row: Row) -> tuple[str, str] | None:
        for source, target in self._pairs:
            if source in row and target in row:
                return source, target
        return None

    def _pair(self, row: Row, change: Change) -> Pair | None:
        """None if an account is missing, null or empty."""
        columns = self._columns(row)
        if columns is None or row[columns[0]] in (None, "") or row[columns[1]] in (None, ""):
            return None
        return account_in(row, columns[0], change.schema), account_in(row, columns[1], change.schema)

    def _primary_key(self, row: Row, key: Row | None) -> Row | None:
        """The columns named, or the message's key, or `id`. None for a table without a key."""
        if self._key_columns is None and key:
            return key if len(key) == 1 else dict(sorted(key.items()))
        columns = self._key_columns or ["id"] * ("id" in row)
        return {name: row.get(name) for name in columns} or None


def _identity(primary: Row) -> str:
    return repr(list(primary.values()))


def _digest_of(key: bytes) -> str:
    return digest(key.decode("latin-1")).hex()
