"""Debezium's change events for a table in which each row ties one account to another."""

from typing import Annotated, Any, Final

import msgspec

from ncgt_connectors.feeds.feed import Feed, Refused, account, check_options
from ncgt_connectors.feeds.record_store import UNKNOWN, Version
from ncgt_stream.errors import UserError
from ncgt_stream.live.protocols import FormatSettings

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
_FULL_ROWS: Final = "for PostgreSQL, ALTER TABLE ... REPLICA IDENTITY FULL"

Row = dict[str, Any]
Milliseconds = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]


class Origin(msgspec.Struct):
    table: str | None = None
    ts_ms: Milliseconds | None = None
    lsn: Any = None
    """PostgreSQL's place in its log. MySQL's is `file` and `pos`."""
    file: Any = None
    pos: Any = None


class Change(msgspec.Struct):
    op: str | None = None
    before: Row | None = None
    after: Row | None = None
    source: Origin | None = None
    ts_ms: Milliseconds | None = None
    payload: "Change | msgspec.UnsetType | None" = msgspec.UNSET


class Debezium(Feed[Change]):
    def __init__(self, settings: FormatSettings) -> None:
        super().__init__(settings, msgspec.json.Decoder(Change))
        options = settings.options
        check_options(options, ["source", "target", "key"], "the format debezium")
        if ("source" in options) != ("target" in options):
            raise UserError("name both columns: --format-option source=COLUMN --format-option target=COLUMN")
        self._pairs = [(options["source"], options["target"])] if "source" in options else USUAL_COLUMNS
        self._key_columns = [name.strip() for name in options["key"].split(",")] if "key" in options else None
        self._has_window = settings.window is not None

    def take(self, message: Change, key: bytes | None, default_time: float, latest: float) -> None:
        change = message if message.payload is msgspec.UNSET else message.payload
        if change is None or change.op == "m":  # A tombstone, or a logical decoding message.
            return
        origin = change.source or Origin()
        table, milliseconds = origin.table or "", origin.ts_ms or change.ts_ms
        time = milliseconds / 1000 if milliseconds else default_time
        # A row of a snapshot has no place of its own in the log.
        version = Version(time, UNKNOWN if change.op == "r" else _position(origin))
        if change.op in ("c", "r", "u"):
            self._write(table, change, key, version, latest)
        elif change.op == "d":
            self._delete(table, change.before or {}, key, version, latest)
        elif change.op == "t":
            self.advance(time, latest)
            self.store.truncate(table, version)
        elif change.op is None:
            raise Refused("not a Debezium change event: it has no `op` (is ExtractNewRecordState on?)")
        else:
            raise Refused(f"unknown op {change.op!r:.60}")

    def _write(self, table: str, change: Change, key: bytes | None, version: Version, latest: float) -> None:
        row = change.after or {}
        columns = self._columns(row)
        if columns is None:
            raise Refused(
                f"cannot tell who follows whom from the columns {', '.join(row):.200}; "
                "name them with --format-option source=COLUMN --format-option target=COLUMN"
            )
        source, target = (account(row[name], f"column {name}") for name in columns)
        new, old = self._identity(row, key), self._identity(change.before or {}, key)
        if new is None:
            raise Refused(f"the row lacks its key, {', '.join(self._key_columns or ())}")
        if change.op == "u" and old is None and self._key_columns is None and "id" not in row:
            raise Refused(f"the update does not say which row it replaces; {_FULL_ROWS}")
        self.advance(version.time, latest)
        if old not in (None, new):
            self.store.delete(table, old, version)
        self.store.put(table, new, version, source, target)

    def _delete(self, table: str, row: Row, key: bytes | None, version: Version, latest: float) -> None:
        identity = self._identity(row, key)
        forgotten = self._has_window or self.store.was_truncated(table, version)
        if identity is None or not (forgotten or self.store.knows(table, identity) or self._tells(row)):
            raise Refused(f"the delete names neither a known row nor who followed whom; {_FULL_ROWS}")
        self.advance(version.time, latest)
        self.store.delete(table, identity, version)

    def _columns(self, row: Row) -> tuple[str, str] | None:
        for source, target in self._pairs:
            if source in row and target in row:
                return source, target
        return None

    def _tells(self, row: Row) -> bool:
        columns = self._columns(row)
        return columns is not None and all(row[name] is not None for name in columns)

    def _identity(self, row: Row, key: bytes | None) -> str | None:
        """The primary key: the columns named, or the message's key, or `id`, or the two accounts."""
        if self._key_columns is None and (fields := _key_fields(key)):
            row, columns = fields, sorted(fields)
        else:
            columns = self._key_columns or (["id"] if "id" in row else sorted(self._columns(row) or ()))
        values = [row.get(name) for name in columns]
        return None if not values or None in values else repr(values)


def _key_fields(key: bytes | None) -> Row | None:
    if key is None:
        return None
    try:
        fields = msgspec.json.decode(key, type=Row)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return None
    inner = fields.get("payload")
    return inner if isinstance(inner, dict) else fields


def _position(origin: Origin) -> int:
    if type(origin.lsn) is int:
        position = origin.lsn
    elif type(origin.pos) is int and isinstance(origin.file, str) and origin.file[-6:].isdecimal():
        position = (int(origin.file[-6:]) << 40) + origin.pos
    else:
        return UNKNOWN
    return position if 0 <= position < 2**63 else UNKNOWN
