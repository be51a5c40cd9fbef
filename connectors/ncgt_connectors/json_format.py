"""The `json` format: each message is an event, or an array of events.

    {"op": "add", "source": "ann", "target": "bo", "weight": 1.0, "time": "2026-05-01T12:00:00Z"}

An option named like a field gives the name that the feed has for it (`source=follower`). One named like an
operation gives the feed's words for it (`remove=unfollow,block`).
"""

from collections.abc import Iterator, Mapping
from itertools import repeat
from typing import Any, Final

import msgspec
import numpy as np
from numpy.typing import NDArray

from ncgt_connectors.messages import parse
from ncgt_connectors.ops import OPS
from ncgt_connectors.times import read_times, unit_powers
from ncgt_connectors.unread_ops import UnreadOps
from ncgt_stream.batch import ADD, ADD_NODE, EventBatch
from ncgt_stream.durations import DAY
from ncgt_stream.errors import UserError
from ncgt_stream.live.protocols import Arrays, Decoded, Format, FormatSettings, Messages

FIELDS: Final = ("op", "source", "target", "node", "weight", "time")

_MAX_LEAD: Final = 10


class JsonFormat(Format):
    def __init__(self, settings: FormatSettings) -> None:
        options = settings.options
        if unknown := sorted(options.keys() - {*FIELDS, *OPS}):
            raise UserError(
                f"the json format has no option {unknown[0]!r}; it has {', '.join([*FIELDS, *OPS])}"
            )
        self._names = {field: options.get(field, field) for field in FIELDS}
        if len(set(self._names.values())) < len(FIELDS):
            raise UserError(f"two fields of the json format have the same name: {self._names}")
        words = [(word.strip(), code) for op, code in OPS.items() for word in options.get(op, op).split(",")]
        self._ops: dict[str | None, int] = dict(words)
        if len(self._ops) < len(words):
            raise UserError("two operations of the json format have the same word")
        self._words = [word for word, _ in words]
        self._ops[None] = ADD
        self._ops = {word.upper(): code for word, code in words} | self._ops
        self._unread = UnreadOps(self._names, dict(words), is_op_named="op" in options)
        event = self._event = _event_type(self._names)
        self._decoder: msgspec.json.Decoder[Any] = msgspec.json.Decoder(event | list[event])  # type: ignore[valid-type]
        self._lead = 0
        """By how many the recent times in seconds outnumber those in finer units."""

    def decode(self, messages: Messages) -> Decoded:
        values, rejected = parse(self._decoder, messages.payloads)
        if set(map(type, values)) == {self._event}:
            events: list[Any] = values
            origins = np.arange(len(values))
        else:
            events, origins = _flatten(values, rejected)
        sources, targets = [event.source for event in events], [event.target for event in events]
        words = [event.op for event in events]
        ops = np.fromiter(map(self._ops.get, words, repeat(0)), np.int8, len(words))
        for row in np.flatnonzero(np.abs(ops) == ADD_NODE).tolist():
            sources[row] = targets[row] = events[row].node
        weights = np.array([1.0 if (weight := event.weight) is None else weight for event in events])
        times, faults = self._times([event.time for event in events], messages.times[origins])
        if _has_none(sources) or _has_none(targets) or not ops.all():
            faults.update(self._gaps(events, ops))
        if _has_none(words):
            without = np.unique(origins[np.array([word is None for word in words])]).tolist()
            rejected.update(self._unread.find(messages.payloads, without))
        for row, cause in sorted(faults.items()):
            rejected.setdefault(int(origins[row]), cause)
        return Decoded(EventBatch(sources, targets, ops, weights, times), origins, rejected)

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        return {}, {"lead": self._lead}

    def restore(self, arrays: Arrays, meta: dict[str, Any]) -> None:
        self._lead = meta["lead"]

    def _gaps(self, events: list[Any], ops: NDArray[np.int8]) -> Iterator[tuple[int, str]]:
        for row, (event, op) in enumerate(zip(events, ops.tolist(), strict=True)):
            if not op:
                words = ", ".join(self._words)
                yield row, f"{self._names['op']} is {event.op[:40]!r}, not one of {words}"
            for field in ("node",) if abs(op) == ADD_NODE else ("target", "source") if op else ():
                if getattr(event, field) is None:
                    yield row, f"the field {self._names[field]!r} is missing"

    def _times(
        self, values: list[Any], stamps: NDArray[np.float64]
    ) -> tuple[NDArray[np.float64], dict[int, str]]:
        """Seconds, or NaN where an event has no time; and the cause for each row whose time is bad."""
        numbers, dates, faults = read_times(values)
        units = unit_powers(numbers)
        scaled = (units > 0) & ~np.isnan(numbers)
        times = np.where(np.isnan(numbers), dates, numbers / 1000.0**units)
        # In a stream of seconds, 10^12 is an absurd time and not a day of 2001 in milliseconds, unless the
        # message's own timestamp bears it out.
        votes = (~np.isnan(times)).astype(np.int64) - 2 * scaled
        doubtful = scaled & (self._lead + votes.cumsum() >= 0) & (np.abs(times - stamps) > DAY)
        self._lead = min(max(self._lead + int(votes.sum()), -_MAX_LEAD), _MAX_LEAD)
        return np.where(doubtful, numbers, times), faults


def _event_type(names: Mapping[str, str]) -> Any:
    fields: list[Any] = [
        ("op", str | None, None),
        *((field, int | str | None, None) for field in ("source", "target", "node")),
        ("weight", float | None, None),
        ("time", float | str | None, None),
    ]
    return msgspec.defstruct("Event", fields, rename=names, gc=False)


def _has_none(values: list[Any]) -> bool:
    return not all(values) and None in values  # `all` is several times quicker


def _flatten(values: list[Any], rejected: dict[int, str]) -> tuple[list[Any], NDArray[np.int64]]:
    events: list[Any] = []
    counts = []
    for index, value in enumerate(values):
        if value is None:
            rejected.setdefault(index, 'the message has no value; to remove an edge, send "op": "remove"')
        part = [] if value is None else value if isinstance(value, list) else [value]
        events += part
        counts.append(len(part))
    return events, np.repeat(np.arange(len(values)), counts)
