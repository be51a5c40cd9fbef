"""Sorts what a poll brought into events and bad messages. Every message ends up as one or the other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from typing import TYPE_CHECKING, Any, Final, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ncgt_stream.durations import format_duration
from ncgt_stream.limits import MAX_MESSAGE_BYTES
from ncgt_stream.live.ingest.validation import tabulate
from ncgt_stream.live.protocols import Format, Messages, Records

if TYPE_CHECKING:
    from ncgt_stream.metrics import Reason

Faults = Mapping[int, tuple["Reason", str]]
Spans = list[tuple[str, int]]
"""The partition and the length of each stretch of a table's rows."""

MESSAGE_COLUMNS: Final = pl.Schema(
    {
        "partition": pl.String,
        "offset": pl.Int64,
        "key": pl.Binary,
        "payload": pl.Binary,
        "stamp": pl.Float64,
        "received": pl.Float64,
    }
)


@dataclass(frozen=True, slots=True)
class BadMessage:
    partition: str
    offset: int
    key: bytes | None
    payload: bytes | None
    stamp: float
    reason: "Reason"
    cause: str


class Received(NamedTuple):
    """Messages by column, in the order of `MESSAGE_COLUMNS`."""

    partitions: list[str]
    offsets: list[int]
    keys: list[bytes | None]
    payloads: list[bytes | None]
    stamps: NDArray[np.float64]
    """The transport's timestamps, or else `clocks`."""
    clocks: NDArray[np.float64]
    """The wall clock when each was read."""

    @classmethod
    def of_table(cls, table: pl.DataFrame) -> "Received":
        lists = [table[name].to_list() for name in MESSAGE_COLUMNS.names()[:4]]
        return cls._make([*lists, table["stamp"].to_numpy(), table["received"].to_numpy()])

    def table(self) -> pl.DataFrame:
        return pl.DataFrame(dict(zip(MESSAGE_COLUMNS, self, strict=True)), MESSAGE_COLUMNS)

    def messages(self, max_skew: float) -> Messages:
        times = np.where(self.stamps > self.clocks + max_skew, self.clocks, self.stamps)
        latest = np.minimum(self.stamps, self.clocks) + max_skew
        return Messages(self.payloads, self.keys, times, latest, self.partitions, self.offsets)

    def spans(self, origins: NDArray[np.int64]) -> Spans:
        """Of rows that came from the messages `origins`."""
        stretches = [(partition, len(list(run))) for partition, run in groupby(self.partitions)]
        counts = np.diff(np.searchsorted(origins, np.cumsum([0, *(length for _, length in stretches)])))
        return [(name, count) for (name, _), count in zip(stretches, counts.tolist(), strict=True) if count]

    def bad(self, faults: Faults) -> list[BadMessage]:
        partitions, offsets, keys, payloads, stamps, _ = self
        return [
            BadMessage(partitions[at], offsets[at], keys[at], payloads[at], float(stamps[at]), *fault)
            for at, fault in sorted(faults.items())
        ]


class Intake(NamedTuple):
    events: pl.DataFrame
    """With the columns of `tables.EVENT_COLUMNS`."""
    origins: NDArray[np.int64]
    """The index of each event's message."""
    bad: list[BadMessage]
    stamps: NDArray[np.float64]
    """The time of each event's message."""
    ahead: NDArray[np.bool_]
    """The events that are dated in the future, and are to be applied all the same."""


def receive(polled: Sequence[Records], now: float) -> tuple[Received, list[BadMessage]]:
    """The messages that a format may be given, and the others."""

    def joined(column: Any) -> list[Any]:
        return list(chain.from_iterable(map(column, polled)))

    payloads = joined(lambda records: records.payloads)
    stamps = np.concatenate([records.times or np.full(len(records.payloads), now) for records in polled])
    stamps[np.isnan(stamps)] = now
    received = Received(
        joined(lambda records: [records.partition] * len(records.payloads)),
        joined(lambda records: records.offsets),
        joined(lambda records: records.keys or [None] * len(records.payloads)),
        payloads,
        stamps,
        np.full(len(payloads), now),
    )
    faults, start = _oversized(payloads), 0
    for records in polled:
        faults |= {start + index: ("malformed", cause) for index, cause in records.rejected.items()}
        start += len(records.payloads)
    if not faults:
        return received, []
    kept = [index for index in range(len(payloads)) if index not in faults]
    columns = (c[kept] if isinstance(c, np.ndarray) else [c[index] for index in kept] for c in received)
    return Received._make(columns), received.bad(faults)


def decode(received: Received, format: Format, max_skew: float) -> Intake:
    """The result depends on the arguments and the format's state alone, so recovery can repeat it."""
    messages = received.messages(max_skew)
    decoded = format.decode(messages)
    origins = np.asarray(decoded.origins, np.int64)
    events, bad_rows = tabulate(decoded.events, messages.times[origins])
    faults: dict[int, tuple[Reason, str]] = {at: ("malformed", why) for at, why in decoded.rejected.items()}
    for row, cause in bad_rows.items():
        faults.setdefault(int(origins[row]), ("malformed", cause))
    times = events["time"].to_numpy()
    ahead = (times > messages.latest[origins]) & (not format.ordered)
    if ahead.any():
        # Only an add is set aside, and only on the evidence of its own record, which a rebuild sees as well.
        absurd = ahead & (events["op"].to_numpy() > 0) & (times > received.stamps[origins] + max_skew)
        for row in np.flatnonzero(absurd).tolist():
            at = int(origins[row])
            cause = _too_late(times[row], received.stamps[at] != received.clocks[at], max_skew)
            faults.setdefault(at, ("timestamp", cause))
    if faults:
        good = ~np.isin(origins, list(faults))
        events, origins, ahead = events.filter(good), origins[good], ahead[good]
    return Intake(events, origins, received.bad(faults), messages.times[origins], ahead)


def _oversized(payloads: list[bytes | None]) -> dict[int, tuple["Reason", str]]:
    if max(map(len, filter(None, payloads)), default=0) <= MAX_MESSAGE_BYTES:
        return {}
    return {
        index: ("too_large", f"it has {len(payload):,} bytes; the limit is {MAX_MESSAGE_BYTES:,}")
        for index, payload in enumerate(payloads)
        if payload is not None and len(payload) > MAX_MESSAGE_BYTES
    }


def _too_late(seconds: float, stamped: bool, max_skew: float) -> str:
    limit = "the message's own timestamp" if stamped else "the wall clock"
    return f"its time {seconds:.13g} is more than {format_duration(max_skew)} after {limit} (see --max-skew)"
