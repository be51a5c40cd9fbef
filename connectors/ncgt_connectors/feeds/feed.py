"""What the feed formats share: messages go through a store, which gives the events."""

from abc import abstractmethod
from collections.abc import Collection
from itertools import repeat
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from ncgt_connectors.feeds import format_1
from ncgt_connectors.feeds.record_store import RecordStore
from ncgt_connectors.messages import parse
from ncgt_stream.batch import EventBatch
from ncgt_stream.errors import UserError
from ncgt_stream.ids import INTEGERS, id_fault
from ncgt_stream.live.protocols import Arrays, Decoded, Format, FormatSettings, Messages

T = TypeVar("T")


class Refused(Exception):
    """A message is bad. Raised before the message has changed anything."""


class Envelope(NamedTuple):
    """What the transport says of a message."""

    key: bytes | None
    partition: str
    offset: int
    time: float
    latest: float


class Feed(Format, Generic[T]):
    directed = True
    accumulate = False
    ordered = True

    def __init__(self, settings: FormatSettings, decoder: msgspec.json.Decoder[T]) -> None:
        self.store = RecordStore(settings.window)
        self._decoder = decoder

    @abstractmethod
    def own_times(self, payloads: list[bytes | None]) -> list[float]:
        """The time that each message states, or NaN."""

    @abstractmethod
    def take(self, message: T | None, envelope: Envelope) -> None:
        """Check one message, then advance the store to its time and enter it. None is a tombstone."""

    def time_of(self, stated: float | None, envelope: Envelope, *, removes: bool) -> float:
        """As for plain messages, an absurd time costs an add its place, and a removal only its time."""
        if stated is None or 0 <= stated <= envelope.latest:
            return envelope.time if stated is None else stated
        if removes:
            return max(self.store.clock, 0.0)
        raise Refused(f"its timestamp, {stated:.0f} s after 1970, is not believable")

    def times(self, messages: Messages) -> NDArray[np.float64]:
        stated = np.array(self.own_times(messages.payloads), float)
        return np.where(stated <= messages.latest, stated, np.nan)

    def decode(self, messages: Messages) -> Decoded:
        values, rejected = parse(self._decoder, messages.payloads)
        events, counts = self.store.events, []
        places = messages.partitions or repeat(""), messages.offsets or repeat(-1)
        columns = *places, messages.times.tolist(), messages.latest.tolist()
        for index, (value, envelope) in enumerate(
            zip(values, map(Envelope, messages.keys, *columns), strict=True)
        ):
            try:
                if index not in rejected:
                    self.take(value, envelope)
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
        if "orphans" in meta:
            arrays, meta = format_1.upgrade(arrays, meta)
        self.store.restore(arrays, meta)
        self.restore_own(meta)

    def restore_own(self, meta: dict[str, Any]) -> None:
        """Take back what a subclass added to `state`."""


def account(value: object, place: str) -> str:
    """A node id as text. To the engine, 7 and "7" are one node."""
    if type(value) is int and value in INTEGERS:
        return str(value)
    if fault := id_fault(str(value) if type(value) is int else value):
        raise Refused(f"{place}: {fault}")
    return str(value)


def check_options(given: Collection[str], known: Collection[str], owner: str) -> None:
    for name in given:
        if name not in known:
            raise UserError(f"{owner} has no option {name!r}; it takes {', '.join(known) or 'none'}")
