"""What the feed formats share: messages go through a store, which gives the events."""

from abc import abstractmethod
from collections.abc import Collection
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np

from ncgt_connectors.feeds.record_store import RecordStore
from ncgt_connectors.messages import parse
from ncgt_stream.batch import EventBatch
from ncgt_stream.errors import UserError
from ncgt_stream.ids import id_fault
from ncgt_stream.live.protocols import Arrays, Decoded, Format, FormatSettings, Messages

T = TypeVar("T")


class Refused(Exception):
    """A message is bad. Raised before the message has changed anything."""


class Feed(Format, Generic[T]):
    directed = True
    accumulate = False
    ordered = True

    def __init__(self, settings: FormatSettings, decoder: msgspec.json.Decoder[T]) -> None:
        self.store = RecordStore(settings.window)
        self._decoder = decoder

    @abstractmethod
    def take(self, message: T, key: bytes | None, default_time: float, latest: float) -> None:
        """Check one message, then `advance` to its time and enter it in the store."""

    def advance(self, time: float, latest: float) -> None:
        if not 0 <= time <= latest:
            raise Refused(f"its timestamp, {time:.0f} s after 1970, is not believable")
        self.store.advance(time)

    def decode(self, messages: Messages) -> Decoded:
        values, rejected = parse(self._decoder, messages.payloads)
        events, counts = self.store.events, []
        rows = zip(values, messages.keys, messages.times.tolist(), messages.latest.tolist(), strict=True)
        for index, (value, key, time, latest) in enumerate(rows):
            try:
                if value is not None:
                    self.take(value, key, time, latest)
            except Refused as refusal:
                rejected[index] = str(refusal)
            counts.append(len(events))
        sources, targets, ops, weights, times = zip(*events, strict=True) if events else [()] * 5
        events.clear()
        batch = EventBatch(
            list(sources),
            list(targets),
            np.array(ops, np.int8),
            np.array(weights, float),
            np.array(times, float),
        )
        origins = np.arange(len(counts)).repeat(np.diff(np.array([0, *counts])))
        return Decoded(batch, origins, rejected)

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        return self.store.state()

    def restore(self, arrays: Arrays, meta: dict[str, Any]) -> None:
        self.store.restore(arrays, meta)


def account(value: object, place: str) -> str:
    """A node id as text. To the engine, 7 and "7" are one node."""
    if fault := id_fault(str(value) if type(value) is int else value):
        raise Refused(f"{place}: {fault}")
    return str(value)


def check_options(given: Collection[str], known: Collection[str], owner: str) -> None:
    for name in given:
        if name not in known:
            raise UserError(f"{owner} has no option {name!r}; it takes {', '.join(known) or 'none'}")
