"""How far the stream has been read: all that a checkpoint holds besides the engine."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ncgt_stream.batch import EventBatch
from ncgt_stream.checkpoint import Arrays
from ncgt_stream.live.durability.journal import Journal, JournalEntry
from ncgt_stream.live.ingest.intake import BadMessage, take_in
from ncgt_stream.live.ingest.order import TimeOrder
from ncgt_stream.live.protocols import Format


class Checkpoint(NamedTuple):
    """Named parts, each with its arrays and its document, in the form that a checkpoint takes."""

    arrays: Arrays
    meta: dict[str, Any]

    def part(self, name: str) -> tuple[Arrays, dict[str, Any]]:
        prefix = f"{name}/"
        arrays = {key.removeprefix(prefix): a for key, a in self.arrays.items() if key.startswith(prefix)}
        return arrays, self.meta[name]

    def add(self, name: str, arrays: Mapping[str, Any], meta: dict[str, Any]) -> None:
        self.arrays.update({f"{name}/{key}": array for key, array in arrays.items()})
        self.meta[name] = meta


class Progress:
    """A step is `admit` and then `release`. Live and in recovery, the same steps give the same batches."""

    def __init__(self, format: Format, saved: Checkpoint | None) -> None:
        self.format = format
        self.order = TimeOrder()
        self.step = 0
        """The number of the next step."""
        self.position: Any = None
        if saved is not None:
            self.step, self.position = saved.meta["step"], saved.meta["position"]
            format.restore(*saved.part("format"))
            self.order.restore(*saved.part("order"))

    def admit(self, step: JournalEntry) -> list[BadMessage]:
        if not step.polled:
            return []
        events, spans, bad = take_in(step.polled, self.format, step.now, step.max_skew)
        if self.format.ordered:
            self.order.add_ready(events)
        else:
            self.order.add(events, spans, step.lateness)
        return bad

    def release(self, step: JournalEntry) -> EventBatch | None:
        self.order.cut(step.cut)
        self.step, self.position = step.number + 1, step.position
        return self.order.take(step.count) if step.count else None

    def replay(self, journal: Journal) -> Iterator[EventBatch]:
        """Take the steps that the journal holds from here on. Their bad messages were kept the first time."""
        for step in journal.replay(self.step):
            self.admit(step)
            if (batch := self.release(step)) is not None:
                yield batch

    def state(self) -> Checkpoint:
        state = Checkpoint({}, {"step": self.step, "position": self.position})
        state.add("format", *self.format.state())
        state.add("order", *self.order.state())
        return state
