"""Debezium's change events as Kafka Connect's JSON converter writes them, with or without schemas."""

import base64
from functools import lru_cache
from typing import Annotated, Any, Final

import msgspec

from ncgt_connectors.feeds.feed import Refused, account
from ncgt_connectors.feeds.record_store import UNKNOWN

Row = dict[str, Any]
Milliseconds = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]

_DECIMAL: Final = "org.apache.kafka.connect.data.Decimal"
_BLANKS: Final = (
    None,
    0,
    "",
    "0",
    "AA==",
    "00000000-0000-0000-0000-000000000000",
    {"scale": 0, "value": "AA=="},
)
_MAX_DIGITS: Final = 1000


class Origin(msgspec.Struct):
    name: str | None = None
    db: str | None = None
    schema: str | None = None
    table: str | None = None
    ts_ms: Milliseconds | None = None
    lsn: Any = None
    """PostgreSQL's place in its log. MySQL's is `file`, `pos` and `row`."""
    file: Any = None
    pos: Any = None
    row: Any = None

    def position(self) -> int:
        if type(self.lsn) is int:
            position = self.lsn
        elif type(self.pos) is int and isinstance(self.file, str) and self.file[-6:].isdecimal():
            position = (int(self.file[-6:]) << 40) + self.pos
        else:
            return UNKNOWN
        return position if 0 <= position < 2**63 else UNKNOWN


class Change(msgspec.Struct):
    op: str | None = None
    before: Row | None = None
    after: Row | None = None
    source: Origin | None = None
    ts_ms: Milliseconds | None = None
    payload: "Change | msgspec.UnsetType | None" = msgspec.UNSET
    schema: msgspec.Raw = msgspec.Raw(b"null")


class Moment(msgspec.Struct, gc=False):
    """As much of a `Change`, or of its `source`, as tells its time."""

    ts_ms: Milliseconds | None = None
    source: "Moment | None" = None
    payload: "Moment | None" = None


class _Field(msgspec.Struct):
    field: str = ""
    name: str | None = None
    parameters: dict[str, str] | None = None
    fields: "list[_Field]" = []


def key_fields(key: bytes | None) -> Row | None:
    if key is None:
        return None
    try:
        fields = msgspec.json.decode(key, type=Row)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return None
    inner = fields.get("payload")
    return inner if isinstance(inner, dict) else fields


def is_blank(value: object) -> bool:
    """Whether this may be what stands for a NOT NULL column that PostgreSQL left out of its log."""
    return value in _BLANKS


def account_in(row: Row, column: str, schema: msgspec.Raw) -> str:
    """A NUMERIC column comes as bytes in base64, with its scale in the schema or beside them."""
    value = row[column]
    try:
        if isinstance(value, dict) and value.keys() == {"scale", "value"}:
            value = _whole_number(value["value"], value["scale"])
        elif isinstance(value, str) and (scale := _scales(bytes(schema)).get(column)) is not None:
            value = _whole_number(value, scale)
    except (ValueError, TypeError):
        raise Refused(f"column {column} holds no whole number") from None
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    return account(value, f"column {column}")


def _whole_number(text: str, scale: int) -> int:
    if type(scale) is not int or abs(scale) > _MAX_DIGITS or len(text) > _MAX_DIGITS:
        raise ValueError
    unscaled = int.from_bytes(base64.b64decode(text, validate=True), signed=True)
    number, rest = divmod(unscaled * 10 ** max(-scale, 0), 10 ** max(scale, 0))
    if rest:
        raise ValueError
    return int(number)


@lru_cache(64)
def _scales(schema: bytes) -> dict[str, int]:
    try:
        envelope = msgspec.json.decode(schema, type=_Field)
    except msgspec.DecodeError:
        return {}
    columns = (column for row in envelope.fields if row.field in ("before", "after") for column in row.fields)
    return {c.field: int((c.parameters or {}).get("scale", 0)) for c in columns if c.name == _DECIMAL}
