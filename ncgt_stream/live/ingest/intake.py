"""Sorts what a poll brought into events and bad messages. Every message ends up as one or the other."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ncgt_stream.durations import format_duration
from ncgt_stream.limits import MAX_MESSAGE_BYTES
from ncgt_stream.live.ingest.validation import tabulate
from ncgt_stream.live.protocols import Format, Messages, Records

if TYPE_CHECKING:
    from ncgt_stream.metrics import Reason


@dataclass(frozen=True, slots=True)
class BadMessage:
    partition: str
    offset: int
    key: bytes | None
    payload: bytes | None
    reason: "Reason"
    cause: str


class Intake(NamedTuple):
    events: pl.DataFrame
    """With the columns source, target, op, weight and time."""
    spans: list[tuple[str, int]]
    """The partition and the number of events of each `Records`, in the order of `events`."""
    bad: list[BadMessage]


def take_in(polled: Sequence[Records], format: Format, now: float, max_skew: float) -> Intake:
    """The result depends on the arguments and the format's state alone, so recovery can repeat it."""
    payloads = list(chain.from_iterable(records.payloads for records in polled))
    keys = list(chain.from_iterable(records.keys or [None] * len(records.payloads) for records in polled))
    stamps = np.concatenate([records.times or np.full(len(records.payloads), now) for records in polled])
    stamps[np.isnan(stamps)] = now
    latest = np.minimum(stamps, now) + max_skew

    faults = _oversized(payloads)
    kept = np.delete(np.arange(len(payloads)), list(faults))
    decoded = format.decode(
        Messages(_pick(payloads, kept), _pick(keys, kept), stamps[kept], latest[kept]),
    )
    origins = kept[np.asarray(decoded.origins, np.int64)]
    events, bad_rows = tabulate(decoded.events, stamps[origins])
    for index, cause in decoded.rejected.items():
        faults[int(kept[index])] = ("malformed", cause)
    for row, cause in bad_rows.items():
        faults.setdefault(int(origins[row]), ("malformed", cause))
    if not format.ordered:
        times = events["time"].to_numpy()
        for row in np.flatnonzero(times > latest[origins]).tolist():
            index = int(origins[row])
            faults.setdefault(index, ("timestamp", _too_late(times[row], stamps[index] < now, max_skew)))
    if faults:
        good = ~np.isin(origins, list(faults))
        events, origins = events.filter(good), origins[good]

    starts = np.cumsum([0, *(len(records.payloads) for records in polled)])
    counts = np.diff(np.searchsorted(origins, starts)).tolist()
    bad = []
    for index, (reason, cause) in sorted(faults.items()):
        which = int(np.searchsorted(starts, index, side="right")) - 1
        offset = polled[which].offsets[index - starts[which]]
        bad.append(BadMessage(polled[which].partition, offset, keys[index], payloads[index], reason, cause))
    spans = [(records.partition, count) for records, count in zip(polled, counts, strict=True) if count]
    return Intake(events, spans, bad)


def _oversized(payloads: list[bytes | None]) -> dict[int, tuple["Reason", str]]:
    if max(map(len, filter(None, payloads)), default=0) <= MAX_MESSAGE_BYTES:
        return {}
    return {
        index: ("too_large", f"it has {len(payload):,} bytes; the limit is {MAX_MESSAGE_BYTES:,}")
        for index, payload in enumerate(payloads)
        if payload is not None and len(payload) > MAX_MESSAGE_BYTES
    }


def _pick(values: list[Any], indices: NDArray[np.int64]) -> list[Any]:
    return values if len(indices) == len(values) else [values[index] for index in indices.tolist()]


def _too_late(seconds: float, stamped_earlier: bool, max_skew: float) -> str:
    limit = "the message's own timestamp" if stamped_earlier else "the wall clock"
    return f"its time {seconds:.13g} is more than {format_duration(max_skew)} after {limit} (see --max-skew)"
