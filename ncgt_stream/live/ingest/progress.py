"""How far the stream has been read, and all that was read and has not reached the engine.

A step is `admit`, `cut` and `release`. Live and in recovery, the same steps give the same batches.

    a format without state:  decode -> retiming -> log order -> merge by time -> ready
    a feed, with state:      merge the messages by time -> decode -> ready
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Final

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ncgt_stream.batch import EventBatch
from ncgt_stream.live.durability.contents import Checkpoint, Part, read_table, write_table
from ncgt_stream.live.durability.journal import JournalEntry
from ncgt_stream.live.ingest.intake import BadMessage, Intake, Received, decode, receive
from ncgt_stream.live.ingest.log_order import LogOrder, hash_ends
from ncgt_stream.live.ingest.merge import TimeMerge
from ncgt_stream.live.ingest.retiming import Retiming
from ncgt_stream.live.ingest.tables import EVENT_COLUMNS, ReadyEvents, joined
from ncgt_stream.live.protocols import Format
from ncgt_stream.words import plural

BAD_STREAK: Final = 100
"""After this many bad messages and no event, the stream counts as unreadable."""


@dataclass
class Findings:
    bad: list[BadMessage] = field(default_factory=list)
    retimed: int = 0


class Progress:
    """`settings` are the engine's."""

    def __init__(self, format: Format, settings: Mapping[str, Any], saved: Checkpoint | None) -> None:
        self.format = format
        self.merge = TimeMerge()
        self.ready = ReadyEvents()
        self.step = 0
        """The number of the next step."""
        self.position: Any = None
        self.events = 0
        """How many the stream has given."""
        self._log_order = LogOrder(directed=settings["directed"], accumulate=settings["accumulate"])
        self._is_timed = bool(settings["window"] or settings["half_life"] or settings["horizon"])
        self._retiming = Retiming({})
        self._last_cut = -math.inf
        self._streak, self._last_cause = 0, ""
        self._findings = Findings()
        if saved is not None:
            self._restore(saved)

    def admit(self, entry: JournalEntry) -> None:
        if not entry.polled:
            return
        received, bad = receive(entry.polled, entry.now)
        self._note_bad(bad)
        if not received.payloads:
            return
        if not self.format.ordered:
            self._admit_events(received, entry)
        elif (times := self.format.times(received.messages(entry.max_skew))) is None:
            self.ready.add(self._decode(received, entry).events)
        else:
            self._admit_messages(received, times)

    def cut(self, entry: JournalEntry) -> Findings:
        """Make what is due ready, and give what the step has found."""
        if (rows := self.merge.cut(entry.cut)) is not None:
            self.ready.add(
                self._decode(Received.of_table(rows), entry).events if self.format.ordered else rows
            )
        findings, self._findings = self._findings, Findings()
        return findings

    def release(self, entry: JournalEntry) -> EventBatch | None:
        self.step, self.position, self._last_cut = entry.number + 1, entry.position, entry.cut
        count = min(entry.count, self.ready.count)  # Another version's journal may have had more.
        return self.ready.take(count) if count else None

    def replay(
        self, entries: Iterable[JournalEntry]
    ) -> Iterator[tuple[JournalEntry, Findings, EventBatch | None]]:
        for entry in entries:
            self.admit(entry)
            yield entry, self.cut(entry), self.release(entry)

    def unreadable(self) -> str | None:
        """Why the stream seems to be in another format, if it does."""
        if self._streak < (BAD_STREAK if self.events else 1):
            return None
        since = "since the last event" if self.events else "and no event"
        return (
            f"there were {plural(self._streak, 'bad message')} {since}; the latest: {self._last_cause:.300}"
        )

    @staticmethod
    def read_nothing(saved: Checkpoint) -> bool:
        """Whether all messages up to that checkpoint were bad."""
        meta = saved.meta["ingest"]
        return bool(meta["bad_streak"] and not meta["events"])

    def _decode(self, received: Received, entry: JournalEntry) -> Intake:
        intake = decode(received, self.format, entry.max_skew)
        self._note_bad(intake.bad)
        if intake.events.height:
            self.events += intake.events.height
            last = int(intake.origins[-1])
            places = set(zip(received.partitions[last:], received.offsets[last:], strict=True))
            self._streak = sum((message.partition, message.offset) in places for message in intake.bad)
        return intake

    def _note_bad(self, messages: list[BadMessage]) -> None:
        if messages:
            self._findings.bad += messages
            self._streak, self._last_cause = self._streak + len(messages), messages[-1].cause

    def _admit_events(self, received: Received, entry: JournalEntry) -> None:
        events, origins, _, stamps, ahead = self._decode(received, entry)
        ends, stated, start = hash_ends(events), events["time"].to_numpy(), 0
        self._findings.retimed += int(ahead.sum())
        # An engine without time applies events as they come, so no partition's order may be disturbed.
        tolerance = entry.max_skew if self._is_timed else math.inf
        for partition, count in received.spans(origins):
            rows, span = events.slice(start, count), slice(start, start := start + count)
            times = self._retiming.times(partition, stated[span], stamps[span], ahead[span], entry.max_skew)
            if ahead[span].any():
                rows = rows.with_columns(time=times)
            if entry.lateness:
                self.merge.add(partition, rows, times)
                continue
            settled = self._log_order.settle(partition, rows, ends[span], tolerance)
            self.merge.add(partition, settled.events, settled.times)
            passed = min(self.merge.reached[partition] - entry.max_skew, self._last_cut)
            self._log_order.forget(partition, passed)

    def _admit_messages(self, received: Received, times: NDArray[np.float64]) -> None:
        """A feed's partition keeps its order: each message is merged at the newest time up to it."""
        table, start = received.table(), 0
        for partition, count in received.spans(np.arange(len(times))):
            before = self.merge.samples.get(partition, [-math.inf])[-1]
            newest = np.fmax(np.fmax.accumulate(times[start : start + count]), before)
            self.merge.add(partition, table.slice(start, count).with_columns(time=newest), newest)
            start += count

    def checkpoint(self) -> Checkpoint:
        """The reader's share of one. Tables never change, so another thread may write them out."""
        ready = [("", events) for events in self.ready.parts]
        tables = {"ready": ready, "waiting": self.merge.waiting(), "recent": self._log_order.remembered()}
        samples = dict(self.merge.samples)
        meta = {
            "events": self.events,
            "bad_streak": self._streak,
            "bad_cause": self._last_cause,
            "last_cut": repr(self._last_cut),
            "tips": dict(self._retiming.tips),
            "sampled": list(samples),
            "spans": {name: [(p, rows.height) for p, rows in runs] for name, runs in tables.items()},
        }

        def stored() -> Part:
            arrays = {
                name: write_table(joined([rows for _, rows in runs] or [EVENT_COLUMNS.to_frame()]))
                for name, runs in tables.items()
            }
            return arrays | {"samples": np.array(list(samples.values()), float)}, meta

        checkpoint = Checkpoint({}, {"step": self.step, "position": self.position})
        checkpoint.add("format", self.format.state())
        checkpoint.add("ingest", stored)
        return checkpoint

    def _restore(self, saved: Checkpoint) -> None:
        self.step, self.position = saved.meta["step"], saved.meta["position"]
        self.format.restore(*saved.part("format"))
        arrays, meta = saved.part("ingest")
        self.events, self._last_cut = meta["events"], float(meta["last_cut"])
        self._retiming = Retiming(meta["tips"])
        self._streak, self._last_cause = meta["bad_streak"], meta["bad_cause"]
        for partition, sample in zip(meta["sampled"], arrays["samples"], strict=True):
            self.merge.observe(partition, sample)

        def runs(name: str) -> Iterator[tuple[str, pl.DataFrame]]:
            table = read_table(arrays[name])
            for partition, count in meta["spans"][name]:
                yield partition, table.slice(0, count)
                table = table.slice(count)

        for _, events in runs("ready"):
            self.ready.add(events.select(*EVENT_COLUMNS))
        for partition, rows in runs("waiting"):
            self.merge.wait(partition, rows, rows["time"].to_numpy())
        for partition, events in runs("recent"):
            self._log_order.recall(partition, events)
